/* Numbers as the bytes of a kernel's parameter. A long double holds any of them exactly. */
#ifndef RUNTIME_PLAN_NUMBER_H
#define RUNTIME_PLAN_NUMBER_H

#include "runtime/compile/cubin.h"

/* A b128 and the 8-bit floats are structs. */
ParamType param_type_of(segops_type type);
bool param_is_number(ParamType type);
/* As C++ spells it, such as "const float4 *". `bytes` is the parameter's size. */
void param_type_print(ParamType type, int bytes, Buffer *text);

/* These take a type that is a number. */
long double number_load(ParamType type, uint64_t word);
/* The nearest value that a floating type has; an integer type must have the very value. */
uint64_t number_store(ParamType type, long double value);
bool number_is_exact(ParamType type, long double value);

static inline bool integer_fits(ParamType type, int64_t value) {
    int bits = type.kind == ELEMENT_BOOL ? 1 : 8 * type.bytes - (type.kind == ELEMENT_SIGNED);
    if (value < 0)
        return type.kind == ELEMENT_SIGNED && ~value >> bits == 0;
    return bits == 64 || value >> bits == 0;
}

#endif
