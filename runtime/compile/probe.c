#include "runtime/compile/probe.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LAYOUT_FILE "<struct fields>"
enum { LAYOUT_POSITION = 65535 };

/* A type's number is the bytes of its ParamType, the first lowest. */
static unsigned number_of(ElementKind kind, unsigned bytes, unsigned lanes) {
    return kind | bytes << 8 | lanes << 16;
}

/* Any name may be a macro of the user's, so ours all have a prefix, for which '$' stands. In a
 * source without <cuda_fp16.h>, the typedefs declare structs of their own namespace. */
static const char templates[] =
    "namespace $narrow { typedef struct __half $half; typedef struct __half2 $half2;\n"
    "    typedef struct __nv_bfloat16 $bfloat; typedef struct __nv_bfloat162 $bfloat2; }\n"
    "template <class, class> struct $same { enum { $is }; };\n"
    "template <class $T> struct $same<$T, $T> { enum { $is = 1 }; };\n"
    "template <unsigned $N> struct $number { enum : unsigned { $is = $N }; };\n"
    "template <class $T, bool = __is_enum($T)> struct $element : $number<\n"
    "    $same<$T, $narrow::$half>::$is ? $HALF + $LANE :\n"
    "    $same<$T, $narrow::$half2>::$is ? $HALF + 2 * $LANE :\n"
    "    $same<$T, $narrow::$bfloat>::$is ? $BFLOAT + $LANE :\n"
    "    $same<$T, $narrow::$bfloat2>::$is ? $BFLOAT + 2 * $LANE : 0> {};\n"
    "template <class $T> struct $element<$T, true>\n"
    "    : $number<$element<__underlying_type($T)>::$is | $ENUM> {};\n"
    "template <class $T> struct $element<$T *, false> : $number<$ADDRESS> {};\n"
    "template <class $T> struct $target : $element<$T> {};\n"
    "template <class $T> struct $target<$T *__restrict__> : $element<$T *> {};\n"
    "template <class $T> struct $target<const $T> : $number<$target<$T>::$is | $CONST> {};\n"
    "template <class $T> struct $target<volatile $T> : $target<$T> {};\n"
    "template <class $T> struct $target<const volatile $T> : $target<const $T> {};\n"
    "template <class $T, int $N> struct $target<$T[$N]> : $target<$T> {};\n"
    "template <class $T, int $N> struct $target<const $T[$N]> : $target<const $T> {};\n"
    "struct $pointer { template <class $T> __device__ operator $T *() const;\n"
    "    __device__ operator bool() const = delete; };\n"
    "template <class $T, class = $T> struct $holder : $number<0> {};\n"
    "template <class $T> struct $holder<$T, decltype($T{$pointer()})> : $number<$HOLDER> {};\n"
    "template <class $T, unsigned $N = $element<$T>::$is> struct $parameter : $number<$N> {};\n"
    "template <class $T> struct $parameter<$T, 0> : $holder<$T> {};\n"
    "template <class $T> struct $parameter<$T *, $ADDRESS> : $number<$target<$T>::$is | $POINTER> "
    "{};\n"
    "template <class $T> struct $field : $parameter<$T> {};\n"
    "template <class $T> struct $field<$T &> : $field<$T> {};\n"
    "template <class $T> struct $field<const $T> : $field<$T> {};\n"
    "template <class $T> struct $field<volatile $T> : $field<$T> {};\n"
    "template <class $T> struct $field<$T *__restrict__> : $field<$T *> {};\n"
    "template <class $T, int $N> struct $field<$T[$N]> : $field<$T> {};\n"
    "template <class $T, int $N> struct $field<const $T[$N]> : $field<$T> {};\n"
    "template <unsigned...> struct $list {};\n"
    "template <unsigned $N, class... $T> __device__\n"
    "$list<$N, $parameter<$T>::$is...> $describe(void (*)($T...));\n";

static const struct {
    const char *name, *vector;
    ElementKind kind;
    unsigned bytes;
} elements[] = {
    {"void", NULL, ELEMENT_VOID, 0},
    {"bool", NULL, ELEMENT_BOOL, 1},
    {"char", NULL, (char)-1 < 0 ? ELEMENT_SIGNED : ELEMENT_UNSIGNED, 1},
    {"signed char", "char", ELEMENT_SIGNED, 1},
    {"unsigned char", "uchar", ELEMENT_UNSIGNED, 1},
    {"short", "short", ELEMENT_SIGNED, 2},
    {"unsigned short", "ushort", ELEMENT_UNSIGNED, 2},
    {"char16_t", NULL, ELEMENT_UNSIGNED, 2},
    {"int", "int", ELEMENT_SIGNED, 4},
    {"unsigned", "uint", ELEMENT_UNSIGNED, 4},
    {"char32_t", NULL, ELEMENT_UNSIGNED, 4},
    {"long", "long", ELEMENT_SIGNED, 8},
    {"unsigned long", "ulong", ELEMENT_UNSIGNED, 8},
    {"long long", "longlong", ELEMENT_SIGNED, 8},
    {"unsigned long long", "ulonglong", ELEMENT_UNSIGNED, 8},
    {"float", "float", ELEMENT_FLOAT, 4},
    {"double", "double", ELEMENT_FLOAT, 8},
};

static void append_prefixed(const char *code, Buffer *text) {
    for (size_t length; *code; code += length + (code[length] == '$')) {
        length = strcspn(code, "$");
        buffer_printf(text, "%.*s%s", (int)length, code, code[length] ? "segops_" : "");
    }
}

static void append_elements(Buffer *text) {
    for (size_t i = 0; i < COUNT_OF(elements); i++)
        for (unsigned lanes = 0; lanes <= (elements[i].vector ? 4 : 0); lanes++)
            buffer_printf(text,
                          "template <> struct segops_element<%s%.0u> : segops_number<%u> {};\n",
                          lanes ? elements[i].vector : elements[i].name, lanes,
                          number_of(elements[i].kind, elements[i].bytes, lanes ? lanes : 1));
}

static size_t count_lines(const char *lines) {
    size_t count = 0;
    for (; *lines; lines++)
        count += *lines == '\n';
    return count;
}

size_t probe_count(const Compilation *job) {
    return count_lines(job->probed) + (job->request->layout != NULL);
}

#define FOR_EACH_LINE(line, i, lines)                                                              \
    for (const char *(line) = (lines); (line) && *(line); (line) = strchr(line, '\n') + 1, (i)++)

void probe_append_templates(const char *layout, Buffer *text) {
    buffer_printf(text,
                  "#line 1 \"" PROBE_FILE "\"\n"
                  "enum : unsigned { segops_HALF = %u, segops_BFLOAT = %u, segops_LANE = %u, "
                  "segops_ADDRESS = %u, segops_HOLDER = %u, segops_POINTER = %u, "
                  "segops_CONST = %u, segops_ENUM = %u };\n",
                  number_of(ELEMENT_FLOAT, 2, 0), number_of(ELEMENT_BFLOAT, 2, 0), 1U << 16,
                  number_of(ELEMENT_POINTER, 8, 1), number_of(ELEMENT_HOLDER, 0, 0),
                  PARAM_POINTER << 24, PARAM_CONST << 24, PARAM_ENUM << 24);
    append_prefixed(templates, text);
    append_elements(text);
    size_t i = 0;
    buffer_printf(text, "#line 1 \"" LAYOUT_FILE "\"\n");
    FOR_EACH_LINE(line, i, layout)
    buffer_printf(text, "typedef %.*s segops_struct_%zu;\n", (int)strcspn(line, "\t"), line, i);
}

void probe_append_layout(const char *layout, const char *offset_of, Buffer *text) {
    size_t i = 0;
    FOR_EACH_LINE(line, i, layout) {
        const char *path = strchr(line, '\t') + 1;
        int length = (int)strcspn(path, "\n");
        buffer_printf(text, "\n#line 1 \"" LAYOUT_FILE "\"\n");
        if (length)
            buffer_printf(text,
                          ", segops_field<decltype(((segops_struct_%zu *)0)->%.*s)>::segops_is,\n"
                          "sizeof(((segops_struct_%zu *)0)->%.*s),\n%s(segops_struct_%zu, %.*s)",
                          i, length, path, i, length, path, offset_of, i, length, path);
        else
            buffer_printf(
                text, ", segops_field<segops_struct_%zu>::segops_is, sizeof(segops_struct_%zu), 0",
                i, i);
    }
}

void probe_append(const Compilation *job, Buffer *text) {
    const char *kernels = job->probed, *layout = job->request->layout;
    if (!probe_count(job))
        return;
    probe_append_templates(layout, text);
    if (layout) {
        /* NVRTC has no offsetof. */
        buffer_printf(
            text,
            "#define segops_offset(type, field) (unsigned)__INTADDR__(&((type *)0)->field)\n");
        buffer_printf(text, "typedef segops_list<%d", LAYOUT_POSITION);
        probe_append_layout(layout, "segops_offset", text);
        buffer_printf(text, "> " PROBE_TYPES ";\n", count_lines(kernels));
    }
    buffer_printf(text, "#line 1 \"" PROBE_FILE "\"\n");
    for (size_t i = 0, length; *kernels; i++, kernels += length + 1) {
        length = strcspn(kernels, "\n");
        const char *tab = memchr(kernels, '\t', length);
        buffer_printf(text, "typedef decltype(segops_describe<%zu>(", i);
        if (tab)
            buffer_append(text, tab, (size_t)(kernels + length - tab));
        else
            buffer_printf(text, "(decltype(%.*s) *)0", (int)length, kernels);
        buffer_printf(text, ")) " PROBE_TYPES ";\n", i);
    }
}

/* A lowered name spells the numbers 7 and 9 as "JLj7ELj9EE". Returns what follows the first. */
static char *find_report(const char *reports, size_t position) {
    char start[48];
    snprintf(start, sizeof start, "segops_listIJLj%zuE", position);
    char *at = strstr(reports, start);
    return at ? at + strlen(start) : NULL;
}

static bool take_number(char **at, uint32_t *number) {
    if (strncmp(*at, "Lj", 2) != 0)
        return false;
    *number = (uint32_t)strtoul(*at + 2, at, 10);
    *at += **at == 'E';
    return true;
}

int probe_read(const char *reports, size_t position, ParamType types[CUBIN_MAX_PARAMS]) {
    char *at = find_report(reports, position);
    int count = 0;
    for (uint32_t number; at && take_number(&at, &number);
         memcpy(&types[count++], &number, sizeof number))
        if (count == CUBIN_MAX_PARAMS)
            return -1;
    return at ? count : -1;
}

int probe_read_layout(const char *reports, Buffer *layout) {
    char *at = find_report(reports, LAYOUT_POSITION);
    if (!at)
        return FAIL(SEGOPS_ERR_COMPILE,
                    "the compiler did not tell the layout of the step's structs");
    for (uint32_t number; take_number(&at, &number);)
        buffer_append(layout, &number, sizeof number);
    return buffer_check(layout);
}
