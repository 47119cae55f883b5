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
    const Config *last_resort; /* the first legal default that `try_if` ruled out */
    const char *unverified;    /* why the best record that was not verified is so */
} Attempts;

/* These are about the machine, and another configuration would not help. */
static bool is_fatal(int error) {
    return error == SEGOPS_ERR_CUDA || error == SEGOPS_ERR_MEMORY || error == SEGOPS_ERR_IO;
}

/* NULL if the record may serve this call. */
static const char *why_unverified(const Op *op, const Entry *entry, const Env *env) {
    if (entry->stale)
        return "is stale, as the kernel or its space has changed: run segtune --refresh";
    if (entry->withdrawn)
        return "was withdrawn, as it gave a wrong result";
    if (op->always_right || coverage_holds(op, &entry->coverage, env))
        return NULL;
    return entry->same_model ? "was not verified at this shape: tune a bucket or workload with it"
                             : "was verified on another GPU only";
}

static bool is_verified(Attempts *attempts, Choice *choice) {
    const Chooser *chooser = attempts->chooser;
    Plan *plan = attempts->plan;
    const char *why = why_unverified(plan->op, choice->advice.entry, &plan->env);
    if (why && !attempts->unverified)
        attempts->unverified = why;
    if (why && chooser->passed_over && !config_bind(plan->op, &choice->config, &plan->env)) {
        error_set("it %s", why);
        chooser->passed_over(choice, plan, chooser->user);
    }
    return !why;
}

/* The tuner may have found the default wrong in the nearest bucket. */
static int check_default(const Entry *nearest, const Config *config, const Op *op) {
    if (!nearest || nearest->stale || nearest->record->wrong_default != config_id(op, config))
        return SEGOPS_OK;
    return FAIL(SEGOPS_ERR_ARGUMENT,
                "the default gave a wrong result in tuning, so `defaults` needs one that is right");
}

/* A `guess` was not tuned for this call, so it must also be worth trying. */
static int attempt(Attempts *attempts, const Entry *nearest, const Config *guess, Choice *choice) {
    const Chooser *chooser = attempts->chooser;
    int error = plan_config(&choice->config, attempts->plan);
    if (!error && !choice->advice.entry)
        error = check_default(nearest, &choice->config, attempts->plan->op);
    if (!error && guess) {
        error = config_check_worth_trying(attempts->plan->op, &attempts->plan->env);
        if (error && !choice->advice.entry && !attempts->last_resort)
            attempts->last_resort = guess;
    }
    if (!error && chooser->context)
        error = code_bind(attempts->op->handle, chooser->context, chooser->load, attempts->plan);
    if (!error && chooser->check)
        error = chooser->check(attempts->plan, chooser->user);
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
    return FAIL(attempts->error, "%s: no configuration fits this call: %s%s%s", name,
                attempts->reason[0] ? attempts->reason : "the `when` of every default is false",
                attempts->unverified ? "; the stored winner " : "",
                attempts->unverified ? attempts->unverified : "");
}

/* A partial table settles only a call that gets the winner of its own shape or bucket. */
static int choose_from(segops_op *op, const Chooser *chooser, Table *table, Choice *choice,
                       Plan *plan) {
    Advice advice[MAX_ADVICE];
    int count;
    TRY(table_advise(op, table, &plan->env, advice, &count));

    Attempts attempts;
    attempts.op = op;
    attempts.chooser = chooser;
    attempts.plan = plan;
    attempts.error = SEGOPS_ERR_RESOURCES;
    attempts.reason[0] = '\0';
    attempts.unverified = NULL;
    attempts.last_resort = NULL;
    const Entry *nearest = count ? advice[0].entry : NULL;
    bool stale = false;
    for (int i = 0; i < count + op->op->default_count; i++) {
        bool applies = true;
        const Config *guess;
        if (table->is_partial && (i == count || advice[i].match > SEGOPS_MATCH_BUCKET))
            return SEGOPS_ERR_NOT_FOUND;
        if (i < count) {
            guess = advice[i].match > SEGOPS_MATCH_BUCKET ? &advice[i].entry->config : NULL;
            *choice = (Choice){advice[i], advice[i].entry->config, stale};
            applies = is_verified(&attempts, choice);
            stale |= advice[i].entry->stale;
        } else {
            const Preset *preset = &op->op->defaults[i - count];
            guess = &preset->config;
            TRY(expr_holds(preset->when, &plan->env, &applies));
            *choice = (Choice){{NULL, SEGOPS_MATCH_DEFAULT}, preset->config, stale};
        }
        if (!applies)
            continue;
        int error = attempt(&attempts, nearest, guess, choice);
        if (!error || is_fatal(error))
            return error;
    }
    if (!attempts.last_resort)
        return fail_all(&attempts);
    *choice = (Choice){{NULL, SEGOPS_MATCH_DEFAULT}, *attempts.last_resort, stale};
    int error = attempt(&attempts, nearest, NULL, choice);
    return !error || is_fatal(error) ? error : fail_all(&attempts);
}

int choose(segops_op *op, const Chooser *chooser, const int64_t *shape, size_t axes, Choice *choice,
           Plan *plan) {
    plan->env.gpu = chooser->gpu;
    TRY(shape_bind(op->op, shape, axes, &plan->env));
    TRY(plan_arguments(op->op, plan));
    Table *table;
    TRY(chooser->passed_over ? table_find(op, chooser->gpu, &table)
                             : table_find_for(op, &plan->env, &table));
    int error = choose_from(op, chooser, table, choice, plan);
    if (!table->is_partial || !error || is_fatal(error))
        return error;
    TRY(table_find(op, chooser->gpu, &table));
    return choose_from(op, chooser, table, choice, plan);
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
        buffer_printf(text, ", from %s", entry->layer->path);
    buffer_printf(text, "%s]", choice->stale ? "; its own winner is stale" : "");
}
