#include "tuner/replay/numeral.h"

#include "base/text.h"

#include <string.h>

#define DIGITS "0123456789"

enum { LONGEST_NUMERAL = 64 };

static size_t starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0 ? strlen(start) : 0;
}

/* The length of the thousands separator at `text`, or 0. */
static size_t separator_length(const char *text, DecimalMark mark) {
    static const char *const separators[] = {" ", "'", "\u00a0", "\u202f", "\u2019"};
    size_t length = starts_with(text, mark == MARK_POINT ? "," : ".");
    for (size_t i = 0; !length && i < COUNT_OF(separators); i++)
        length = starts_with(text, separators[i]);
    return length;
}

bool numeral_read(const char *text, DecimalMark mark, double *value) {
    char plain[LONGEST_NUMERAL], *out = plain;
    if (strlen(text) >= sizeof plain)
        return false;
    size_t minus = starts_with(text, "\u2212");
    if (minus || *text == '-' || *text == '+') {
        *out++ = *text == '+' ? '+' : '-';
        text += minus ? minus : 1;
    }
    size_t digits = strspn(text, DIGITS);
    bool may_group = digits >= 1 && digits <= 3 && *text != '0';
    for (size_t skipped = 0; skipped == 0 || digits == 3;) {
        out = mempcpy(out, text + skipped, digits);
        text += skipped + digits;
        skipped = may_group && *text ? separator_length(text, mark) : 0;
        if (!skipped)
            break;
        digits = strspn(text + skipped, DIGITS);
    }
    if (*text == (mark == MARK_POINT ? '.' : ',')) {
        *out++ = '.';
        text++;
    }
    memcpy(out, text, strlen(text) + 1);
    return !strchr(text, '.') && text_to_real(plain, value);
}
