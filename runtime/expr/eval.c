/* Walks an expression's tree. This is on the launch path. */
#include "runtime/expr/node.h"

#include <string.h>

/* Saves a call for the commonest nodes. */
static inline int evaluate(const Node *node, Env *env, Value *value) {
    if (node->operation == DO_CONSTANT)
        *value = node->constant;
    else if (node->operation == DO_AXIS)
        *value = env->axes[node->slot];
    else if (node->operation == DO_PARAM)
        *value = env->params[node->slot];
    else
        return node_eval(node, env, value);
    return SEGOPS_OK;
}

static inline int truth_of(Value value, const Place *place, bool *holds) {
    if (value.kind > VALUE_FLOAT)
        return FAIL_AT(*place, "%s is neither true nor false", kinds_phrase(1U << value.kind));
    *holds = value.kind == VALUE_INT ? value.integer != 0 : value.real != 0;
    return SEGOPS_OK;
}

static inline int evaluate_let(const Node *node, Env *env, Value *value) {
    uint64_t *known = &env->lets_known[node->slot / 64], bit = UINT64_C(1) << node->slot % 64;
    if (!(*known & bit)) {
        TRY(node_eval(node->operands[0], env, &env->lets[node->slot]));
        *known |= bit;
    }
    *value = env->lets[node->slot];
    return SEGOPS_OK;
}

/* Not inlined, to keep the copy out of every frame. */
static __attribute__((noinline)) int evaluate_with_params(const Node *node, const Env *env,
                                                          Value *value) {
    Env fixed = *env;
    memcpy(fixed.params, node->with.params, sizeof fixed.params);
    env_changed(&fixed);
    return node_eval(node->with.body, &fixed, value);
}

static int evaluate_branch(const Node *node, Env *env, Value *value) {
    bool holds;
    TRY(evaluate(node->operands[0], env, value));
    TRY(truth_of(*value, &node->place, &holds));
    if (node->operation == DO_IF)
        return evaluate(node->operands[holds ? 1 : 2], env, value);
    bool decided = holds == (node->operation == DO_OR);
    return decided ? SEGOPS_OK : evaluate(node->operands[1], env, value);
}

static int evaluate_operator(const Node *node, Env *env, Value *value) {
    Value a, b;
    TRY(evaluate(node->operands[0], env, &a));
    if (!node->operands[1])
        return node_compute(node, &a, &a, value);
    TRY(evaluate(node->operands[1], env, &b));
    return node_compute(node, &a, &b, value);
}

int node_eval(const Node *node, Env *env, Value *value) {
    switch (node->operation) {
    case DO_CONSTANT:
    case DO_AXIS:
    case DO_PARAM:
        return evaluate(node, env, value);
    case DO_GPU:
        if (!env->gpu)
            return FAIL(SEGOPS_ERR_SPACE, "%s needs a GPU model", node->variable.name);
        *value = value_int(*(const int *)((const char *)env->gpu + node->slot));
        return SEGOPS_OK;
    case DO_BATCH:
        *value = value_int(*(const int64_t *)((const char *)&env->batch + node->slot));
        return SEGOPS_OK;
    case DO_LET:
        return evaluate_let(node, env, value);
    case DO_WITH_PARAMS:
        return evaluate_with_params(node, env, value);
    case DO_IF:
    case DO_AND:
    case DO_OR:
        return evaluate_branch(node, env, value);
    default:
        return evaluate_operator(node, env, value);
    }
}

int expr_eval(const Expr *expr, Env *env, Value *value) { return evaluate(expr->root, env, value); }

static inline int evaluate_as(const Expr *expr, Env *env, unsigned kinds, Value *value) {
    TRY(evaluate(expr->root, env, value));
    if (!(kinds >> value->kind & 1))
        return FAIL_AT(expr->place, "'%s' gives %s where %s is needed", expr->text,
                       kinds_phrase(1U << value->kind), kinds_phrase(kinds));
    return SEGOPS_OK;
}

int expr_int(const Expr *expr, Env *env, int64_t *integer) {
    Value value;
    TRY(evaluate_as(expr, env, KIND_INT, &value));
    *integer = value.integer;
    return SEGOPS_OK;
}

int expr_real(const Expr *expr, Env *env, double *real) {
    Value value;
    TRY(evaluate_as(expr, env, KIND_NUMBER, &value));
    *real = value.kind == VALUE_INT ? (double)value.integer : value.real;
    return SEGOPS_OK;
}

int expr_type(const Expr *expr, Env *env, segops_type *type) {
    Value value;
    TRY(evaluate_as(expr, env, KIND_TYPE, &value));
    *type = (segops_type)value.integer;
    return SEGOPS_OK;
}

int expr_holds(const Expr *expr, Env *env, bool *holds) {
    *holds = true;
    if (!expr)
        return SEGOPS_OK;
    Value value;
    TRY(evaluate(expr->root, env, &value));
    return truth_of(value, &expr->place, holds);
}
