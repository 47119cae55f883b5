#include "base/json.h"

#include <stdlib.h>
#include <string.h>

json_t *json_of_bytes(const char *bytes) {
    json_t *string = json_string(bytes);
    char *ascii = string ? NULL : strdup(bytes);
    if (!ascii)
        return string;
    for (char *at = ascii; *at; at++)
        if (*at & 0x80)
            *at = '?';
    string = json_string(ascii);
    free(ascii);
    return string;
}
