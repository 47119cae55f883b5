/* What a cached binary was made from. Each note is a letter for its kind, a name, a NUL and a
 * 64-bit hash. */
#ifndef RUNTIME_COMPILE_NOTES_H
#define RUNTIME_COMPILE_NOTES_H

#include "base/buffer.h"
#include "runtime/space/source.h"

/* Notes this release, and the files that can be looked at again: on the disk, or shipped. */
void notes_add_source(const Source *source, Buffer *notes);
/* Notes a header that the compiler took from the toolkit or the system. */
void notes_add_installed(const char *path, Buffer *notes);

/* Whether the notes are whole and all still true. `installed_only` leaves out the others, for a
 * caller whose key covers them. */
bool notes_hold(const char *notes, size_t length, bool installed_only);

#endif
