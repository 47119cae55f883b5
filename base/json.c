#include "base/json.h"

#include "base/text.h"

#include <errno.h>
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

/* Jansson calls most failed allocations bad text, so only errno tells. */
int json_parse(const char *text, size_t length, size_t flags, int code, json_error_t *fault,
               json_t **root) {
    errno = 0;
    *root = json_loadb(text ? text : "", length, flags, fault);
    if (*root)
        return SEGOPS_OK;
    bool starved = errno == ENOMEM || !fault->text[0];
    return starved ? FAIL_MEMORY() : FAIL(code, "%s", fault->text);
}

bool json_print_scalar(const json_t *value, Buffer *text) {
    if (json_is_string(value))
        buffer_append(text, json_string_value(value), json_string_length(value));
    else if (json_is_integer(value))
        buffer_printf(text, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        text_print_real(json_real_value(value), text);
    else if (json_is_boolean(value))
        buffer_printf(text, json_is_true(value) ? "true" : "false");
    else
        return false;
    return true;
}
