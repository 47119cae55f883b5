/* A refresh measures a stored winner again, beside the default, and searches nothing. */
#include "tuner/engine/tuning.h"

#include <string.h>

/* A winner has regressed when it is this much slower than its record says. */
static const double REGRESSION_FACTOR = 1.15, REGRESSION_SLACK_US = 3;
/* It keeps its place unless another is this much better. */
static const double INCUMBENT_MARGIN = 1.03;

/* A tie goes to the default in a search. In a refresh that would wear winners away by chance. */
static int prefer_incumbent(Tuning *tuning, Candidate *incumbent, Candidate **winner) {
    if (!incumbent || incumbent == *winner)
        return SEGOPS_OK;
    incumbent->is_settled = false;
    if (candidate_score(incumbent, &tuning->ranking) >
        INCUMBENT_MARGIN * candidate_score(*winner, &tuning->ranking))
        return SEGOPS_OK;
    TRY(trial_probe(tuning, incumbent));
    if (incumbent->verdict != VERDICT_OK)
        return trial_report(tuning, incumbent, false);
    *winner = incumbent;
    return SEGOPS_OK;
}

static void describe_slowdown(const Record *stored, const Record *record, Buffer *note) {
    /* Before format 3, a cold L2 had nothing to write back, so those times are shorter. */
    bool same_l2 = stored->launch[0] || strcmp(stored->l2, "cold") != 0;
    if (!same_l2 || strcmp(stored->timer, record->timer) != 0 ||
        strcmp(stored->tuned_at, record->tuned_at) != 0)
        return;
    if (stored->joules > 0 && record->joules > REGRESSION_FACTOR * stored->joules)
        buffer_printf(note, "it took %.3g mJ and now takes %.3g mJ", 1e3 * stored->joules,
                      1e3 * record->joules);
    else if (stored->time_us > 0 &&
             record->time_us > REGRESSION_FACTOR * stored->time_us + REGRESSION_SLACK_US)
        buffer_printf(note, "it took %.1f us and now takes %.1f us", stored->time_us,
                      record->time_us);
}

/* The record keeps its account of the search. */
int refresh_record(Tuning *tuning, Candidate *winner) {
    const Record *stored = tuning->prior->stored;
    Outcome *outcome = tuning->outcome;
    Candidate *incumbent = tuning_find_stored(tuning, stored);
    TRY(prefer_incumbent(tuning, incumbent, &winner));
    if (incumbent && incumbent->verdict == VERDICT_MACHINE)
        return FAIL(SEGOPS_ERR_MEMORY, "the stored winner could not run, and is left as it is: %s",
                    incumbent->reason);
    TRY(record_winner(tuning, winner));
    Buffer note = {0};
    if (!incumbent)
        buffer_printf(&note, "the stored winner is no longer legal");
    else if (incumbent->verdict != VERDICT_OK)
        buffer_printf(&note, "the stored winner is rejected (%s): %s",
                      verdict_name(incumbent->verdict), incumbent->reason);
    else if (incumbent != winner)
        buffer_printf(&note, "the stored winner now loses to %s", outcome->winner_text);
    else
        describe_slowdown(stored, &outcome->record, &note);
    outcome->record.trials = stored->trials;
    outcome->record.budget = stored->budget;
    outcome->record.budget_ms = stored->budget_ms;
    outcome->record.stopped = stored->stopped;
    outcome->record.untried = stored->untried;
    outcome->record.compiler_trials = stored->compiler_trials;
    if (stored->domain_id)
        outcome->record.domain_id = stored->domain_id;
    /* After a regression, the next run searches this bucket again. */
    outcome->record.search_id = note.length ? 0 : stored->search_id;
    outcome->note = outcome_take(outcome, &note);
    return SEGOPS_OK;
}
