#include "runtime/expr/lex.h"

#include "base/types.h"

#include <errno.h>
#include <stdlib.h>

size_t word_length(const char *text) {
    size_t length = starts_word(*text);
    while (length && continues_word(text[length]))
        length++;
    return length;
}

size_t dotted_word_length(const char *text) {
    size_t length = word_length(text);
    bool has_field = length && text[length] == '.' && starts_word(text[length + 1]);
    return has_field ? length + 1 + word_length(text + length + 1) : length;
}

Token token_without_module(Token word) {
    Token module = {.start = word.start, .length = (int)word_length(word.start)};
    if (module.length < word.length &&
        (token_is(&module, "math") || token_is(&module, "np") || token_is(&module, "numpy"))) {
        word.start += module.length + 1;
        word.length -= module.length + 1;
    }
    return word;
}

Place snippet_place(const Snippet *snippet, const char *at) {
    Place place = snippet->place;
    if (snippet->exact)
        place.column += (int)(at - snippet->text);
    return place;
}

bool lex_literal(const char *word, size_t length, Value *value) {
    static const char *const truths[] = {"false", "true", "False", "True", "FALSE", "TRUE"};
    char text[sizeof "f8e4m3"] = "";
    if (length < 2 || length >= sizeof text)
        return false;
    memcpy(text, word, length);
    if (is_digit(text[length - 1])) {
        *value = (Value){.kind = VALUE_TYPE, .integer = type_by_name(text)};
        return value->integer >= 0;
    }
    for (size_t i = 0; i < COUNT_OF(truths); i++)
        if (*text == *truths[i] && strcmp(text, truths[i]) == 0) {
            *value = value_int((int64_t)(i % 2));
            return true;
        }
    return false;
}

Value lex_symbol(Reading *reading, Place place, const char *text, size_t length) {
    Value value;
    if (lex_literal(text, length, &value) && value.kind == VALUE_TYPE)
        return value;
    if (length == 0 || length >= MAX_SYMBOL_BYTES || word_length(text) != length)
        reading_fail(reading, place, "the symbol '%.*s' is not a C identifier of up to %d letters",
                     (int)length, text, MAX_SYMBOL_BYTES - 1);
    const char *symbol = string_map_slot(reading, &reading->symbols, text, length)->key;
    return (Value){.kind = VALUE_SYMBOL, .symbol = symbol};
}

static int base_of(const char *number) {
    int prefix = number[0] == '0' ? number[1] | 0x20 : 0;
    return prefix == 'x' ? 16 : prefix == 'o' ? 8 : prefix == 'b' ? 2 : 10;
}

static int number_length(const char *start) {
    const char *at = start + 1;
    while (continues_word(*at) || *at == '.' ||
           ((*at == '+' || *at == '-') && (at[-1] | 0x20) == 'e' && base_of(start) == 10))
        at++;
    return (int)(at - start);
}

/* Returns the fault, or NULL. */
static const char *parse_number(const char *digits, Value *value) {
    static const char too_large[] = "does not fit in 64 bits", other[] = "is not a number";
    *value = value_int(0);
    if (base_of(digits) != 10) {
        char *end;
        errno = 0;
        value->integer = strtoll(digits + 2, &end, base_of(digits));
        return *end || !digits[2] || (digits[3] | 0x20) == 'x' ? other : errno ? too_large : NULL;
    }
    if (digits[strspn(digits, "0123456789")]) {
        value->kind = VALUE_FLOAT;
        return text_to_real(digits, &value->real) ? NULL : other;
    }
    if (digits[0] == '0' && digits[1])
        return "has a leading zero; write numbers in base 10, with no thousands separator";
    return text_to_int(digits, &value->integer) ? NULL : too_large;
}

static void lex_number(Reading *reading, Place place, Token *token) {
    char digits[64] = "";
    size_t count = 0;
    token->length = number_length(token->start);
    if (token->length >= (int)sizeof digits)
        reading_fail(reading, place, "this number has too many digits");
    for (const char *at = token->start; at < token->start + token->length; at++)
        if (*at != '_' || at[1] == '_' || !continues_word(at[1]))
            digits[count++] = *at;
    digits[count] = '\0';
    const char *fault = parse_number(digits, &token->value);
    if (fault)
        reading_fail(reading, place, "'%.*s' %s", token->length, token->start, fault);
}

static void lex_quoted(Reading *reading, Place place, Token *token) {
    const char *text = token->start + 1, *end = strchr(text, *token->start);
    if (!end)
        reading_fail(reading, place, "this quote is never closed");
    token->length = (int)(end - text) + 2;
    token->value = lex_symbol(reading, place, text, (size_t)(end - text));
}

static void lex_word(Token *token) {
    token->length = (int)dotted_word_length(token->start);
    if (!lex_literal(token->start, (size_t)token->length, &token->value))
        token->kind = TOKEN_WORD;
}

static const char *foreign_mark_hint(const char *at) {
    if (at[0] == '&' && at[1] == '&')
        return "write 'and' for '&&'";
    if (at[0] == '|' && at[1] == '|')
        return "write 'or' for '||'";
    if (at[0] == '!' && at[1] != '=')
        return "write 'not' for '!'";
    if (at[0] == '=' && at[1] != '=')
        return "write '==' to compare";
    if (at[0] == '^')
        return "'^' is refused, as its meaning is unclear; write '**' for a power";
    if (at[0] == '?')
        return "write 'b if a else c' for 'a ? b : c'";
    if ((unsigned char)at[0] >= 0x80)
        return "expressions are ASCII; this is another letter, a curly quote, a long dash or an "
               "unusual space";
    return NULL;
}

static void lex_mark(Reading *reading, Place place, Token *token) {
    const char *at = token->start, *hint = foreign_mark_hint(at);
    if (hint)
        reading_fail(reading, place, "%s", hint);
    bool pair = (at[1] == at[0] && strchr("*/<>", *at)) || (at[1] == '=' && strchr("=!<>", *at));
    token->kind = TOKEN_MARK;
    token->length = 1 + pair;
}

Token lex_token(Reading *reading, const Snippet *snippet, const char *at) {
    const char *from = at;
    while (*at == ' ' || *at == '\t' || *at == '\n')
        at++;
    Token token = {.kind = *at ? TOKEN_VALUE : TOKEN_END, .start = at};
    if (starts_word(*at))
        lex_word(&token);
    else if (is_digit(*at) || (*at == '.' && is_digit(at[1])))
        lex_number(reading, snippet_place(snippet, at), &token);
    else if (*at == '\'' || *at == '"')
        lex_quoted(reading, snippet_place(snippet, at), &token);
    else if (*at)
        lex_mark(reading, snippet_place(snippet, at), &token);
    reading_spend(reading, (size_t)(at - from + token.length) + 8);
    return token;
}
