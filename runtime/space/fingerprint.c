/* What makes a stored winner stale. Caches hold these hashes, so the recipe must never change. */
#include "base/hash.h"
#include "runtime/space/reader.h"

static uint64_t hash_expr(uint64_t hash, const Expr *expr) {
    return hash_word(hash, expr ? expr->hash : 0);
}

static uint64_t hash_arg(uint64_t hash, const Arg *arg) {
    hash = hash_string(hash, arg->name);
    return arg->role == ARG_SCRATCH ? hash_expr(hash_expr(hash, arg->type), arg->count) : hash;
}

static uint64_t hash_kernel_name(uint64_t hash, const Step *step) {
    for (const NamePiece *piece = step->name; piece < step->name + step->name_pieces; piece++) {
        for (const char *at = piece->text; *at; at++)
            if (*at != ' ')
                hash = hash_word(hash, (unsigned char)*at);
        hash = hash_expr(hash, piece->value);
    }
    return hash;
}

static uint64_t hash_step(const Op *op, const Step *step) {
    uint64_t hash = hash_expr(0, step->when);
    if (step->kind == STEP_ZERO)
        return hash_arg(hash, &op->args[step->target]);
    hash = hash_kernel_name(hash, step);
    for (const KernelArg *arg = step->args; arg < step->args + step->arg_count; arg++)
        hash = arg->value ? hash_expr(hash, arg->value) : hash_arg(hash, &op->args[arg->arg]);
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
