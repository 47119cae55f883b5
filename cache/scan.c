#include "cache/scan.h"

#include "base/text.h"

#include <jansson.h>
#include <string.h>

int scan_start(Scanner *in, const char *line, size_t length, Arena *arena) {
    if (length && memchr(line, '\0', length))
        return FAIL(SEGOPS_ERR_CACHE, "the line holds a NUL byte");
    char *copy = arena_copy(arena, line, length);
    *in = (Scanner){copy, copy, arena};
    return copy ? SEGOPS_OK : FAIL_MEMORY();
}

static char peek(Scanner *in) {
    while (*in->at == ' ' || *in->at == '\t' || *in->at == '\r' || *in->at == '\n')
        in->at++;
    return *in->at;
}

static bool take(Scanner *in, char mark) {
    bool found = peek(in) == mark;
    in->at += found;
    return found;
}

static int fail_expecting(const Scanner *in, const char *expected) {
    if (!*in->at)
        return FAIL(SEGOPS_ERR_CACHE, "expected %s, but the line ends; a record is one line",
                    expected);
    return FAIL(SEGOPS_ERR_CACHE, "expected %s at column %td", expected, in->at - in->start + 1);
}

/* Jansson reads escapes and checks UTF-8. */
static int scan_unusual_string(Scanner *in, const char **text) {
    json_error_t fault;
    json_t *string = json_loads(in->at, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &fault);
    if (!string)
        return fail_expecting(in, "a whole string in UTF-8, without control characters,");
    *text = arena_string(in->arena, json_string_value(string));
    json_decref(string);
    in->at += fault.position;
    return *text ? SEGOPS_OK : FAIL_MEMORY();
}

static bool is_plain(unsigned char c) { return c >= ' ' && c < 0x80 && c != '"' && c != '\\'; }

static int scan_string(Scanner *in, const char **text) {
    char *end = in->at + 1;
    while (is_plain((unsigned char)*end))
        end++;
    if (*end != '"')
        return scan_unusual_string(in, text);
    *end = '\0';
    *text = in->at + 1;
    in->at = end + 1;
    return SEGOPS_OK;
}

static bool is_literal(const char *word) {
    double number;
    return !word[strspn(word, "0123456789")] || strcmp(word, "false") == 0 ||
           strcmp(word, "true") == 0 || text_to_real(word, &number);
}

int scan_text(Scanner *in, const char **text) {
    if (peek(in) == '"')
        return scan_string(in, text);
    size_t length = strcspn(in->at, ",} \t\r\n");
    *text = arena_copy(in->arena, in->at, length);
    if (!*text)
        return FAIL_MEMORY();
    if (!length || !is_literal(*text))
        return fail_expecting(in, "a number, true, false or a string in double quotes");
    in->at += length;
    return SEGOPS_OK;
}

bool scan_null(Scanner *in) {
    bool found = peek(in) == 'n' && strncmp(in->at, "null", strlen("null")) == 0;
    in->at += found ? strlen("null") : 0;
    return found;
}

int scan_object(Scanner *in, int (*member)(Scanner *in, const char *name, void *user), void *user) {
    if (!take(in, '{'))
        return fail_expecting(in, "a JSON object");
    if (take(in, '}'))
        return SEGOPS_OK;
    do {
        const char *name = NULL;
        if (peek(in) != '"')
            return fail_expecting(in, "a name in double quotes");
        TRY(scan_string(in, &name));
        if (!take(in, ':'))
            return fail_expecting(in, "':'");
        TRY(member(in, name, user));
    } while (take(in, ','));
    return take(in, '}') ? SEGOPS_OK : fail_expecting(in, "',' or '}'");
}

int scan_end(Scanner *in) {
    return peek(in) ? fail_expecting(in, "the end of the line") : SEGOPS_OK;
}
