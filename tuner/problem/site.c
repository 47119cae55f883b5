#include "tuner/problem/site.h"

#include <string.h>

int64_t plan_argument_bytes(const Plan *plan) {
    int64_t bytes = 0;
    for (int i = 0; i < plan->op->call_arg_count; i++)
        bytes += plan->op->args[i].role == ARG_SCALAR ? 0 : plan->args[i].bytes;
    return bytes;
}

Traffic plan_traffic(const Plan *plan) {
    double bytes = (double)plan_argument_bytes(plan), written = 0;
    for (const PlannedArg *arg = plan->args; arg < plan->args + plan->op->call_arg_count; arg++) {
        bytes += arg->role == ARG_INOUT ? (double)arg->bytes : 0;
        written += role_is_output(arg->role) ? (double)arg->bytes : 0;
    }
    return (Traffic){bytes, bytes > 0 ? written / bytes : 0};
}

int site_bind(const Site *site, const Shape *shape, Plan *plan) {
    plan->env.gpu = site->gpu;
    TRY(shape_bind(site->op, shape->at, (size_t)site->op->call_axis_count, &plan->env));
    return plan_arguments(site->op, plan);
}

static int64_t adjust_size(const Axis *axis, int index, const Spot *spot, int64_t size) {
    int64_t steps = (index == spot->shrunk ? size / SHRINK : size) / axis->multiple_of;
    if (spot->odd >> index & 1 && steps > 1 && steps % 2 == 0)
        steps -= steps > 64 && !spot->longest_tail ? 3 : 1;
    return steps * axis->multiple_of;
}

static int place_keyed(const Op *op, const Spot *spot, Env *env) {
    for (int i = 0; i < op->axis_count; i++)
        env->axes[i] =
            op->axes[i].values ? op->axes[i].values[spot->points[i]] : value_int(spot->points[i]);
    env_changed(env);
    int64_t sizes[MAX_AXES];
    for (int i = 0; i < op->axis_count; i++) {
        sizes[i] = spot->points[i];
        if (op->axes[i].keyed && op->axes[i].at && spot->at_tuning_point)
            TRY(expr_int(op->axes[i].at, env, &sizes[i]));
    }
    for (int i = 0; i < op->axis_count; i++)
        if (op->axes[i].keyed && !op->axes[i].values)
            env->axes[i].integer = adjust_size(&op->axes[i], i, spot, sizes[i]);
    env_changed(env);
    return SEGOPS_OK;
}

int site_bind_spot(const Site *site, const Spot *spot, Plan *plan) {
    const Op *op = site->op;
    Env *env = &plan->env;
    env->gpu = site->gpu;
    TRY(place_keyed(op, spot, env));
    for (int i = 0; i < op->axis_count; i++) {
        const Axis *axis = &op->axes[i];
        int64_t size;
        if (axis->keyed || axis->values || axis->from)
            continue;
        TRY(expr_int(axis->at, env, &size));
        env->axes[i].integer = adjust_size(axis, i, spot, size);
    }
    TRY(shape_complete(op, env));
    return plan_arguments(op, plan);
}

Spot upper_corner(const Buckets *buckets, size_t index, bool at_tuning_point) {
    Spot spot = {.at_tuning_point = at_tuning_point, .shrunk = -1};
    int parts[MAX_AXES] = {0};
    buckets_parts(buckets, index, parts);
    for (int i = 0; i < buckets->op->axis_count; i++) {
        const Axis *axis = &buckets->op->axes[i];
        spot.points[i] = axis->keyed && !axis->values ? buckets->edges[i][parts[i]] : parts[i];
    }
    return spot;
}

static int place_site(const Buckets *buckets, const Gpu *gpu, size_t index, Site *site,
                      Plan *plan) {
    *site = (Site){
        .op = buckets->op, .gpu = gpu, .bucket = buckets_get(buckets, index), .index = index};
    Spot spot = upper_corner(buckets, index, true);
    int error = site_bind_spot(site, &spot, plan);
    if (error)
        return error == SEGOPS_ERR_ARGUMENT ? SEGOPS_ERR_NOT_FOUND : error;
    if (buckets_locate(buckets, &plan->env) != index)
        return FAIL(SEGOPS_ERR_NOT_FOUND, "its shape falls in another bucket");
    site->shape = shape_of(site->op, &plan->env);
    site->bytes = plan_argument_bytes(plan);
    return SEGOPS_OK;
}

int site_of_any_bucket(const Buckets *buckets, const Gpu *gpu, size_t index, Site *site) {
    Plan plan;
    return place_site(buckets, gpu, index, site, &plan);
}

int site_of_bucket(const Buckets *buckets, const Gpu *gpu, size_t index, Site *site) {
    const Op *op = buckets->op;
    Bucket bucket = buckets_get(buckets, index);
    for (int i = 0; i < op->axis_count; i++)
        if (op->axes[i].keyed && op->axes[i].values && !(op->axes[i].tuned >> bucket.low[i] & 1))
            return FAIL(SEGOPS_ERR_NOT_FOUND, "it borrows from another %s", op->axes[i].name);
    Plan plan;
    bool wanted;
    TRY(place_site(buckets, gpu, index, site, &plan));
    TRY(expr_holds(op->tune_if, &plan.env, &wanted));
    return wanted ? SEGOPS_OK : FAIL(SEGOPS_ERR_NOT_FOUND, "tune_if is false");
}

int site_of_shape(const Buckets *buckets, const Env *env, Site *site) {
    *site = (Site){.op = buckets->op,
                   .gpu = env->gpu,
                   .bucket = bucket_around(buckets->op, env),
                   .exact = true,
                   .index = buckets_locate(buckets, env),
                   .shape = shape_of(buckets->op, env)};
    Plan plan;
    TRY(site_bind(site, &site->shape, &plan));
    site->bytes = plan_argument_bytes(&plan);
    return SEGOPS_OK;
}

void site_print(const Site *site, Buffer *text) {
    Plan plan;
    if (!site->exact)
        bucket_print(site->op, &site->bucket, text);
    else if (!site_bind(site, &site->shape, &plan))
        shape_print(site->op, &plan.env, text);
}

bool data_reads_files(const Op *op, const DataSet *data) {
    bool reads = op->reference.kind == REFERENCE_FILES;
    for (int i = 0; i < op->call_arg_count; i++)
        reads |= data->fills[i].path != NULL;
    return reads;
}

bool site_data_shape(const Buckets *buckets, const Site *site, const DataSet *data,
                     const Shape *shape, Plan *plan, Shape *own) {
    const Op *op = site->op;
    bool applies, is_main = memcmp(shape, &site->shape, sizeof *shape) == 0;
    if ((!is_main && data_reads_files(op, data)) || site_bind(site, shape, plan) ||
        expr_holds(data->when, &plan->env, &applies) || !applies)
        return false;
    size_t index = buckets_locate(buckets, &plan->env);
    Env changed = plan->env;
    for (int i = 0; i < op->axis_count && !site->exact; i++) {
        const Expr *value = data->shape[i];
        if (value && (op->axes[i].values ? expr_eval(value, &plan->env, &changed.axes[i])
                                         : expr_int(value, &plan->env, &changed.axes[i].integer)))
            return false;
    }
    if (shape_complete(op, &changed) || buckets_locate(buckets, &changed) != index)
        return false;
    *own = shape_of(op, &changed);
    return !site_bind(site, own, plan);
}
