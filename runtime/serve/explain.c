#include "runtime/serve/explain.h"

#include "base/json.h"
#include "base/types.h"
#include "runtime/plan/unit.h"

#include <stdlib.h>

json_t *value_to_json(Value value) {
    switch (value.kind) {
    case VALUE_INT:
        return json_integer(value.integer);
    case VALUE_FLOAT:
        return json_real(value.real);
    case VALUE_TYPE:
        return json_string(type_info[value.integer].name);
    default:
        return json_string(value.symbol);
    }
}

json_t *params_to_json(const Op *op, Env *env) {
    json_t *params = json_object();
    for (int i = 0; i < op->param_count; i++) {
        bool exists = true;
        if (expr_holds(op->params[i].when, env, &exists) || exists)
            json_object_set_new(params, op->params[i].name, value_to_json(env->params[i]));
    }
    for (CompilerKnob knob = 0; knob < KNOB_COUNT; knob++)
        if (env->knobs.at[knob])
            json_object_set_new(params, knob_name(knob), json_integer(env->knobs.at[knob]));
    return params;
}

int json_to_text(json_t *document, char **text) {
    /* Not json_dumps(): the program may have given Jansson another allocator. */
    size_t flags = JSON_REAL_PRECISION(10), length = json_dumpb(document, NULL, 0, flags);
    *text = length ? calloc(length + 1, 1) : NULL;
    if (*text)
        json_dumpb(document, *text, length, flags);
    json_decref(document);
    return *text ? SEGOPS_OK : FAIL_MEMORY();
}

void segops_free(void *json) { free(json); }

static json_t *take_string(Buffer *text) {
    json_t *string = json_of_bytes(buffer_text(text));
    buffer_free(text);
    return string;
}

static void note_passed_over(const Choice *choice, Plan *plan, void *list) {
    json_t *reason = json_of_bytes(segops_last_error());
    const Entry *entry = choice->advice.entry;
    json_array_append_new(list,
                          json_pack("{ss,ss*,so,so}", "match", match_name(choice->advice.match),
                                    "bucket", entry ? entry->record->bucket : NULL, "params",
                                    params_to_json(plan->op, &plan->env), "reason", reason));
}

static json_t *triple(const unsigned sizes[3]) {
    return json_pack("[III]", (json_int_t)sizes[0], (json_int_t)sizes[1], (json_int_t)sizes[2]);
}

static json_t *step_to_json(Plan *plan, const PlannedStep *planned) {
    if (planned->step->kind == STEP_ZERO)
        return json_pack("{ss}", "zero", plan->op->args[planned->step->target].name);
    Buffer name = {0};
    unit_name(plan, planned->step, &name);
    if (planned->step->kind == STEP_CALL)
        return json_pack("{so}", "call", take_string(&name));
    const Geometry *geometry = &planned->geometry;
    return json_pack("{so,so,so,so,si,sI}", "kernel", take_string(&name), "grid",
                     triple(geometry->grid), "block", triple(geometry->block), "cluster",
                     triple(geometry->cluster), "shared_bytes", (int)geometry->shared_bytes,
                     "launches", (json_int_t)planned_launches(plan, planned));
}

static json_t *entry_to_json(const Entry *entry) {
    json_t *record;
    if (!entry || record_to_json(entry->record, &record))
        return json_null();
    json_object_set_new(record, "cache", json_of_bytes(entry->layer->path));
    return record;
}

static json_t *caches_to_json(const segops *handle) {
    json_t *caches = json_array();
    const Layer *layers = handle->current->layers;
    for (const Layer *layer = layers; layer < layers + handle->layer_count; layer++)
        json_array_append_new(
            caches, json_pack("{so,so}", "path", json_of_bytes(layer->path), "problem",
                              layer->problem[0] ? json_of_bytes(layer->problem) : json_null()));
    return caches;
}

static json_t *describe_choice(const segops_op *op, const Table *table, const Choice *choice,
                               Plan *plan, json_t *passed_over) {
    json_t *shape = json_object(), *steps = json_array();
    for (int i = 0; i < op->op->axis_count; i++)
        json_object_set_new(shape, op->op->axes[i].name, value_to_json(plan->env.axes[i]));
    for (int i = 0; i < plan->step_count; i++)
        json_array_append_new(steps, step_to_json(plan, &plan->steps[i]));
    Buffer bucket = {0}, summary = {0};
    Bucket bounds = buckets_get(&table->buckets, buckets_locate(&table->buckets, &plan->env));
    bucket_print(op->op, &bounds, &bucket);
    choice_print(choice, plan, &summary);
    json_t *unusable = table->unusable
                           ? json_pack("{sI,so}", "count", (json_int_t)table->unusable_count,
                                       "first_reason", json_of_bytes(table->unusable))
                           : json_null();
    const Entry *entry = choice->advice.entry;
    return json_pack("{ss,so,so,so,ss,sb,so,so,sI,so,sO,so,so,so}", "op", op->op->name, "gpu",
                     json_of_bytes(table->gpu.name), "shape", shape, "bucket", take_string(&bucket),
                     "match", match_name(choice->advice.match), "stale", choice->stale, "params",
                     params_to_json(op->op, &plan->env), "steps", steps, "scratch_bytes",
                     (json_int_t)plan->scratch_bytes, "record", entry_to_json(entry), "passed_over",
                     passed_over, "unusable_records", unusable, "caches",
                     caches_to_json(op->handle), "summary", take_string(&summary));
}

int explain_call(segops_op *op, const Gpu *gpu, const Context *context, const int64_t *shape,
                 size_t axes, json_t **explanation) {
    Table *table;
    TRY(table_find(op, gpu, &table));
    Plan plan;
    Choice choice;
    json_t *passed_over = json_array();
    Chooser chooser = {
        .gpu = gpu, .context = context, .passed_over = note_passed_over, .user = passed_over};
    int error = choose(op, &chooser, shape, axes, &choice, &plan);
    *explanation = error ? NULL : describe_choice(op, table, &choice, &plan, passed_over);
    json_decref(passed_over);
    return error || *explanation ? error : FAIL_MEMORY();
}

int segops_explain(segops_op *op, const int64_t *shape, size_t axes, char **json) {
    if (!op || !json)
        return FAIL(SEGOPS_ERR_ARGUMENT, "segops_explain: %s is a null pointer",
                    op ? "json" : "op");
    *json = NULL;
    Entered entered;
    TRY(context_enter(&entered));
    json_t *explanation;
    Snapshot *snapshot = snapshot_hold(op->handle);
    int error = explain_call(op, entered.context->gpu, entered.context, shape, axes, &explanation);
    snapshot_drop(snapshot);
    context_leave(&entered);
    return error ? error : json_to_text(explanation, json);
}
