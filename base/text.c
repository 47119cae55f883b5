#include "base/text.h"

#include "base/file.h"

#include <errno.h>
#include <iconv.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool has_mark(const void *bytes, size_t length, const char *mark) {
    return length >= strlen(mark) && memcmp(bytes, mark, strlen(mark)) == 0;
}

bool text_is_utf16(const void *bytes, size_t length) {
    return has_mark(bytes, length, "\xff\xfe") || has_mark(bytes, length, "\xfe\xff");
}

static int fail_after(const char *origin, const char *start, const char *end, const char *cause) {
    size_t line = 1;
    for (; start < end; start++)
        line += *start == '\n';
    return FAIL(SEGOPS_ERR_ARGUMENT, "%s:%zu: %s; save the file as UTF-8 text", origin, line,
                cause);
}

/* Drops the UTF-8 mark and makes each line end "\n", in the part of `text` from `start` on. */
static int tidy(const char *origin, Buffer *text, size_t start) {
    char *first = text->data + start, *out = first, *end = text->data + text->length;
    char *at = first + (has_mark(first, text->length - start, UTF8_MARK) ? strlen(UTF8_MARK) : 0);
    for (*end = '\0';; at += 1 + (at[1] == '\n')) {
        size_t length = strcspn(at, "\r");
        out = (char *)memmove(out, at, length) + length;
        at += length;
        if (!*at)
            break;
        *out++ = '\n';
    }
    *out = '\0';
    text->length = (size_t)(out - text->data);
    return at == end ? SEGOPS_OK : fail_after(origin, first, out, "a NUL byte");
}

int text_decode(const char *origin, const void *bytes, size_t length, Buffer *text) {
    bool is_wide = text_is_utf16(bytes, length);
    const char *charset = is_wide ? "UTF-16" : "UTF-8";
    size_t start = text->length, room = length + (is_wide ? length / 2 : 0);
    char *in = (char *)bytes, *out = buffer_extend(text, room);
    TRY(buffer_check(text));
    iconv_t converter = iconv_open("UTF-8", charset);
    if ((intptr_t)converter == -1)
        return errno == ENOMEM
                   ? FAIL_MEMORY()
                   : FAIL(SEGOPS_ERR_IO, "%s: iconv cannot read %s: %m", origin, charset);
    iconv(converter, &in, &length, &out, &room);
    iconv_close(converter);
    text->length -= room;
    TRY(tidy(origin, text, start));
    if (length == 0)
        return SEGOPS_OK;
    return fail_after(origin, text->data + start, text->data + text->length,
                      is_wide ? "this is not UTF-16" : "this is not UTF-8");
}

int text_of_source(const char *origin, const void *bytes, size_t length, Buffer *text) {
    if (text_is_utf16(bytes, length))
        return text_decode(origin, bytes, length, text);
    size_t start = text->length;
    buffer_append(text, bytes, length);
    TRY(buffer_check(text));
    return tidy(origin, text, start);
}

int text_read(const char *path, size_t limit, Buffer *text) {
    Buffer bytes = {0};
    int error = file_read(path, limit, &bytes);
    if (!error)
        error = text_decode(path, bytes.data, bytes.length, text);
    buffer_free(&bytes);
    return error;
}

bool text_to_int(const char *text, int64_t *value) {
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return !errno && end != text && !*end && !text[strspn(text, "+-0123456789")];
}

static locale_t c_locale;
static void make_c_locale(void) { c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0); }

/* Returns the thread's locale, for uselocale(). */
static locale_t enter_c_locale(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_c_locale);
    return uselocale(c_locale);
}

bool text_to_real(const char *text, double *value) {
    char *end;
    locale_t callers = enter_c_locale();
    *value = strtod(text, &end);
    uselocale(callers);
    return end != text && !*end && isfinite(*value) && !text[strspn(text, "+-0123456789.eE")];
}

void text_print_real(double value, Buffer *text) {
    char digits[32];
    locale_t callers = enter_c_locale();
    for (int precision = 15; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (strtod(digits, NULL) == value)
            break;
    }
    uselocale(callers);
    buffer_printf(text, "%s%s", digits, strpbrk(digits, ".en") ? "" : ".0");
}

enum { LONGEST_SUGGESTED = 64 };

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }
static bool same_letter(char a, char b) { return (a | 0x20) == (b | 0x20); }

/* Edits between two names; swapping neighbours is one edit, and case is free. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    size_t rows[3][LONGEST_SUGGESTED + 1] = {{0}};
    for (size_t i = 0; i <= a_length; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            row[j] = smaller(smaller(above[j], row[j - 1]) + 1,
                             above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = smaller(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void suggestion_offer(Suggestion *suggestion, const char *known) {
    size_t typed_length = strlen(suggestion->typed), known_length = strlen(known);
    if (typed_length > LONGEST_SUGGESTED || known_length > LONGEST_SUGGESTED)
        return;
    size_t distance = edit_distance(suggestion->typed, typed_length, known, known_length);
    bool close = distance <= (typed_length + 2) / 3 && distance < known_length;
    if (close && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = known;
        suggestion->distance = distance;
    }
}

bool text_to_bytes(const char *text, Buffer *bytes) {
    for (; *(text += strspn(text, " \t\n")); text += 2) {
        char pair[] = {text[0], text[1], '\0'};
        if (strspn(pair, "0123456789abcdefABCDEF") != 2)
            return false;
        buffer_append(bytes, &(uint8_t){(uint8_t)strtoul(pair, NULL, 16)}, 1);
    }
    return true;
}

void text_print_bytes(const void *bytes, size_t length, Buffer *text) {
    for (size_t i = 0; i < length; i++)
        buffer_printf(text, "%s%02x", i && i % 4 == 0 ? " " : "", ((const uint8_t *)bytes)[i]);
}
