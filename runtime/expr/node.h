/* The tree that an expression becomes. Building it checks kinds and folds constants. */
#ifndef RUNTIME_EXPR_NODE_H
#define RUNTIME_EXPR_NODE_H

#include "runtime/expr/reading.h"

/* Both count through `let` names, except that a `let` is evaluated only once. */
enum { MAX_EXPR_DEPTH = 256, MAX_EXPR_OPERATIONS = 4096 };

/* A set of ValueKinds. */
enum {
    KIND_INT = 1 << VALUE_INT,
    KIND_FLOAT = 1 << VALUE_FLOAT,
    KIND_TYPE = 1 << VALUE_TYPE,
    KIND_SYMBOL = 1 << VALUE_SYMBOL,
    KIND_NUMBER = KIND_INT | KIND_FLOAT,
    KIND_ANY = KIND_NUMBER | KIND_TYPE | KIND_SYMBOL
};

/* "an integer", "a number" and so on. */
const char *kinds_phrase(unsigned kinds);

typedef enum {
    /* Leaves. */
    DO_CONSTANT,
    DO_AXIS,
    DO_PARAM,
    DO_GPU,
    DO_BATCH,
    /* These decide whether and how their operands are evaluated. */
    DO_LET,
    DO_WITH_PARAMS,
    DO_IF,
    DO_AND,
    DO_OR,
    /* Operators. */
    DO_NOT,
    DO_NEGATE,
    DO_INVERT,
    DO_ADD,
    DO_SUBTRACT,
    DO_MULTIPLY,
    DO_DIVIDE,
    DO_FLOOR_DIVIDE,
    DO_MODULO,
    DO_POWER,
    DO_SHIFT_LEFT,
    DO_SHIFT_RIGHT,
    DO_BIT_AND,
    DO_BIT_OR,
    DO_EQUAL,
    DO_NOT_EQUAL,
    DO_LESS,
    DO_LESS_EQUAL,
    DO_GREATER,
    DO_GREATER_EQUAL,
    /* Functions. */
    DO_MIN,
    DO_MAX,
    DO_ABS,
    DO_INT,
    DO_FLOAT,
    DO_CEIL_DIV,
    DO_ROUND_UP,
    DO_LOG2,
    DO_NEXT_POW2,
    DO_PREV_POW2,
    DO_GCD,
    DO_SIZEOF,
    DO_IS_FLOAT,
    DO_IS_SIGNED,
    DO_FLOOR,
    DO_CEIL,
    DO_ROUND,
    DO_SQRT,
    DO_LOG,
    DO_REAL_LOG2,
    DO_INDEX, /* the position of an index in a list of some length */
    OPERATION_COUNT,
    FIRST_FUNCTION = DO_MIN
} Operation;

typedef struct {
    const char *spelling; /* part of stored hashes */
    int arity;
    unsigned takes, gives; /* `gives` is 0 where it follows from the operands */
} OperationInfo;

extern const OperationInfo operation_info[OPERATION_COUNT];

typedef struct expr_node Node;
struct expr_node {
    uint8_t operation;
    uint8_t kinds; /* that it may give */
    uint16_t slot; /* of an axis, parameter or let; the offset of a field of Gpu or Batch */
    uint16_t depth, operations;
    union {
        Value constant;
        const Node *operands[3];
        struct {
            const Node *body;
            const Value *params;
        } with;
        struct {
            const char *name;
            const Value *values; /* none for a size */
            int value_count;
        } variable;
    };
    Place place;
    Uses uses;
    uint64_t hash;
};

const Node *node_constant(Reading *reading, Value value);
/* DO_AXIS, DO_PARAM, DO_GPU or DO_BATCH. It is an integer unless `values` says otherwise. */
const Node *node_variable(Reading *reading, Operation operation, int slot, const char *name,
                          const Value *values, int value_count);
const Node *node_let(Reading *reading, int slot, const Node *body);
/* `body` with these MAX_PARAMS values for the parameters. */
const Node *node_with_params(Reading *reading, const Node *body, const Value *params);
/* Operands beyond the operation's arity are NULL. */
const Node *node_apply(Reading *reading, Place place, Operation operation, const Node *a,
                       const Node *b, const Node *c);

/* `env` may be NULL where the node uses nothing. */
int node_eval(const Node *node, Env *env, Value *value);
/* Applies an operator or function to the values of its operands. */
int node_compute(const Node *node, const Value *a, const Value *b, Value *result);
/* Fails with "`subject` takes ..., not ...". */
int fail_kind(Place place, const char *subject, unsigned wanted, unsigned found);

#endif
