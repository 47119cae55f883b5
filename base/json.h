/* Jansson, and what it lacks. */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include <jansson.h>

/* A JSON string of any bytes, such as a path: where they are not UTF-8, those past ASCII are '?'.
 */
json_t *json_of_bytes(const char *bytes);

#endif
