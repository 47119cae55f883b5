/* Operators and functions, with Python's results wherever those fit in 64 bits. */
#include "base/types.h"
#include "runtime/expr/node.h"

#include <math.h>

/* The functions below return one of these causes, or NULL. */
static const char OVERFLOW[] = "overflow", BY_ZERO[] = "division by zero",
                  UNDEFINED[] = "no real result";

static const char *overflow_if(bool overflowed) { return overflowed ? OVERFLOW : NULL; }

static const char *divide(Operation operation, int64_t a, int64_t b, int64_t *result) {
    if (b == 0)
        return BY_ZERO;
    if (b == -1 && a == INT64_MIN) {
        *result = operation == DO_ROUND_UP ? a : 0;
        return overflow_if(operation != DO_MODULO && operation != DO_ROUND_UP);
    }
    int64_t quotient, remainder;
    if (a >= 0 && b > 0 && (b & (b - 1)) == 0) { /* most divisors in a launch; far quicker */
        quotient = a >> __builtin_ctzll((uint64_t)b);
        remainder = a & (b - 1);
    } else {
        quotient = a / b;
        remainder = a % b;
        if (remainder && (remainder < 0) != (b < 0)) {
            quotient--;
            remainder += b;
        }
    }
    if (operation == DO_ROUND_UP)
        return overflow_if(__builtin_mul_overflow(quotient + (remainder != 0), b, result));
    *result = operation == DO_MODULO ? remainder
                                     : quotient + (operation == DO_CEIL_DIV && remainder != 0);
    return NULL;
}

static const char *power(int64_t base, int64_t exponent, int64_t *result) {
    for (*result = 1; exponent; exponent >>= 1) {
        if (exponent & 1 && __builtin_mul_overflow(*result, base, result))
            return OVERFLOW;
        if (exponent > 1 && __builtin_mul_overflow(base, base, &base))
            return OVERFLOW;
    }
    return NULL;
}

static const char *shift(Operation operation, int64_t a, int64_t bits, int64_t *result) {
    if (bits < 0)
        return "a negative shift";
    if (operation == DO_SHIFT_RIGHT) {
        *result = a >> (bits > 63 ? 63 : bits);
        return NULL;
    }
    *result = 0;
    return overflow_if(bits > 63 ? a != 0 : __builtin_mul_overflow(a, UINT64_C(1) << bits, result));
}

static const char *gcd(int64_t a, int64_t b, int64_t *result) {
    uint64_t x = a < 0 ? -(uint64_t)a : (uint64_t)a, y = b < 0 ? -(uint64_t)b : (uint64_t)b;
    while (y) {
        uint64_t rest = x % y;
        x = y;
        y = rest;
    }
    *result = (int64_t)x;
    return overflow_if(x > INT64_MAX);
}

static int floor_log2(int64_t positive) { return 63 - __builtin_clzll((uint64_t)positive); }

static const char *near_power_of_two(Operation operation, int64_t a, int64_t *result) {
    if (operation == DO_NEXT_POW2)
        return shift(DO_SHIFT_LEFT, 1, a <= 1 ? 0 : floor_log2(a - 1) + 1, result);
    if (a < 1)
        return "a value below 1";
    *result = operation == DO_LOG2 ? floor_log2(a) : INT64_C(1) << floor_log2(a);
    return NULL;
}

static const char *give(int64_t value, int64_t *result) {
    *result = value;
    return NULL;
}

/* Also for types and interned symbols, by their bits. */
static inline __attribute__((always_inline)) const char *on_integers(Operation operation, int64_t a,
                                                                     int64_t b, int64_t *result) {
    switch (operation) {
    case DO_NOT:
        return give(!a, result);
    case DO_NEGATE:
        return overflow_if(__builtin_sub_overflow(0, a, result));
    case DO_ABS:
        return overflow_if(__builtin_mul_overflow(a, a < 0 ? -1 : 1, result));
    case DO_INVERT:
        return give(~a, result);
    case DO_ADD:
        return overflow_if(__builtin_add_overflow(a, b, result));
    case DO_SUBTRACT:
        return overflow_if(__builtin_sub_overflow(a, b, result));
    case DO_MULTIPLY:
        return overflow_if(__builtin_mul_overflow(a, b, result));
    case DO_FLOOR_DIVIDE:
    case DO_MODULO:
    case DO_CEIL_DIV:
    case DO_ROUND_UP:
        return divide(operation, a, b, result);
    case DO_POWER:
        return power(a, b, result);
    case DO_SHIFT_LEFT:
    case DO_SHIFT_RIGHT:
        return shift(operation, a, b, result);
    case DO_BIT_AND:
        return give(a & b, result);
    case DO_BIT_OR:
        return give(a | b, result);
    case DO_EQUAL:
        return give(a == b, result);
    case DO_NOT_EQUAL:
        return give(a != b, result);
    case DO_LESS:
        return give(a < b, result);
    case DO_LESS_EQUAL:
        return give(a <= b, result);
    case DO_GREATER:
        return give(a > b, result);
    case DO_GREATER_EQUAL:
        return give(a >= b, result);
    case DO_MIN:
        return give(b < a ? b : a, result);
    case DO_MAX:
        return give(b > a ? b : a, result);
    case DO_LOG2:
    case DO_NEXT_POW2:
    case DO_PREV_POW2:
        return near_power_of_two(operation, a, result);
    case DO_GCD:
        return gcd(a, b, result);
    case DO_SIZEOF:
        return give(type_info[a].bytes, result);
    case DO_IS_FLOAT:
        return give(type_info[a].is_float, result);
    case DO_IS_SIGNED:
        return give(type_info[a].is_signed, result);
    case DO_INDEX:
        *result = a < 0 ? a + b : a;
        return *result < 0 || *result >= b ? "an index outside its list" : NULL;
    default: /* those that round */
        return give(a, result);
    }
}

static double floor_modulo(double a, double b) {
    double rest = fmod(a, b);
    if (rest == 0)
        return copysign(0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

static double real_result(Operation operation, double a, double b) {
    switch (operation) {
    case DO_NEGATE:
        return -a;
    case DO_ABS:
        return fabs(a);
    case DO_ADD:
        return a + b;
    case DO_SUBTRACT:
        return a - b;
    case DO_MULTIPLY:
        return a * b;
    case DO_DIVIDE:
        return a / b;
    case DO_FLOOR_DIVIDE: {
        double rest = fmod(a, b);
        return round((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0));
    }
    case DO_MODULO:
        return floor_modulo(a, b);
    case DO_POWER:
        return pow(a, b);
    case DO_SQRT:
        return sqrt(a);
    case DO_LOG:
        return a > 0 ? log(a) : NAN;
    case DO_REAL_LOG2:
        return a > 0 ? log2(a) : NAN;
    default: /* DO_FLOAT */
        return a;
    }
}

/* A long double holds every integer and every double. */
static long double exactly(Value number) {
    return number.kind == VALUE_INT ? (long double)number.integer : number.real;
}

static const char *on_reals(Operation operation, Value a, Value b, Value *result) {
    long double x = exactly(a), y = exactly(b);
    *result = value_int(0);
    if (operation >= DO_LESS && operation <= DO_GREATER_EQUAL)
        return on_integers(operation, (x > y) - (x < y), 0, &result->integer);
    if (operation == DO_NOT)
        return give(x == 0, &result->integer);
    if (operation >= DO_FLOOR && operation <= DO_ROUND)
        x = operation == DO_FLOOR ? floorl(x) : operation == DO_CEIL ? ceill(x) : nearbyintl(x);
    if (operation_info[operation].gives == KIND_INT)
        return x < -0x1p63L || x >= 0x1p63L ? OVERFLOW : give((int64_t)x, &result->integer);
    if (operation == DO_MIN || operation == DO_MAX) {
        *result = (operation == DO_MIN ? y < x : y > x) ? b : a;
        return NULL;
    }
    bool divides = operation >= DO_DIVIDE && operation <= DO_MODULO;
    if (divides ? y == 0 : operation == DO_POWER && x == 0 && y < 0)
        return BY_ZERO;
    *result = (Value){.kind = VALUE_FLOAT, .real = real_result(operation, (double)x, (double)y)};
    return isnan(result->real) ? UNDEFINED : overflow_if(isinf(result->real));
}

static __attribute__((cold)) int fail_computing(const Node *node, const char *cause, Value a,
                                                Value b) {
    const OperationInfo *info = &operation_info[node->operation];
    bool infix = info->arity == 2 && node->operation < FIRST_FUNCTION;
    Buffer text = {0};
    if (!infix)
        buffer_printf(&text, "%s(", info->spelling);
    value_print(a, &text);
    if (info->arity == 2) {
        buffer_printf(&text, infix ? " %s " : ", ", info->spelling);
        value_print(b, &text);
    }
    int error = FAIL_AT(node->place, "%s in %s%s", cause, buffer_text(&text), infix ? "" : ")");
    buffer_free(&text);
    return error;
}

static __attribute__((noinline)) int compute_any(const Node *node, Value a, Value b,
                                                 Value *result) {
    Operation operation = node->operation;
    if (operation == DO_EQUAL || operation == DO_NOT_EQUAL) {
        *result = value_int(value_equal(a, b) == (operation == DO_EQUAL));
        return SEGOPS_OK;
    }
    const OperationInfo *info = &operation_info[operation];
    unsigned kinds = 1U << a.kind | 1U << b.kind;
    if (kinds & ~info->takes)
        return fail_kind(node->place, info->spelling, info->takes, kinds & ~info->takes);
    const char *cause;
    if ((kinds | info->gives) & KIND_FLOAT || (operation == DO_POWER && b.integer < 0)) {
        cause = on_reals(operation, a, b, result);
    } else {
        result->kind = VALUE_INT;
        cause = on_integers(operation, a.integer, b.integer, &result->integer);
    }
    return cause ? fail_computing(node, cause, a, b) : SEGOPS_OK;
}

/* Nearly all of a launch's work is on integers, or compares symbols, and succeeds. */
int node_compute(const Node *node, const Value *a, const Value *b, Value *result) {
    const OperationInfo *info = &operation_info[node->operation];
    bool by_bits = a->kind == b->kind && info->takes & ~KIND_FLOAT & 1U << a->kind &&
                   info->gives != KIND_FLOAT && node->operation != DO_POWER;
    if (!by_bits || on_integers(node->operation, a->integer, b->integer, &result->integer))
        return compute_any(node, *a, *b, result);
    result->kind = VALUE_INT;
    return SEGOPS_OK;
}
