#include "runtime/expr/node.h"

#include "base/hash.h"
#include "base/types.h"

const OperationInfo operation_info[OPERATION_COUNT] = {
    [DO_IF] = {"if", 3, KIND_NUMBER, 0},
    [DO_AND] = {"and", 2, KIND_NUMBER, 0},
    [DO_OR] = {"or", 2, KIND_NUMBER, 0},
    [DO_NOT] = {"not", 1, KIND_NUMBER, KIND_INT},
    [DO_NEGATE] = {"-", 1, KIND_NUMBER, 0},
    [DO_INVERT] = {"~", 1, KIND_INT, KIND_INT},
    [DO_ADD] = {"+", 2, KIND_NUMBER, 0},
    [DO_SUBTRACT] = {"-", 2, KIND_NUMBER, 0},
    [DO_MULTIPLY] = {"*", 2, KIND_NUMBER, 0},
    [DO_DIVIDE] = {"/", 2, KIND_NUMBER, KIND_FLOAT},
    [DO_FLOOR_DIVIDE] = {"//", 2, KIND_NUMBER, 0},
    [DO_MODULO] = {"%", 2, KIND_NUMBER, 0},
    [DO_POWER] = {"**", 2, KIND_NUMBER, 0},
    [DO_SHIFT_LEFT] = {"<<", 2, KIND_INT, KIND_INT},
    [DO_SHIFT_RIGHT] = {">>", 2, KIND_INT, KIND_INT},
    [DO_BIT_AND] = {"&", 2, KIND_INT, KIND_INT},
    [DO_BIT_OR] = {"|", 2, KIND_INT, KIND_INT},
    [DO_EQUAL] = {"==", 2, KIND_ANY, KIND_INT},
    [DO_NOT_EQUAL] = {"!=", 2, KIND_ANY, KIND_INT},
    [DO_LESS] = {"<", 2, KIND_NUMBER, KIND_INT},
    [DO_LESS_EQUAL] = {"<=", 2, KIND_NUMBER, KIND_INT},
    [DO_GREATER] = {">", 2, KIND_NUMBER, KIND_INT},
    [DO_GREATER_EQUAL] = {">=", 2, KIND_NUMBER, KIND_INT},
    [DO_MIN] = {"min", 2, KIND_NUMBER, 0},
    [DO_MAX] = {"max", 2, KIND_NUMBER, 0},
    [DO_ABS] = {"abs", 1, KIND_NUMBER, 0},
    [DO_INT] = {"int", 1, KIND_NUMBER, KIND_INT},
    [DO_FLOAT] = {"float", 1, KIND_NUMBER, KIND_FLOAT},
    [DO_CEIL_DIV] = {"ceil_div", 2, KIND_INT, KIND_INT},
    [DO_ROUND_UP] = {"round_up", 2, KIND_INT, KIND_INT},
    [DO_LOG2] = {"log2", 1, KIND_INT, KIND_INT},
    [DO_NEXT_POW2] = {"next_pow2", 1, KIND_INT, KIND_INT},
    [DO_PREV_POW2] = {"prev_pow2", 1, KIND_INT, KIND_INT},
    [DO_GCD] = {"gcd", 2, KIND_INT, KIND_INT},
    [DO_SIZEOF] = {"sizeof", 1, KIND_TYPE, KIND_INT},
    [DO_IS_FLOAT] = {"is_float", 1, KIND_TYPE, KIND_INT},
    [DO_IS_SIGNED] = {"is_signed", 1, KIND_TYPE, KIND_INT},
    [DO_FLOOR] = {"floor", 1, KIND_NUMBER, KIND_INT},
    [DO_CEIL] = {"ceil", 1, KIND_NUMBER, KIND_INT},
    [DO_ROUND] = {"round", 1, KIND_NUMBER, KIND_INT},
    [DO_SQRT] = {"sqrt", 1, KIND_NUMBER, KIND_FLOAT},
    [DO_LOG] = {"log", 1, KIND_NUMBER, KIND_FLOAT},
    [DO_REAL_LOG2] = {"math.log2", 1, KIND_NUMBER, KIND_FLOAT},
    [DO_INDEX] = {"[]", 2, KIND_INT, KIND_INT},
};

static uint64_t hash_value(Value value) {
    switch (value.kind) {
    case VALUE_TYPE:
        return hash_string(VALUE_TYPE, type_info[value.integer].name);
    case VALUE_SYMBOL:
        return hash_string(VALUE_SYMBOL, value.symbol);
    default:
        return hash_word(value.kind, (uint64_t)value.integer);
    }
}

static Node *node_copy(Reading *reading, const Node *original) {
    Node *node = NEW(reading, Node);
    *node = *original;
    return node;
}

const Node *node_constant(Reading *reading, Value value) {
    return node_copy(reading, &(Node){.operation = DO_CONSTANT,
                                      .kinds = (uint8_t)(1U << value.kind),
                                      .constant = value,
                                      .hash = hash_value(value)});
}

const Node *node_variable(Reading *reading, Operation operation, int slot, const char *name,
                          const Value *values, int value_count) {
    Uses uses = {.params = operation == DO_PARAM ? UINT64_C(1) << slot : 0,
                 .axes = operation == DO_AXIS ? 1U << slot : 0,
                 .gpu = operation == DO_GPU,
                 .batch = operation == DO_BATCH && slot != offsetof(Batch, occupancy),
                 .occupancy = operation == DO_BATCH && slot == offsetof(Batch, occupancy)};
    return node_copy(reading, &(Node){.operation = (uint8_t)operation,
                                      .kinds = values ? (uint8_t)(1U << values[0].kind) : KIND_INT,
                                      .slot = (uint16_t)slot,
                                      .variable = {name, values, value_count},
                                      .uses = uses,
                                      .hash = hash_string(0, name)});
}

const Node *node_let(Reading *reading, int slot, const Node *body) {
    if (body->operation <= DO_LET)
        return body;
    Node *node = node_copy(reading, body);
    node->operation = DO_LET;
    node->slot = (uint16_t)slot;
    node->operands[0] = body;
    node->depth++;
    node->operations = 1;
    return node;
}

const Node *node_with_params(Reading *reading, const Node *body, const Value *params) {
    Node *node = node_copy(reading, body);
    node->operation = DO_WITH_PARAMS;
    node->with.body = body;
    node->with.params = params;
    node->uses.params = 0;
    for (int i = 0; i < MAX_PARAMS; i++)
        if (body->uses.params >> i & 1)
            node->hash = hash_word(node->hash, hash_value(params[i]));
    return node;
}

static unsigned comparable_kinds(const Node *node) {
    return node->kinds & KIND_NUMBER ? node->kinds | KIND_NUMBER : node->kinds;
}

static void check_kinds(Reading *reading, const Node *node) {
    const OperationInfo *info = &operation_info[node->operation];
    const Node *const *operands = node->operands;
    for (int i = 0; i < (node->operation == DO_IF ? 1 : info->arity); i++)
        if (!(operands[i]->kinds & info->takes))
            reading_escape(reading,
                           fail_kind(node->place, info->spelling, info->takes, operands[i]->kinds));
    bool equality = node->operation == DO_EQUAL || node->operation == DO_NOT_EQUAL;
    if (equality && !(comparable_kinds(operands[0]) & operands[1]->kinds))
        reading_fail(reading, node->place, "this compares %s with %s, which are never equal",
                     kinds_phrase(operands[0]->kinds), kinds_phrase(operands[1]->kinds));
}

static unsigned result_kinds(Operation operation, const Node *a, const Node *b, const Node *c) {
    if (operation_info[operation].gives)
        return operation_info[operation].gives;
    if (operation == DO_IF)
        return b->kinds | c->kinds;
    if (!b)
        return a->kinds & KIND_NUMBER;
    if (operation == DO_AND || operation == DO_OR)
        return (a->kinds & KIND_NUMBER) | b->kinds;
    if (operation == DO_MIN || operation == DO_MAX)
        return (a->kinds | b->kinds) & KIND_NUMBER;
    unsigned kinds = (a->kinds & b->kinds & KIND_INT) | ((a->kinds | b->kinds) & KIND_FLOAT);
    return operation == DO_POWER ? kinds | KIND_FLOAT : kinds;
}

static void add_operand(Node *node, const Node *operand) {
    node->uses.params |= operand->uses.params;
    node->uses.axes |= operand->uses.axes;
    node->uses.gpu |= operand->uses.gpu;
    node->uses.batch |= operand->uses.batch;
    node->uses.occupancy |= operand->uses.occupancy;
    node->hash = hash_word(node->hash, operand->hash);
    node->operations += operand->operations;
    if (operand->depth >= node->depth)
        node->depth = operand->depth + 1;
}

/* Returns what the node always equals, or NULL. A constant that fails stays as it is: it may be in
 * a branch that is never taken. */
static const Node *fold(Reading *reading, const Node *node) {
    const Node *const *operands = node->operands;
    if (operands[0]->operation != DO_CONSTANT)
        return NULL;
    if (node->operation <= DO_OR) {
        bool holds = !value_equal(operands[0]->constant, value_int(0));
        if (node->operation == DO_IF)
            return operands[holds ? 1 : 2];
        return operands[holds == (node->operation == DO_AND)];
    }
    Value value;
    if ((operands[1] && operands[1]->operation != DO_CONSTANT) || node_eval(node, NULL, &value))
        return NULL;
    return node_constant(reading, value);
}

const Node *node_apply(Reading *reading, Place place, Operation operation, const Node *a,
                       const Node *b, const Node *c) {
    Node node = {.operation = (uint8_t)operation,
                 .kinds = (uint8_t)result_kinds(operation, a, b, c),
                 .operations = 1,
                 .operands = {a, b, c},
                 .place = place,
                 .hash = hash_string(0, operation_info[operation].spelling)};
    check_kinds(reading, &node);
    for (int i = 0; i < operation_info[operation].arity; i++)
        add_operand(&node, node.operands[i]);
    if (node.depth > MAX_EXPR_DEPTH || node.operations > MAX_EXPR_OPERATIONS)
        reading_fail(
            reading, place,
            "the expression is over the limit of %d operations, or %d on top of each other",
            MAX_EXPR_OPERATIONS, MAX_EXPR_DEPTH);
    const Node *folded = fold(reading, &node);
    return folded ? folded : node_copy(reading, &node);
}
