#include "runtime/serve/choose.h"

#include "runtime/serve/code.h"

#include <stdio.h>

typedef struct {
    segops_op *op;
    const Chooser *chooser;
    Plan *plan;
    /* The most telling reason so far, for when nothing is legal. */
    int error;
    char reason[ERROR_MESSAGE_BYTES];
} Attempts;

/* These are about the machine, and another configuration would not help. */
static bool is_fatal(int error) { return error == SEGOPS_ERR_CUDA || error == SEGOPS_ERR_MEMORY; }

static int attempt(Attempts *attempts, Choice *choice) {
    const Chooser *chooser = attempts->chooser;
    int error = plan_config(&choice->config, attempts->plan);
    if (!error && chooser->context)
        error = code_bind(attempts->op->handle, chooser->context, chooser->load, attempts->plan);
    if (!error || is_fatal(error))
        return error;
    bool is_about_fit = error == SEGOPS_ERR_ARGUMENT || error == SEGOPS_ERR_RESOURCES;
    if (!is_about_fit || attempts->error == SEGOPS_ERR_RESOURCES) {
        attempts->error = is_about_fit ? SEGOPS_ERR_RESOURCES : error;
        snprintf(attempts->reason, sizeof attempts->reason, "%s", segops_last_error());
    }
    if (chooser->passed_over)
        chooser->passed_over(choice, attempts->plan, chooser->user);
    return error;
}

static int fail_all(const Attempts *attempts) {
    const char *name = attempts->plan->op->name;
    if (attempts->error != SEGOPS_ERR_RESOURCES)
        return FAIL(attempts->error, "%s", attempts->reason);
    return FAIL(attempts->error, "%s: no configuration fits this call: %s", name,
                attempts->reason[0] ? attempts->reason : "the `when` of every default is false");
}

int choose(segops_op *op, const Chooser *chooser, const int64_t *shape, size_t axes, Choice *choice,
           Plan *plan) {
    plan->env.gpu = chooser->gpu;
    TRY(shape_bind(op->op, shape, axes, &plan->env));
    TRY(plan_arguments(op->op, plan));
    Table *table;
    Advice advice[MAX_ADVICE];
    int count;
    TRY(table_find(op, chooser->gpu, &table));
    TRY(table_advise(op, table, &plan->env, advice, &count));

    Attempts attempts;
    attempts.op = op;
    attempts.chooser = chooser;
    attempts.plan = plan;
    attempts.error = SEGOPS_ERR_RESOURCES;
    attempts.reason[0] = '\0';
    for (int i = 0; i < count + op->op->default_count; i++) {
        bool applies = true;
        if (i < count)
            *choice = (Choice){advice[i], advice[i].entry->config};
        else {
            const Preset *preset = &op->op->defaults[i - count];
            TRY(expr_holds(preset->when, &plan->env, &applies));
            *choice = (Choice){{NULL, SEGOPS_MATCH_DEFAULT}, preset->config};
        }
        if (!applies)
            continue;
        int error = attempt(&attempts, choice);
        if (!error || is_fatal(error))
            return error;
    }
    return fail_all(&attempts);
}

const char *match_name(segops_match match) {
    static const char *const names[] = {"shape", "bucket", "nearest", "other gpu", "default"};
    return names[match];
}

void choice_print(const Choice *choice, Plan *plan, Buffer *text) {
    const Entry *entry = choice->advice.entry;
    buffer_printf(text, "%s(", plan->op->name);
    shape_print(plan->op, &plan->env, text);
    buffer_printf(text, "): ");
    config_print(plan->op, &choice->config, &plan->env, text);
    buffer_printf(text, " [%s", match_name(choice->advice.match));
    if (entry && !entry->same_model)
        buffer_printf(text, " %s", entry->record->gpu);
    if (entry && !entry->record->exact && entry->record->bucket[0])
        buffer_printf(text, " %s", entry->record->bucket);
    if (entry)
        buffer_printf(text, "%s, from %s", entry->stale ? ", stale" : "", entry->layer->path);
    buffer_printf(text, "]");
}
