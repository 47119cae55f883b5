#include "runtime/plan/assumptions.h"

#include "base/hash.h"
#include "runtime/plan/coverage.h"

#include <string.h>

enum { DIGITS = 8 };

static uint64_t add_expr(uint64_t hash, const Expr *expr) {
    return hash_word(hash, expr ? expr->hash : 0);
}

static uint64_t hash_arg(const Arg *arg) {
    const Expr *const exprs[] = {arg->type,  arg->count, arg->when,   arg->align,
                                 arg->items, arg->total, arg->repeat, arg->equal};
    uint64_t hash = hash_string(arg->role + 16U * arg->optional, arg->name);
    for (size_t i = 0; i < COUNT_OF(exprs); i++)
        hash = add_expr(hash, exprs[i]);
    for (int i = 0; arg->valid && i < arg_rank(arg); i++)
        hash = add_expr(hash, arg->valid[i]);
    return hash_string(hash, arg->symbol ? arg->symbol : "");
}

static void print_hash(uint64_t hash, Buffer *text) {
    buffer_printf(text, "%s%0*x", text->length ? " " : "", DIGITS, (unsigned)hash);
}

void assumptions_print(const Op *op, Buffer *text) {
    for (const Arg *arg = op->args; arg < op->args + op->call_arg_count; arg++)
        print_hash(hash_arg(arg), text);
    for (int i = 0; i < op->requirement_count; i++)
        print_hash(op->requirements[i].that->hash, text);
    for (int i = 0; i < op->legal_count; i++)
        if (op->constraints[i]->uses.axes)
            print_hash(op->constraints[i]->hash, text);
    for (const Axis *axis = op->axes; axis < op->axes + op->axis_count; axis++)
        if (axis->from)
            print_hash(hash_word(add_expr(hash_string(0, axis->name), axis->from),
                                 (uint64_t)axis->multiple_of),
                       text);
    for (const Param *param = op->params; param < op->params + op->param_count; param++)
        if (param->when && param->when->uses.axes)
            print_hash(add_expr(hash_string(0, param->name), param->when), text);
}

bool record_is_current(const Record *record, const Op *op, const char *current) {
    if (record->fingerprint != op->fingerprint)
        return false;
    if (op->always_right)
        return true;
    for (const char *at = record->assumes; *at; at += strspn(at, " ")) {
        size_t length = strcspn(at, " ");
        if (!memmem(current, strlen(current), at, length))
            return false;
        at += length;
    }
    return strcmp(record->verified, VERIFIED_VOUCHED) != 0;
}

uint64_t op_hash_tolerances(uint64_t hash, const Op *op) {
    const Reference *reference = &op->reference;
    hash = add_expr(add_expr(hash, reference->tolerance.relative), reference->tolerance.absolute);
    for (int i = 0; reference->own_tolerances && i < op->checked_arg_count; i++)
        hash = add_expr(add_expr(hash, reference->own_tolerances[i].relative),
                        reference->own_tolerances[i].absolute);
    return hash;
}

static uint64_t add_steps(uint64_t hash, const Program *program) {
    for (int i = 0; i < program->step_count; i++) {
        Template name = program->steps[i].name;
        hash = hash_string(hash_word(hash, program->source->hash),
                           name.count ? name.pieces[0].text : "");
    }
    return hash;
}

uint64_t op_reference_id(const Op *op) {
    const Reference *reference = &op->reference;
    if (!op->data_count || reference->id)
        return reference->id;
    return add_steps(add_steps(op_hash_tolerances(reference->kind, op), &reference->program),
                     &reference->compare);
}
