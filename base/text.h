/* Text as people save it, and numbers in any locale. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include "base/buffer.h"

#define UTF8_MARK "\xef\xbb\xbf"

/* Whether a byte order mark says so. */
bool text_is_utf16(const void *bytes, size_t length);
/* Reads the charset that a byte order mark declares, else UTF-8. Appends it as UTF-8, without the
 * mark and with "\n" line ends. SEGOPS_ERR_ARGUMENT for other bytes, or a NUL; the message starts
 * with `origin` and the line. */
int text_decode(const char *origin, const void *bytes, size_t length, Buffer *text);
/* The same, but any bytes other than UTF-16 stay as they are, for the compiler to judge. */
int text_of_source(const char *origin, const void *bytes, size_t length, Buffer *text);
/* file_read(), then text_decode(). */
int text_read(const char *path, size_t limit, Buffer *text);

/* Each takes the whole string, in base 10, or returns false. A real is finite. */
bool text_to_int(const char *text, int64_t *value);
bool text_to_real(const char *text, double *value);
/* Appends the shortest form that reads back as the same double, with a point or an exponent. */
void text_print_real(double value, Buffer *text);
/* Appends the bytes that pairs of hexadecimal digits spell. White space may lie between pairs. */
bool text_to_bytes(const char *text, Buffer *bytes);
/* Appends such digits, with a space after every four bytes but the last. */
void text_print_bytes(const void *bytes, size_t length, Buffer *text);

/* "Did you mean": start from {.typed = name}, offer each known name, then read `best` (or NULL). */
typedef struct {
    const char *typed, *best;
    size_t distance;
} Suggestion;

void suggestion_offer(Suggestion *suggestion, const char *known);

#endif
