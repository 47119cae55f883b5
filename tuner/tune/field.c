#include "tuner/tune/field.h"

#include "tuner/process/system.h"
#include "tuner/tune/identity.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool field_case(Field *field, const Shape *shape, bool unaligned, int data_set, Case *input) {
    const Op *op = field->site->op;
    *input = (Case){.identity = field->identity,
                    .space = field->space,
                    .op = field->op,
                    .data_set = data_set,
                    .unaligned = unaligned};
    if (!site_data_shape(field->buckets, field->site, &op->data[data_set], shape, &field->plan,
                         &input->shape))
        return false;
    return op->reference.kind != REFERENCE_DEFAULT ||
           preset_first_legal(op->defaults, op->default_count, &field->plan, &input->standard);
}

int field_plan(Field *field, const Shape *shape, const Config *config) {
    Config copy = *config;
    TRY(site_bind(field->site, shape, &field->plan));
    return plan_config(&copy, &field->plan);
}

static bool meets_constraints(Field *field, Env *env, Config *config, int assigned) {
    const Op *op = field->site->op;
    const Expr *broken = NULL;
    int error = config_bind(op, config, env);
    if (!error)
        error = config_find_broken(op, env, assigned, &broken);
    if (error && !field->failure[0])
        snprintf(field->failure, sizeof field->failure, "%s", segops_last_error());
    return !error && !broken;
}

static bool is_legal(void *user, const Config *config, int assigned) {
    Field *field = user;
    size_t bytes = (size_t)assigned * sizeof config->at[0];
    Config bound = {0};
    memcpy(bound.at, config->at, bytes);
    if (!meets_constraints(field, &field->binding[0], &bound, assigned) ||
        memcmp(bound.at, config->at, bytes) != 0)
        return false;
    for (int i = 1; i < field->binding_count && assigned == field->site->op->param_count; i++) {
        bound = *config;
        if (!meets_constraints(field, &field->binding[i], &bound, assigned))
            return false;
    }
    return true;
}

static void settle(void *user, Config *config) {
    Field *field = user;
    config_bind(field->site->op, config, &field->binding[0]); /* is_legal() reports any failure */
}

bool field_admits(Field *field, Config *config) {
    settle(field, config);
    return is_legal(field, config, field->site->op->param_count);
}

void field_print(Field *field, const Config *config, Buffer *text) {
    Config bound = *config;
    settle(field, &bound);
    config_print(field->site->op, &bound, &field->binding[0], text);
}

/* Only shapes that some constraint can tell apart need their own check. */
static int add_binding(Field *field, const Shape *shape) {
    const Op *op = field->site->op;
    TRY(site_bind(field->site, shape, &field->plan));
    uint32_t used = 0;
    for (int i = 0; i < op->constraint_count; i++)
        used |= op->constraints[i]->uses.axes;
    for (int i = 0; i < op->param_count; i++)
        used |= op->params[i].when ? op->params[i].when->uses.axes : 0;
    for (const Env *env = field->binding; env < field->binding + field->binding_count; env++) {
        bool same = true;
        for (int i = 0; i < op->axis_count; i++)
            same &= !(used >> i & 1) || value_equal(env->axes[i], field->plan.env.axes[i]);
        if (same)
            return SEGOPS_OK;
    }
    field->binding[field->binding_count++] = field->plan.env;
    return SEGOPS_OK;
}

static Dimension dimension_of(const Param *param) {
    double *numbers = must_alloc((size_t)param->value_count, sizeof *numbers);
    for (int i = 0; i < param->value_count; i++) {
        Value value = param->values[i];
        if (value.kind != VALUE_INT && value.kind != VALUE_FLOAT) {
            free(numbers);
            return (Dimension){param->value_count, NULL};
        }
        numbers[i] = value.kind == VALUE_INT ? (double)value.integer : value.real;
    }
    return (Dimension){param->value_count, numbers};
}

int field_open(const Buckets *buckets, const Site *site, int space, int op_index, Field *field) {
    const Op *op = site->op;
    memset(field, 0, offsetof(Field, plan));
    field->buckets = buckets;
    field->site = site;
    field->space = space;
    field->op = op_index;
    field->identity = identity_of_op(op);
    for (int i = 0; i < op->param_count; i++)
        field->dimensions[i] = dimension_of(&op->params[i]);
    field->search_space =
        (SearchSpace){field->dimensions, op->param_count, is_legal, settle, NULL, field};
    TRY(add_binding(field, &site->shape));
    Plan *plan = &field->plan;
    field->has_standard =
        preset_first_legal(op->defaults, op->default_count, plan, &field->standard);
    field->has_baseline =
        preset_first_legal(op->baselines, op->baseline_count, plan, &field->baseline);
    for (int i = 0; i < op->data_count; i++) {
        Case *input = &field->timed[field->timed_count];
        if (op->data[i].timed && field_case(field, &site->shape, false, i, input)) {
            field->timed_count++;
            TRY(add_binding(field, &input->shape));
        }
    }
    site_probes(buckets, site, &field->probes);
    for (int i = 0; i < field->probes.count; i++)
        if (field->probes.all[i].binding)
            TRY(add_binding(field, &field->probes.all[i].shape));
    return SEGOPS_OK;
}

int field_check_timed(Field *field) {
    const Op *op = field->site->op;
    if (field->timed_count)
        return SEGOPS_OK;
    TRY(site_bind(field->site, &field->site->shape, &field->plan));
    if (op->reference.kind == REFERENCE_DEFAULT &&
        !preset_first_legal(op->defaults, op->default_count, &field->plan, &(Config){0}))
        return FAIL(SEGOPS_ERR_RESOURCES,
                    "no default is legal here, so nothing can be the reference: %s",
                    segops_last_error());
    return FAIL(SEGOPS_ERR_RESOURCES, "no timed data set applies to it");
}

void field_close(Field *field) {
    for (int i = 0; i < field->site->op->param_count; i++)
        free((void *)field->dimensions[i].numbers);
}
