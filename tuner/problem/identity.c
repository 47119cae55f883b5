#include "tuner/problem/identity.h"

#include "base/hash.h"
#include "runtime/plan/assumptions.h"

#include <sys/stat.h>

static uint64_t add_exprs(uint64_t hash, const Expr *const *exprs, size_t count) {
    for (size_t i = 0; i < count; i++)
        hash = hash_word(hash, exprs[i] ? exprs[i]->hash : 0);
    return hash;
}
#define ADD_EXPRS(hash, ...)                                                                       \
    add_exprs(hash, (const Expr *[]){__VA_ARGS__}, COUNT_OF(((const Expr *[]){__VA_ARGS__})))

static uint64_t add_file(uint64_t hash, const char *path) {
    struct stat status;
    if (!path || stat(path, &status) != 0)
        return hash;
    hash = hash_word(hash_word(hash, (uint64_t)status.st_size), (uint64_t)status.st_mtim.tv_sec);
    return hash_word(hash, (uint64_t)status.st_mtim.tv_nsec);
}

static uint64_t add_program(uint64_t hash, const Program *program) {
    if (program->step_count)
        hash = hash_word(hash, program->source->hash);
    for (int s = 0; s < program->step_count; s++) {
        const Step *step = &program->steps[s];
        hash = ADD_EXPRS(hash_word(hash, (uint64_t)step->target), step->when, step->shared,
                         step->batch);
        hash = add_exprs(add_exprs(hash, step->grid, 3), step->block, 3);
        for (int i = 0; i < step->name.count; i++)
            hash =
                ADD_EXPRS(hash_string(hash, step->name.pieces[i].text), step->name.pieces[i].value);
        hash = step->extras_hash ? hash_word(hash, step->extras_hash) : hash;
        for (int i = 0; i < step->passed_count; i++)
            hash = ADD_EXPRS(hash_word(hash, (uint64_t)step->args[i].arg), step->args[i].value);
    }
    return hash;
}

static uint64_t add_data_set(uint64_t hash, const Op *op, const DataSet *data) {
    hash = hash_word(hash_string(hash, data->name), data->timed + 2U * data->expect_nan);
    hash = add_exprs(ADD_EXPRS(hash, data->when), data->shape, (size_t)op->axis_count);
    for (const Fill *fill = data->fills; fill < data->fills + op->call_arg_count; fill++) {
        hash = hash_word(hash, fill->kind + 16U * fill->lengths + 256U * fill->jitter);
        hash = ADD_EXPRS(hash, fill->first, fill->second, fill->power, fill->run, fill->scale,
                         fill->special);
        hash = add_file(hash, fill->path);
    }
    return add_program(hash, &data->setup);
}

static uint64_t add_presets(uint64_t hash, const Op *op, const Preset *presets, int count) {
    for (int i = 0; i < count; i++) {
        hash = ADD_EXPRS(hash, presets[i].when);
        for (int p = 0; p < op->param_count; p++)
            hash = hash_string(hash, op->params[p].texts[presets[i].config.at[p]]);
    }
    return hash;
}

uint64_t identity_of_checks(const Site *site) {
    const Op *op = site->op;
    const Reference *reference = &op->reference;
    uint64_t hash = hash_bytes(reference->kind, site->shape.at,
                               (size_t)op->call_axis_count * sizeof site->shape.at[0]);
    for (int i = 0; i < op->checked_arg_count; i++) {
        const Arg *arg = &op->args[i];
        hash = arg->valid ? add_exprs(hash, arg->valid, (size_t)arg_rank(arg)) : hash;
        hash = ADD_EXPRS(hash_word(hash, arg->role), arg->type, arg->count, arg->when, arg->align,
                         arg->value);
        if (reference->kind == REFERENCE_FILES)
            hash = reference->expected[i].first ? ADD_EXPRS(hash, reference->expected[i].first)
                                                : add_file(hash, reference->expected[i].path);
    }
    for (int i = 0; i < op->data_count; i++)
        hash = add_data_set(hash, op, &op->data[i]);
    if (reference->kind == REFERENCE_STEPS)
        hash = add_program(hash, &reference->program);
    if (reference->kind == REFERENCE_DEFAULT)
        hash = add_presets(hash, op, op->defaults, op->default_count);
    hash = op->work ? ADD_EXPRS(hash, op->work) : hash;
    return op_hash_tolerances(add_program(hash, &reference->compare), op);
}

uint64_t identity_of_search(const Site *site) {
    const Op *op = site->op;
    uint64_t hash = identity_of_checks(site);
    for (const Param *param = op->params; param < op->params + op->param_count; param++) {
        hash = ADD_EXPRS(hash_string(hash, param->name), param->when);
        for (int i = 0; i < param->value_count; i++)
            hash = hash_string(hash, param->texts[i]);
    }
    hash = add_exprs(hash, op->constraints, (size_t)op->constraint_count);
    hash = add_presets(hash, op, op->defaults, op->default_count);
    return add_presets(hash, op, op->baselines, op->baseline_count);
}

uint64_t identity_of_domain(const Op *op) {
    Buffer text = {0};
    assumptions_print(op, &text);
    uint64_t hash = op->always_right;
    for (const Axis *axis = op->axes; axis < op->axes + op->axis_count; axis++) {
        hash = hash_word(hash_string(hash, axis->name), (uint64_t)axis->multiple_of);
        hash = hash_word(hash_word(hash, (uint64_t)axis->min), (uint64_t)axis->max);
        /* A value that is tuned has buckets of its own, and changes nothing for the others. */
        for (int i = 0; i < axis->value_count; i++)
            if (!axis->keyed || !(axis->tuned >> i & 1)) {
                buffer_printf(&text, " ");
                value_print(axis->values[i], &text);
            }
    }
    hash = hash_string(hash, buffer_text(&text));
    buffer_free(&text);
    return hash | 1;
}

uint64_t identity_of_op(const Op *op) {
    return hash_word(identity_of_search(&(Site){.op = op}), op->fingerprint);
}
