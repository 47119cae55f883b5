#include "tuner/engine/outcome.h"

#include "tuner/process/system.h"

const char *outcome_keep(Outcome *outcome, const char *text) {
    const char *kept = arena_string(&outcome->memory, text);
    outcome->lacks_memory |= !kept;
    return kept ? kept : "";
}

const char *outcome_take(Outcome *outcome, Buffer *text) {
    const char *kept = outcome_keep(outcome, buffer_text(text));
    outcome->lacks_memory |= text->failed;
    buffer_free(text);
    return kept;
}

void outcome_reject(Outcome *outcome, Verdict verdict, const char *params, const char *reason) {
    Rejection rejection = {verdict, outcome_keep(outcome, params), outcome_keep(outcome, reason)};
    if (PUSH(outcome->rejections, outcome->rejection_count, rejection))
        outcome->lacks_memory = true;
}

void outcome_free(Outcome *outcome) {
    arena_free(&outcome->memory);
    free(outcome->rejections);
}
