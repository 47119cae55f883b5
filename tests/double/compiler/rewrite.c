#include "tests/double/compiler/rewrite.h"

#include <ctype.h>
#include <string.h>

static bool is_word_char(char c) { return isalnum((unsigned char)c) || c == '_'; }

/* The end of the comment, literal, word or single character at `at`. */
static const char *token_end(const char *at) {
    if (at[0] == '/' && at[1] == '/')
        return strchrnul(at, '\n');
    if (at[0] == '/' && at[1] == '*') {
        const char *close = strstr(at + 2, "*/");
        return close ? close + 2 : at + strlen(at);
    }
    const char *end = at + 1;
    if (*at == '"' || *at == '\'') {
        while (*end && *end != *at && *end != '\n')
            end += end[0] == '\\' && end[1] ? 2 : 1;
        return end + (*end == *at);
    }
    while (is_word_char(*at) && (is_word_char(*end) || (isdigit(*at) && *end == '\'')))
        end++;
    return end;
}

static bool token_is(const char *at, const char *word) {
    size_t length = strlen(word);
    return !strncmp(at, word, length) && !is_word_char(at[length]);
}

/* Whether the word comes before the declaration's first bracket, brace or semicolon. */
static bool declares(const char *at, const char *word) {
    for (; *at && !strchr("[{;#", *at); at = token_end(at))
        if (token_is(at, word))
            return true;
    return false;
}

static const char *rewrite_dynamic(const char *at, Buffer *out) {
    for (const char *end; *at && *at != ';'; at = end) {
        end = token_end(at);
        const char *next = end + strspn(end, " \t");
        if (is_word_char(*at) && !strncmp(next, "[]", 2)) {
            buffer_printf(out, "(*const %.*s)", (int)(end - at), at);
            end = next + 2;
        } else if (!token_is(at, "extern") && !token_is(at, "__shared__")) {
            buffer_append(out, at, end - at);
        }
    }
    buffer_printf(out, " = emu::DynamicShared()");
    return at;
}

int rewrite_header_number(Recipe recipe, const char *name, size_t length) {
    Item header;
    int number = 0;
    EACH_ITEM(&header, recipe, ITEM_HEADER) {
        if (strlen(header.name) == length && !memcmp(header.name, name, length))
            return number;
        number++;
    }
    return -1;
}

/* `at` follows the word "include". Returns where copying goes on. */
static const char *rewrite_include(const char *at, Recipe recipe, Buffer *out) {
    const char *open = at + strspn(at, " \t");
    if (*open != '"' && *open != '<')
        return at;
    size_t length = strcspn(open + 1, "\">\n");
    int number = rewrite_header_number(recipe, open + 1, length);
    if (number < 0)
        return at;
    buffer_printf(out, " \"header-%d\"", number);
    return open + length + 2;
}

void rewrite_source(Item file, Recipe recipe, Buffer *out) {
    if (!strpbrk(file.name, "\"\\\n"))
        buffer_printf(out, "#line 1 \"%s\"\n", file.name);
    for (const char *at = file.text, *end; *at; at = end) {
        end = token_end(at);
        if ((token_is(at, "extern") && declares(at, "__shared__")) ||
            (token_is(at, "__shared__") && declares(at, "extern"))) {
            end = rewrite_dynamic(at, out);
        } else if (!token_is(at, "static") || !declares(at, "__shared__")) {
            buffer_append(out, at, end - at);
            if (token_is(at, "include"))
                end = rewrite_include(end, recipe, out);
        }
    }
    buffer_printf(out, "\n");
}
