/* Records as text, one a line. */
#ifndef TUNER_STORE_LINES_H
#define TUNER_STORE_LINES_H

#include "cache/record.h"

#include <jansson.h>

/* Appends the records' lines, sorted by their bytes. */
int lines_write(const Record *records, size_t count, Buffer *text);

/* Gathers the records of several texts. Start from {0}. */
typedef struct {
    Arena memory;
    Buffer records; /* of Record; no two have one key */
    json_t *seen;   /* for each key, its position and its place in the text */
    Buffer key;
} LineReader;

/* Reads text in any form that text_decode() takes; skips blank lines and those that start with '#'.
 * SEGOPS_ERR_ARGUMENT has "origin:line: cause". */
int lines_read(LineReader *reader, const char *origin, const void *bytes, size_t length);
size_t lines_records(const LineReader *reader, const Record **records);
/* The record that takes the place of a stored one, or NULL. Where one of the two names no project,
 * the same code shows that they are of one. */
const Record *lines_find_successor(LineReader *reader, const Record *stored);
void lines_free(LineReader *reader);

#endif
