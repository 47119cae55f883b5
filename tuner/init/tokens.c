#include "tuner/init/tokens.h"

#include "runtime/space/ctokens.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

Tokens tokens_of(Reading *reading, const char *text) {
    const char **items = NULL;
    int count = 0;
    for (const char *token = ctokens_split(reading, text).first; *token; token = ctoken_next(token))
        APPEND(reading, const char *, items, count, token);
    return (Tokens){items, count};
}

Tokens tokens_slice(Tokens tokens, int from, int to) {
    to = to < 0 ? 0 : to < tokens.count ? to : tokens.count;
    from = from < 0 ? 0 : from < to ? from : to;
    return (Tokens){from ? tokens.items + from : tokens.items, to - from};
}

bool tokens_match(Tokens tokens, int i, const char *phrase) {
    for (; *phrase; i++) {
        const char *token = token_at(tokens, i);
        size_t length = strcspn(phrase, " ");
        if (strncmp(token, phrase, length) != 0 || token[length])
            return false;
        phrase += length + (phrase[length] == ' ');
    }
    return true;
}

int tokens_find(Tokens tokens, const char *phrase) {
    for (int i = 0; i < tokens.count; i++)
        if (*tokens.items[i] == *phrase && tokens_match(tokens, i, phrase))
            return i;
    return -1;
}

int tokens_closer(Tokens tokens, int open) {
    static const char brackets[] = "()[]{}<>";
    const char *pair = strchr(brackets, *tokens.items[open]);
    int i = open;
    for (int depth = 0; i < tokens.count; i++) {
        const char *token = tokens.items[i];
        if (*pair == '<' && *token == '(')
            i = tokens_closer(tokens, i);
        depth += *token == pair[0]   ? !token[1]
                 : *token == pair[1] ? -(int)strspn(token, ">)]}")
                                     : 0;
        if (depth <= 0)
            break;
    }
    return i < tokens.count ? i : tokens.count;
}

Tokens tokens_inside(Tokens tokens, int open) {
    return tokens_slice(tokens, open + 1, tokens_closer(tokens, open));
}

Tokens tokens_take(Tokens *rest, const char *separator) {
    int i = 0;
    for (; i < rest->count && !tokens_match(*rest, i, separator); i++)
        if (token_is_any(*rest, i, WORDS("(", "[", "{", "<")))
            i = tokens_closer(*rest, i);
    Tokens taken = tokens_slice(*rest, 0, i);
    *rest = tokens_slice(*rest, i + 1, rest->count);
    return taken;
}

TokenList tokens_split(Reading *reading, Tokens tokens) {
    Tokens *items = NULL;
    int count = 0;
    while (tokens.count)
        APPEND(reading, Tokens, items, count, tokens_take(&tokens, ","));
    return (TokenList){items, count};
}

static bool has_space_before(Tokens tokens, int i) {
    return i > 0 && !token_is_any(tokens, i - 1, WORDS("(", "[", "<", "::", ".", "->")) &&
           !token_is_any(tokens, i, WORDS("(", ")", "[", "]", "<", ">", ",", "::", ".", "->"));
}

const char *tokens_text(Reading *reading, Tokens tokens) {
    for (int i = 0; i < tokens.count; i++)
        buffer_printf(&reading->scratch, "%s%s", has_space_before(tokens, i) ? " " : "",
                      tokens.items[i]);
    char *text = reading_take_scratch(reading);
    for (char *at = text; *at; at++)
        *at = (char)(*at >= ' ' && *at <= '~' ? *at : '?');
    return text;
}

const char *tokens_integer(Reading *reading, Tokens tokens) {
    if (tokens.count != 1 || !isdigit((unsigned char)*tokens.items[0]))
        return NULL;
    char *end;
    errno = 0;
    long long value = strtoll(tokens.items[0], &end, 0);
    return errno || end[strspn(end, "uUlL")] ? NULL : reading_format(reading, "%lld", value);
}
