/* Jansson, and what it lacks. */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include "base/buffer.h"

#include <errno.h>
#include <jansson.h>

/* A JSON string of any bytes, such as a path: where they are not UTF-8, those past ASCII are '?'.
 */
json_t *json_of_bytes(const char *bytes);
/* Parses UTF-8, with Jansson's `flags`. Fails with `code`, or SEGOPS_ERR_MEMORY; the message is
 * Jansson's, and `fault` has the place. */
int json_parse(const char *text, size_t length, size_t flags, int code, json_error_t *fault,
               json_t **root);
/* Appends a string, a number, true or false as text. False for any other value. */
bool json_print_scalar(const json_t *value, Buffer *text);

/* For a value that Jansson did not make, as it was bad or memory ran out. Clear errno beforehand.
 */
#define FAIL_ENCODING(...)                                                                         \
    (errno == ENOMEM ? FAIL_MEMORY() : FAIL(SEGOPS_ERR_ARGUMENT, __VA_ARGS__))

#endif
