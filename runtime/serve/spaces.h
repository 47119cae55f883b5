/* The spaces of a handle: its own, then baked ones, then the shipped ones. */
#ifndef RUNTIME_SERVE_SPACES_H
#define RUNTIME_SERVE_SPACES_H

#include "runtime/serve/handle.h"

/* `text`, if set, stands in for the file. */
int spaces_add_own(segops *handle, const char *path, const char *text);
int spaces_add_baked(segops *handle, const Cache *cache);
/* Reads the space of a space/ID blob. The cache and the arena must outlive it. */
int space_read_baked(const Cache *cache, const Blob *entry, bool on_demand, Arena *arena,
                     Space **space);

#endif
