#include "runtime/plan/number.h"

#include "base/types.h"

#include <math.h>
#include <string.h>

ParamType param_type_of(segops_type type) {
    const TypeInfo *info = &type_info[type];
    if (type == SEGOPS_B128 || type == SEGOPS_F8E4M3 || type == SEGOPS_F8E5M2)
        return (ParamType){ELEMENT_STRUCT, 0, 0, 0};
    ElementKind kind = type == SEGOPS_BOOL   ? ELEMENT_BOOL
                       : type == SEGOPS_BF16 ? ELEMENT_BFLOAT
                       : info->is_float      ? ELEMENT_FLOAT
                       : info->is_signed     ? ELEMENT_SIGNED
                                             : ELEMENT_UNSIGNED;
    return (ParamType){(uint8_t)kind, (uint8_t)info->bytes, 1, 0};
}

/* The type may come from a damaged binary. */
static int element_of(ParamType type) {
    for (int i = 0; i < SEGOPS_B128; i++)
        if (param_type_of((segops_type)i).kind == type.kind && type_info[i].bytes == type.bytes)
            return i;
    return -1;
}

bool param_is_number(ParamType type) {
    return !(type.flags & PARAM_POINTER) && type.lanes == 1 &&
           (type.kind == ELEMENT_BOOL || element_of(type) >= 0);
}

void param_type_print(ParamType type, int bytes, Buffer *text) {
    static const char *const vectors[SEGOPS_B128] = {
        [SEGOPS_U8] = "uchar",          [SEGOPS_I8] = "char",       [SEGOPS_U16] = "ushort",
        [SEGOPS_U32] = "uint",          [SEGOPS_U64] = "ulonglong", [SEGOPS_I64] = "longlong",
        [SEGOPS_BF16] = "__nv_bfloat16"};
    int element = element_of(type);
    bool is_pointer = type.flags & PARAM_POINTER;
    buffer_printf(text, "%s%s", type.flags & PARAM_CONST ? "const " : "",
                  type.flags & PARAM_ENUM ? "enum : " : "");
    if (element >= 0 && type.lanes > 1)
        buffer_printf(text, "%s%d", vectors[element] ? vectors[element] : type_info[element].c_name,
                      type.lanes);
    else if (element >= 0)
        buffer_printf(text, "%s", type_info[element].c_name);
    else if (type.kind == ELEMENT_VOID || type.kind == ELEMENT_BOOL)
        buffer_printf(text, "%s", type.kind == ELEMENT_VOID ? "void" : "bool");
    else if (is_pointer)
        buffer_printf(text, "%s", type.kind == ELEMENT_POINTER ? "pointer" : "struct");
    else
        buffer_printf(text, "a struct of %d bytes", bytes);
    buffer_printf(text, "%s", is_pointer ? " *" : "");
}

/* The two 16-bit types have a sign, an exponent and this many bits of fraction. */
static int fraction_bits(ParamType type) { return type.kind == ELEMENT_BFLOAT ? 7 : 10; }

static long double load_narrow(int bits, unsigned word) {
    int top = (1 << (15 - bits)) - 1, exponent = (int)(word >> bits) & top;
    unsigned fraction = word & ((1U << bits) - 1);
    long double size = exponent == top ? (fraction ? NAN : INFINITY)
                                       : ldexpl(fraction + (exponent ? 1U << bits : 0),
                                                (exponent ? exponent : 1) - top / 2 - bits);
    return word & 0x8000 ? -size : size;
}

static uint64_t store_narrow(int bits, long double value) {
    int top = (1 << (15 - bits)) - 1;
    uint64_t sign = signbit(value) ? 0x8000 : 0, infinity = (uint64_t)top << bits;
    if (!isfinite(value) || value == 0)
        return sign | (value == 0 ? 0 : infinity) | (isnan(value) ? 1U << (bits - 1) : 0);
    int exponent = ilogbl(value) + top / 2;
    exponent = exponent < 1 ? 1 : exponent;
    uint64_t size = ((uint64_t)(exponent - 1) << bits) +
                    (uint64_t)rintl(ldexpl(fabsl(value), bits + top / 2 - exponent));
    return sign | (size < infinity ? size : infinity);
}

static bool is_floating(ParamType type) {
    return type.kind == ELEMENT_FLOAT || type.kind == ELEMENT_BFLOAT;
}

long double number_load(ParamType type, uint64_t word) {
    union {
        uint64_t word;
        float single;
        double real;
    } bits = {word};
    int unused = 64 - 8 * type.bytes;
    if (!is_floating(type))
        return type.kind == ELEMENT_SIGNED ? (long double)((int64_t)(word << unused) >> unused)
                                           : (long double)(word << unused >> unused);
    return type.bytes == 2   ? load_narrow(fraction_bits(type), (uint16_t)word)
           : type.bytes == 4 ? bits.single
                             : bits.real;
}

uint64_t number_store(ParamType type, long double value) {
    uint64_t word = 0;
    if (!is_floating(type))
        return value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    if (type.bytes == 2)
        return store_narrow(fraction_bits(type), value);
    if (type.bytes == 4)
        memcpy(&word, &(float){(float)value}, sizeof(float));
    else
        memcpy(&word, &(double){(double)value}, sizeof(double));
    return word;
}

bool number_is_exact(ParamType type, long double value) {
    if (is_floating(type))
        return isnan(value) || number_load(type, number_store(type, value)) == value;
    if (value != truncl(value) || value < -0x1p63L || value >= 0x1p64L)
        return false;
    return value < 0x1p63L ? integer_fits(type, (int64_t)value)
                           : type.kind == ELEMENT_UNSIGNED && type.bytes == 8;
}
