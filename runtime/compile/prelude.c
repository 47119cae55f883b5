#include "runtime/compile/prelude.h"

#include <ctype.h>
#include <string.h>

/* clang-format off */

/* The same types as CCCL declares under NVRTC, so that both can be included. */
#define INTEGER_TYPES(X) \
    X("signed char", "int8_t") X("unsigned char", "uint8_t") \
    X("short", "int16_t") X("unsigned short", "uint16_t") \
    X("int", "int32_t") X("unsigned", "uint32_t") \
    X("long long", "int64_t") X("unsigned long long", "uint64_t") \
    X("long long", "intptr_t") X("unsigned long long", "uintptr_t")

#define TYPEDEF(type, name) "typedef " type " " name ";\n"
#define ALSO_IN_STD(type, name) TYPEDEF(type, name) "namespace std { using ::" name "; }\n"
#define MACRO(name, value) "#ifndef " name "\n#define " name " " value "\n#endif\n"

static const char stdint_text[] =
    INTEGER_TYPES(ALSO_IN_STD)
    MACRO("INT8_MIN", "(-128)") MACRO("INT8_MAX", "127") MACRO("UINT8_MAX", "255")
    MACRO("INT16_MIN", "(-32768)") MACRO("INT16_MAX", "32767") MACRO("UINT16_MAX", "65535")
    MACRO("INT32_MIN", "(-2147483647 - 1)") MACRO("INT32_MAX", "2147483647")
    MACRO("UINT32_MAX", "4294967295U")
    MACRO("INT64_MIN", "(-9223372036854775807LL - 1)") MACRO("INT64_MAX", "9223372036854775807LL")
    MACRO("UINT64_MAX", "18446744073709551615ULL") MACRO("SIZE_MAX", "18446744073709551615UL")
    "#ifndef INT64_C\n"
    "#define INT32_C(x) x\n#define UINT32_C(x) x##U\n"
    "#define INT64_C(x) x##LL\n#define UINT64_C(x) x##ULL\n"
    "#endif\n";

static const char stddef_text[] = "namespace std { using ::size_t; using ::ptrdiff_t; }\n";

static const char limits_text[] =
    MACRO("CHAR_BIT", "8")
    MACRO("SCHAR_MIN", "(-128)") MACRO("SCHAR_MAX", "127") MACRO("UCHAR_MAX", "255")
    MACRO("SHRT_MIN", "(-32768)") MACRO("SHRT_MAX", "32767") MACRO("USHRT_MAX", "65535")
    MACRO("INT_MIN", "(-2147483647 - 1)") MACRO("INT_MAX", "2147483647")
    MACRO("UINT_MAX", "4294967295U")
    MACRO("LONG_MIN", "(-9223372036854775807L - 1)") MACRO("LONG_MAX", "9223372036854775807L")
    MACRO("ULONG_MAX", "18446744073709551615UL")
    MACRO("LLONG_MIN", "(-9223372036854775807LL - 1)") MACRO("LLONG_MAX", "9223372036854775807LL")
    MACRO("ULLONG_MAX", "18446744073709551615ULL");

static const char float_text[] =
    MACRO("FLT_MIN", "1.17549435e-38F") MACRO("FLT_MAX", "3.40282347e+38F")
    MACRO("FLT_EPSILON", "1.19209290e-7F")
    MACRO("DBL_MIN", "2.2250738585072014e-308") MACRO("DBL_MAX", "1.7976931348623157e+308")
    MACRO("DBL_EPSILON", "2.2204460492503131e-16");

/* The functions of <math.h>, printf() and assert() are built in. */
static const char math_text[] =
    MACRO("M_PI", "3.14159265358979323846") MACRO("M_E", "2.71828182845904523536")
    MACRO("M_SQRT2", "1.41421356237309504880") MACRO("M_SQRT1_2", "0.70710678118654752440")
    MACRO("M_LN2", "0.69314718055994530942") MACRO("M_LOG2E", "1.44269504088896340736");

#define STAND_IN(name, text) {name ".h", text, sizeof(text) - 1}, {"c" name, text, sizeof(text) - 1}

static const MemoryFile stand_ins[] = {
    STAND_IN("stdint", stdint_text), STAND_IN("stddef", stddef_text),
    STAND_IN("limits", limits_text), STAND_IN("float", float_text),
    STAND_IN("math", math_text), STAND_IN("stdio", "\n"), STAND_IN("assert", "\n"),
};

/* clang-format on */

const Bundle standard_headers = {stand_ins, COUNT_OF(stand_ins)};

static bool line_has_before(const char *text, const char *at, const char *word) {
    const char *line = at;
    while (line > text && line[-1] != '\n' && line[-1] != ';')
        line--;
    return memmem(line, (size_t)(at - line), word, strlen(word)) != NULL;
}

/* Whether the text has "typedef ... NAME;" or "using NAME =". */
static bool text_declares(const char *text, const char *name) {
    for (const char *at = text; (at = strstr(at, name)); at++) {
        if (at == text || !isspace((unsigned char)at[-1]))
            continue;
        const char *next = at + strlen(name);
        next += strspn(next, " \t");
        if ((*next == ';' && line_has_before(text, at, "typedef")) ||
            (*next == '=' && line_has_before(text, at, "using")))
            return true;
    }
    return false;
}

static bool source_declares(const Source *source, const char *name) {
    bool found = text_declares(source->file.text, name);
    for (size_t i = 0; !found && i < source->header_count; i++)
        found = text_declares(source->headers[i].file.text, name);
    return found;
}

void prelude_append(const Source *source, Buffer *text) {
#define ROW(type, name) {name, TYPEDEF(type, name)},
    static const struct { const char *name, *declaration; } integers[] = {INTEGER_TYPES(ROW)};
    for (size_t i = 0; i < COUNT_OF(integers); i++)
        if (!source_declares(source, integers[i].name))
            buffer_printf(text, "%s", integers[i].declaration);
    buffer_printf(text, MACRO("INFINITY", "(1.0f / 0.0f)"));
    buffer_printf(text, MACRO("NAN", "(0.0f / 0.0f)"));
}
