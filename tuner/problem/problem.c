#include "tuner/problem/problem.h"

#include "tuner/problem/footprint.h"
#include "tuner/problem/identity.h"
#include "tuner/process/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool problem_case(Problem *problem, const Shape *shape, bool unaligned, int data_set, Case *input) {
    const Op *op = problem->site->op;
    *input = (Case){.identity = problem->identity,
                    .space = problem->space,
                    .op = problem->op,
                    .data_set = data_set,
                    .unaligned = unaligned};
    if (!site_data_shape(problem->buckets, problem->site, &op->data[data_set], shape,
                         &problem->plan, &input->shape))
        return false;
    return op->reference.kind != REFERENCE_DEFAULT ||
           plan_preset(op->defaults, op->default_count, &problem->plan, &input->reference);
}

void problem_print_case(Problem *problem, const Case *input, Buffer *text) {
    const Op *op = problem->site->op;
    buffer_printf(text, " [data set %s", op->data[input->data_set].name);
    if (op->call_axis_count && !site_bind(problem->site, &input->shape, &problem->plan)) {
        buffer_printf(text, " at ");
        shape_print(op, &problem->plan.env, text);
    }
    buffer_printf(text, "%s]", input->unaligned ? ", unaligned" : "");
}

int problem_plan(Problem *problem, const Shape *shape, const Config *config) {
    Config copy = *config;
    TRY(site_bind(problem->site, shape, &problem->plan));
    return plan_config(&copy, &problem->plan);
}

static bool meets_constraints(Problem *problem, Env *env, Config *config, int assigned) {
    const Op *op = problem->site->op;
    const Expr *broken = NULL;
    int error = config_bind(op, config, env);
    if (!error)
        error = config_find_broken(op, env, assigned, &broken);
    if (error && !problem->failure[0])
        snprintf(problem->failure, sizeof problem->failure, "%s", segops_last_error());
    return !error && !broken;
}

static bool is_legal(void *user, const Config *config, int assigned) {
    Problem *problem = user;
    if (problem->is_listed && !problem->is_listed(problem->evaluator_state, config, assigned))
        return false;
    size_t bytes = (size_t)assigned * sizeof config->at[0];
    Config bound = {0};
    memcpy(bound.at, config->at, bytes);
    if (!meets_constraints(problem, &problem->binding[0], &bound, assigned) ||
        memcmp(bound.at, config->at, bytes) != 0)
        return false;
    for (int i = 1; i < problem->binding_count && assigned == problem->site->op->param_count; i++) {
        bound = *config;
        if (!meets_constraints(problem, &problem->binding[i], &bound, assigned))
            return false;
    }
    return true;
}

static void settle(void *user, Config *config) {
    Problem *problem = user;
    config_bind(problem->site->op, config,
                &problem->binding[0]); /* is_legal() reports any failure */
}

bool problem_admits(Problem *problem, Config *config) {
    settle(problem, config);
    return is_legal(problem, config, problem->site->op->param_count);
}

bool problem_read_config(Problem *problem, const Setting *params, size_t count, Config *config) {
    return !config_from_settings(problem->site->op, params, count, config) &&
           problem_admits(problem, config);
}

void problem_print(Problem *problem, const Config *config, Buffer *text) {
    Config bound = *config;
    settle(problem, &bound);
    config_print(problem->site->op, &bound, &problem->binding[0], text);
}

/* Only shapes that some constraint can tell apart need their own check. */
static int add_binding(Problem *problem, const Shape *shape) {
    const Op *op = problem->site->op;
    TRY(site_bind(problem->site, shape, &problem->plan));
    uint32_t used = 0;
    for (int i = 0; i < op->constraint_count; i++)
        used |= op->constraints[i]->uses.axes;
    for (int i = 0; i < op->param_count; i++)
        used |= op->params[i].when ? op->params[i].when->uses.axes : 0;
    for (const Env *env = problem->binding; env < problem->binding + problem->binding_count;
         env++) {
        bool same = true;
        for (int i = 0; i < op->axis_count; i++)
            same &= !(used >> i & 1) || value_equal(env->axes[i], problem->plan.env.axes[i]);
        if (same)
            return SEGOPS_OK;
    }
    problem->binding[problem->binding_count++] = problem->plan.env;
    return SEGOPS_OK;
}

static int make_dimension(const Param *param, Dimension *dimension) {
    dimension->value_count = param->value_count;
    for (int i = 0; i < param->value_count; i++)
        if (param->values[i].kind != VALUE_INT && param->values[i].kind != VALUE_FLOAT)
            return SEGOPS_OK;
    double *numbers;
    TRY(ALLOCATE(numbers, param->value_count));
    for (int i = 0; i < param->value_count; i++) {
        Value value = param->values[i];
        numbers[i] = value.kind == VALUE_INT ? (double)value.integer : value.real;
    }
    dimension->numbers = numbers;
    return SEGOPS_OK;
}

int problem_open(const Buckets *buckets, const Site *site, int space, int op_index,
                 Problem *problem) {
    const Op *op = site->op;
    memset(problem, 0, offsetof(Problem, plan));
    problem->buckets = buckets;
    problem->site = site;
    problem->space = space;
    problem->op = op_index;
    problem->identity = identity_of_op(op);
    problem->trusts_default = op->reference.kind == REFERENCE_DEFAULT;
    for (int i = 0; i < op->param_count; i++)
        TRY(make_dimension(&op->params[i], &problem->dimensions[i]));
    problem->search_space = (SearchSpace){problem->dimensions,
                                          op->param_count,
                                          is_legal,
                                          settle,
                                          NULL,
                                          problem,
                                          op_is_function(op) ? NULL : footprint_find};
    TRY(add_binding(problem, &site->shape));
    Plan *plan = &problem->plan;
    problem->has_default =
        plan_preset(op->defaults, op->default_count, plan, &problem->default_config);
    problem->has_baseline =
        plan_preset(op->baselines, op->baseline_count, plan, &problem->baseline);
    for (int i = 0; i < op->data_count; i++) {
        Case *input = &problem->timed[problem->timed_count];
        if (op->data[i].timed && problem_case(problem, &site->shape, false, i, input)) {
            problem->timed_count++;
            TRY(add_binding(problem, &input->shape));
        }
    }
    site_probes(buckets, site, &problem->probes);
    for (int i = 0; i < problem->probes.count; i++)
        if (problem->probes.all[i].binding)
            TRY(add_binding(problem, &problem->probes.all[i].shape));
    return SEGOPS_OK;
}

int problem_check_timed(Problem *problem) {
    const Op *op = problem->site->op;
    if (problem->timed_count)
        return SEGOPS_OK;
    TRY(site_bind(problem->site, &problem->site->shape, &problem->plan));
    if (op->reference.kind == REFERENCE_DEFAULT &&
        !plan_preset(op->defaults, op->default_count, &problem->plan, &(Config){0}))
        return FAIL(SEGOPS_ERR_RESOURCES,
                    "no default is legal here, so nothing can be the reference: %s",
                    segops_last_error());
    return FAIL(SEGOPS_ERR_RESOURCES, "no timed data set applies to it");
}

void problem_close(Problem *problem) {
    map_free(&problem->kernels, free);
    for (int i = 0; i < problem->site->op->param_count; i++)
        free((void *)problem->dimensions[i].numbers);
}
