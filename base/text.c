#include "base/text.h"

#include "base/file.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum { UTF8, UTF16_LITTLE, UTF16_BIG } Encoding;

typedef struct {
    const unsigned char *at, *end;
    Encoding encoding;
} Decoder;

enum { BAD_CHARACTER = -1, BYTE_ORDER_MARK = 0xfeff };

static int32_t next_utf16_unit(Decoder *in) {
    if (in->end - in->at < 2)
        return BAD_CHARACTER;
    in->at += 2;
    return in->encoding == UTF16_BIG ? in->at[-2] << 8 | in->at[-1] : in->at[-1] << 8 | in->at[-2];
}

static int32_t next_utf16(Decoder *in) {
    int32_t high = next_utf16_unit(in);
    if (high < 0xd800 || high > 0xdfff)
        return high;
    int32_t low = next_utf16_unit(in);
    if (high > 0xdbff || low < 0xdc00 || low > 0xdfff)
        return BAD_CHARACTER;
    return 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
}

static int32_t next_utf8(Decoder *in) {
    static const int32_t smallest[] = {0, 0x80, 0x800, 0x10000};
    int32_t lead = *in->at++;
    if (lead < 0x80)
        return lead;
    int more = lead >= 0xf0 ? 3 : lead >= 0xe0 ? 2 : 1;
    if (lead < 0xc0 || lead > 0xf4 || in->end - in->at < more)
        return BAD_CHARACTER;
    int32_t character = lead & (0x3f >> more);
    for (int i = 0; i < more; i++) {
        if ((*in->at & 0xc0) != 0x80)
            return BAD_CHARACTER;
        character = character << 6 | (*in->at++ & 0x3f);
    }
    bool surrogate = character >= 0xd800 && character <= 0xdfff;
    bool valid = character >= smallest[more] && character <= 0x10ffff && !surrogate;
    return valid ? character : BAD_CHARACTER;
}

static void append_utf8(Buffer *text, int32_t character) {
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    unsigned char bytes[4] = {(unsigned char)(leads[more] | character >> 6 * more)};
    for (int i = 1; i <= more; i++)
        bytes[i] = (unsigned char)(0x80 | (character >> 6 * (more - i) & 0x3f));
    buffer_append(text, bytes, (size_t)more + 1);
}

/* Without a mark, UTF-16 shows by the zero byte in its first character. */
static Encoding detect_encoding(const unsigned char *bytes, size_t length) {
    if (length < 2)
        return UTF8;
    if ((bytes[0] == 0xff && bytes[1] == 0xfe) || (bytes[0] && !bytes[1]))
        return UTF16_LITTLE;
    if ((bytes[0] == 0xfe && bytes[1] == 0xff) || (!bytes[0] && bytes[1]))
        return UTF16_BIG;
    return UTF8;
}

static void copy_plain_run(Decoder *in, Buffer *text) {
    const unsigned char *start = in->at;
    while (in->at < in->end && *in->at >= ' ' && *in->at < 0x80)
        in->at++;
    buffer_append(text, start, (size_t)(in->at - start));
}

int text_decode(const char *origin, const void *bytes, size_t length, Buffer *text) {
    buffer_extend(text, 0);
    if (length == 0)
        return buffer_check(text);
    Decoder in = {bytes, (const unsigned char *)bytes + length, detect_encoding(bytes, length)};
    size_t line = 1;
    for (bool after_return = false; in.at < in.end;) {
        int32_t character = in.encoding == UTF8 ? next_utf8(&in) : next_utf16(&in);
        if (character <= 0)
            return FAIL(SEGOPS_ERR_ARGUMENT, "%s:%zu: %s; save the file as UTF-8 text", origin,
                        line, character ? "this is neither UTF-8 nor UTF-16" : "a NUL byte");
        bool skipped = character == BYTE_ORDER_MARK || (character == '\n' && after_return);
        after_return = character == '\r';
        if (skipped)
            continue;
        line += character == '\n' || character == '\r';
        append_utf8(text, after_return ? '\n' : character);
        if (in.encoding == UTF8 && !after_return)
            copy_plain_run(&in, text);
    }
    return buffer_check(text);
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
