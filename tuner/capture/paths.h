/* Names, lists of files and mapped files. */
#ifndef TUNER_CAPTURE_PATHS_H
#define TUNER_CAPTURE_PATHS_H

#include "runtime/expr/reading.h"

typedef struct {
    const char **items;
    int count;
} Texts;

void texts_add(Reading *reading, Texts *texts, const char *text);
bool texts_have(Texts texts, const char *text);
bool text_ends_with(const char *text, const char *end);
/* The paths of the folder's entries whose names match, sorted. */
Texts paths_in(Reading *reading, const char *folder, const char *pattern);

/* kernel_full_name(), and "add" for its "lib::add<float>". */
const char *name_of_kernel(Reading *reading, const char *symbol);
const char *name_without_scope(Reading *reading, const char *name);

typedef struct {
    const char *bytes;
    size_t length;
} Mapped;

int file_map(const char *path, Mapped *file);
/* Also takes a zeroed one. */
void file_unmap(Mapped *file);

#endif
