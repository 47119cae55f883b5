/* Reads the JSON of one record line without building a tree: a process's first launch decodes
 * hundreds of lines, and has no time for trees. Failures are SEGOPS_ERR_CACHE. */
#ifndef CACHE_SCAN_H
#define CACHE_SCAN_H

#include "base/arena.h"
#include "base/error.h"

#include <stdbool.h>

typedef struct {
    char *start, *at; /* a private copy of the line, which strings are cut from */
    Arena *arena;
} Scanner;

int scan_start(Scanner *in, const char *line, size_t length, Arena *arena);
/* Reads an object. `member` gets each name, and must read its value. */
int scan_object(Scanner *in, int (*member)(Scanner *in, const char *name, void *user), void *user);
/* Reads a string, a number, true or false, as text that lives in the arena. */
int scan_text(Scanner *in, const char **text);
/* Reads a null, if one is next. */
bool scan_null(Scanner *in);
/* Fails unless only white space is left. */
int scan_end(Scanner *in);

#endif
