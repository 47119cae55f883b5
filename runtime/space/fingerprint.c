/* What makes a stored winner stale. Caches hold these hashes, so the recipe must never change. */
#include "base/hash.h"
#include "runtime/space/reader.h"

static uint64_t hash_expr(uint64_t hash, const Expr *expr) {
    return hash_word(hash, expr ? expr->hash : 0);
}

static uint64_t hash_arg(uint64_t hash, const Arg *arg) {
    hash = hash_string(hash, arg->name);
    return arg->role == ARG_SCRATCH || arg_varies(arg)
               ? hash_expr(hash_expr(hash, arg->type), arg->count)
               : hash;
}

static uint64_t hash_step(const Op *op, const Step *step) {
    uint64_t hash = hash_expr(0, step->when);
    if (step->kind == STEP_ZERO)
        return hash_arg(hash, &op->args[step->target]);
    hash = template_hash(hash, step->name);
    for (const KernelArg *arg = step->args; arg < step->args + step->passed_count; arg++)
        hash = arg->arg < 0 ? hash_expr(hash, arg->value) : hash_arg(hash, &op->args[arg->arg]);
    if (step->extras_hash)
        hash = hash_word(hash, step->extras_hash);
    for (int i = 0; i < 3; i++)
        hash =
            hash_expr(hash_expr(hash_expr(hash, step->grid[i]), step->block[i]), step->cluster[i]);
    return hash_expr(hash_expr(hash_expr(hash, step->shared), step->overlap), step->batch);
}

uint64_t op_fingerprint(const Op *op, uint64_t macros_hash) {
    uint64_t hash = hash_word(op->launch.source->hash, macros_hash);
    for (int i = 0; i < op->launch.step_count; i++)
        hash = hash_word(hash, hash_step(op, &op->launch.steps[i]));
    return hash;
}
