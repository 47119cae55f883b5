/* What came of a bucket. Start from {0}. */
#ifndef TUNER_ENGINE_OUTCOME_H
#define TUNER_ENGINE_OUTCOME_H

#include "runtime/space/space.h"
#include "tuner/store/trial_log.h"

typedef struct {
    Verdict verdict;
    const char *params, *reason;
} Rejection;

typedef struct {
    Record record;     /* without an op where there is nothing to store */
    bool is_confirmed; /* the stored winner passed its checks again, so there was no search */
    bool withdraws;    /* the stored winner is wrong, and `record` takes it out of service */
    Config winner;
    const char *winner_text; /* NULL without a winner */
    const char *note;        /* why it has no winner; after a refresh, how it has regressed */
    Rejection *rejections;
    size_t rejection_count;
    Arena memory;
    bool lacks_memory; /* so some text above is missing */
} Outcome;

/* These two return a copy that lives as long as the outcome, or "" and set `lacks_memory`. */
const char *outcome_keep(Outcome *outcome, const char *text);
/* Also frees the buffer. */
const char *outcome_take(Outcome *outcome, Buffer *text);
void outcome_reject(Outcome *outcome, Verdict verdict, const char *params, const char *reason);
/* Never NULL. */
static inline const char *outcome_note(const Outcome *outcome) {
    return outcome->note ? outcome->note : "";
}
void outcome_free(Outcome *outcome);

#endif
