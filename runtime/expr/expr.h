/* Expressions: a subset of Python's, parsed once and evaluated without allocation. */
#ifndef RUNTIME_EXPR_EXPR_H
#define RUNTIME_EXPR_EXPR_H

#include "base/buffer.h"
#include "runtime/cuda/gpu.h"

enum { MAX_AXES = 16, MAX_PARAMS = 64, MAX_LETS = 128 };

/* Truth is an integer. */
typedef enum { VALUE_INT, VALUE_FLOAT, VALUE_TYPE, VALUE_SYMBOL } ValueKind;

typedef struct {
    ValueKind kind;
    union {
        int64_t integer; /* also a segops_type */
        double real;
        const char *symbol; /* interned: equal symbols of one op have one address */
    };
} Value;

static inline Value value_int(int64_t integer) {
    return (Value){.kind = VALUE_INT, .integer = integer};
}
bool value_equal(Value a, Value b);
/* Appends the value as a space would write it, in any locale. */
void value_print(Value value, Buffer *text);

/* What is known only of one launch: the part of a list that it gets, and the blocks of its kernel
 * that fit on an SM. */
typedef struct {
    int64_t first, count, start, total, longest;
    int64_t occupancy;
} Batch;

/* The compiler's own settings, which any op can be tuned for. 0 leaves one alone. */
typedef enum {
    KNOB_MIN_BLOCKS,
    KNOB_MAX_REGISTERS,
    KNOB_REGISTER_USAGE,
    KNOB_SHARED_SPILLS,
    KNOB_COUNT
} CompilerKnob;

typedef struct {
    uint8_t at[KNOB_COUNT];
} Knobs;

/* What names stand for. After changing any of it, call env_changed(). */
typedef struct {
    const Gpu *gpu;
    Value axes[MAX_AXES];
    Value params[MAX_PARAMS];
    Knobs knobs;
    Batch batch;
    /* A `let` is evaluated on first use. It cannot name `batch`. */
    uint64_t lets_known[MAX_LETS / 64];
    Value lets[MAX_LETS];
} Env;

static inline void env_changed(Env *env) { env->lets_known[0] = env->lets_known[1] = 0; }

typedef struct {
    const char *file;
    int line, column; /* from 1 */
} Place;

/* return FAIL_AT(expr->place, "the grid is %d", grid); */
#define FAIL_AT(place, format, ...)                                                                \
    FAIL(SEGOPS_ERR_SPACE, "%s:%d:%d: " format, (place).file, (place).line, (place).column,        \
         __VA_ARGS__)

/* What an expression depends on, also through `let` names. */
typedef struct {
    uint64_t params; /* a bit for each */
    uint32_t axes;
    bool gpu, batch, occupancy;
} Uses;

static inline bool uses_anything(Uses uses) {
    return uses.params || uses.axes || uses.gpu || uses.batch || uses.occupancy;
}

typedef struct {
    const struct expr_node *root;
    const char *text;
    Place place;
    Uses uses;
    uint64_t hash; /* of its meaning: names and structure, with `let` names expanded */
} Expr;

/* These fail with SEGOPS_ERR_SPACE and "file:line:column: cause": overflow, division by zero or
 * the wrong kind of value. */
int expr_eval(const Expr *expr, Env *env, Value *value);
int expr_int(const Expr *expr, Env *env, int64_t *integer);
int expr_real(const Expr *expr, Env *env, double *real); /* takes an integer too */
int expr_type(const Expr *expr, Env *env, segops_type *type);
/* A NULL `expr` is true, as an absent `when` is. */
int expr_holds(const Expr *expr, Env *env, bool *holds);

#endif
