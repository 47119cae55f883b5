/* The files behind a space, from the disk or a bundle. Each is loaded once. */
#ifndef RUNTIME_SPACE_FILES_H
#define RUNTIME_SPACE_FILES_H

#include "runtime/expr/reading.h"
#include "runtime/space/space.h"

enum { MAX_SOURCE_BYTES = 8 << 20, MAX_SOURCE_FILES = 2048 };

/* Paths are absolute on the disk, and as the bundle has them otherwise. */
typedef struct {
    Reading *reading;
    SpaceOptions options;
    const char *folder; /* the space's */
    const MemoryFile **loaded;
    size_t count;
    StringMap by_path;
    StringMap sources; /* ScannedSources, by all that determines them */
} Files;

/* Loads the space's own file. */
const MemoryFile *files_open(Files *files, const char *path);
/* NULL if there is no such file. Other faults are reported at `place`. */
const MemoryFile *files_load(Files *files, const char *path, Place place);
/* Adds a file that exists only in Space.files, with the bytes of the scratch buffer. */
void files_add_scratch(Files *files, const char *path);
/* A copy of a bundle's file that is no text, or NULL. */
const MemoryFile *files_find_bytes(Files *files, const char *path);
/* All that was loaded, as Space.files has it. */
Bundle files_bundle(const Files *files);

/* Resolves "." and "..". `folder` is ignored if `path` is absolute. */
const char *path_join(Reading *reading, const char *folder, const char *path);
/* Joins it to the working folder. */
const char *path_working(Reading *reading, const char *path);
/* Also resolves links among its folders. */
const char *path_absolute(Reading *reading, const char *path);
/* "" if the path names none. */
const char *path_folder(Reading *reading, const char *path);

#endif
