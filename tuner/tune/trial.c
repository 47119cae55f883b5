/* One candidate's launches: screened on a small input, then verified and timed on each data set. */
#include "tuner/tune/cases.h"
#include "tuner/tune/request.h"

#include <math.h>
#include <stdlib.h>

enum { TRIAL_SAMPLES = 3, SHORT_TRIAL_SAMPLES = 5, SHORT_US = 30 };
/* One sample of a launch this long is exact enough. */
static const double LONG_US = 2000;
/* A first launch may be this much slower than later ones. */
static const double FIRST_LAUNCH_FACTOR = 1.25, FIRST_LAUNCH_US = 6;

static double give_up_us(double loss_us) { return loss_us * FIRST_LAUNCH_FACTOR + FIRST_LAUNCH_US; }

/* Verifies, and with `samples` also times. A failure rejects the candidate, except that where it is
 * not `binding`, one that the runtime would pass over only leaves `measure` without samples. */
static int run_case(Contest *contest, Candidate *candidate, Request request, bool binding,
                    Measure *measure) {
    request.rivals[request.rival_count++] = candidate->config;
    request.verify = true;
    Reply reply;
    *measure = (Measure){0};
    TRY(trial_request(contest, &request, 0, &reply));
    bool passed_over =
        reply.verdict == VERDICT_CONSTRAINT || reply.verdict == VERDICT_OUT_OF_RESOURCES;
    if (reply.verdict != VERDICT_OK && (binding || !passed_over))
        candidate_reject(candidate, reply.verdict);
    if (reply.verdict != VERDICT_OK)
        return SEGOPS_OK;
    candidate->error = fmax(candidate->error, reply.largest_error);
    for (int i = 0; i < MAX_ARGS; i++)
        candidate->met_wide_check |= check_is_too_wide(reply.checks[i].kind);
    if (request.samples == 0)
        return SEGOPS_OK;
    Samples *taken = &reply.samples[0];
    *measure = (Measure){.samples = 1, .host_us = taken->host_us, .joules = taken->joules};
    if (taken->sample_count) { /* a plan with no steps has none */
        measure->samples = taken->sample_count;
        measure->gpu_us = median_of(taken->gpu_us, taken->sample_count, &measure->noise);
    }
    return SEGOPS_OK;
}

/* The timed cases, those that have dropped most candidates first. */
static void order_cases(const Contest *contest, int *order) {
    for (int i = 0; i < contest->field.timed_count; i++) {
        int at = i;
        for (; at > 0 && contest->losses[order[at - 1]] < contest->losses[i]; at--)
            order[at] = order[at - 1];
        order[at] = i;
    }
}

/* Only what has lost already on the small input is dropped: there, a candidate with a high fixed
 * cost, or one that is bound by latency, can be far behind and still win on the full one. */
static void judge_screen(Contest *contest, Candidate *candidate, int set, const Measure *small,
                         bool may_drop) {
    double us = measure_us(small), *best = &contest->best_screen_us[set];
    double full_us = contest->bests.best[set];
    if (*best == 0 || us < *best)
        *best = us;
    if (!may_drop || us <= give_up_us(clear_loss_us(full_us, contest->leader_score)))
        return;
    error_set("%.1f us on a small input, where the best takes %.1f us on the full one", us,
              full_us);
    candidate_reject(candidate, VERDICT_SCREENED);
    candidate->measures[set] = (Measure){.samples = 1, .gpu_us = us * fmax(full_us / *best, 1)};
    contest->losses[set]++;
}

static int run_odd_probe(Contest *contest, Candidate *candidate, const int *order, bool in_full) {
    Field *field = &contest->field;
    if (field->probes.odd < 0)
        return SEGOPS_OK;
    const Probe *probe = &field->probes.all[field->probes.odd];
    bool screens = field->probes.screens && !contest->venue->settings->method.energy;
    bool is_first = true;
    for (int i = 0; i < field->timed_count && candidate->verdict == VERDICT_OK; i++) {
        Request request = {.samples = screens, .vary_margins = is_first};
        Measure small;
        if (!field_case(field, &probe->shape, true, field->timed[order[i]].data_set,
                        &request.input))
            continue;
        is_first = false;
        TRY(run_case(contest, candidate, request, false, &small));
        if (small.samples)
            judge_screen(contest, candidate, order[i], &small, !in_full);
        if (!screens || in_full)
            break;
    }
    return SEGOPS_OK;
}

/* A clear loser still runs on the data sets where the leader may be far from what is possible. */
static int run_timed(Contest *contest, Candidate *candidate, const int *order, bool may_drop) {
    const Bests *bests = &contest->bests;
    bool lost = false;
    for (int i = 0; i < contest->field.timed_count && candidate->verdict == VERDICT_OK; i++) {
        int set = order[i];
        double best = bests->best[set];
        double loss_us = lost       ? comeback_us(candidate, bests, set, contest->leader_score)
                         : may_drop ? clear_loss_us(best, contest->leader_score)
                                    : INFINITY;
        if (loss_us == 0)
            continue;
        Request request = {.input = contest->field.timed[set],
                           .samples = best < SHORT_US ? SHORT_TRIAL_SAMPLES : TRIAL_SAMPLES,
                           .give_up_us = fmin(give_up_us(loss_us), LONG_US)};
        TRY(run_case(contest, candidate, request, true, &candidate->measures[set]));
        if (!lost && measure_cost(&candidate->measures[set]) > loss_us) {
            contest->losses[set]++;
            lost = true;
        }
    }
    return SEGOPS_OK;
}

int trial_run(Contest *contest, Candidate *candidate, bool in_full) {
    Field *field = &contest->field;
    Verdict verdict;
    int error = fitting_judge(contest->venue->pool, field, &candidate->config, &verdict,
                              &candidate->compile_ms);
    if (error && (verdict = verdict_of_error(error)) == VERDICT_OK)
        return error;
    candidate->verdict = VERDICT_OK;
    if (verdict != VERDICT_OK)
        candidate_reject(candidate, verdict);
    int order[MAX_DATA_SETS] = {0};
    order_cases(contest, order);
    TRY(run_odd_probe(contest, candidate, order, in_full));
    return run_timed(contest, candidate, order,
                     !in_full && !contest->venue->settings->method.energy);
}

int trial_probe(Contest *contest, Candidate *candidate) {
    Field *field = &contest->field;
    const Probes *probes = &field->probes;
    for (int i = 0; i < probes->count; i++)
        if (!field_plan(field, &probes->all[i].shape, &candidate->config))
            TRY(fitting_submit(contest->venue->pool, &field->plan, NULL));
    Cases cases = cases_list(field);
    int error = SEGOPS_OK;
    for (int i = 0; i < cases.count && !error && candidate->verdict == VERDICT_OK; i++) {
        const CheckedCase *next = &cases.all[i];
        Request request = {.input = next->input, .vary_margins = next->is_first};
        Measure unused;
        error = run_case(contest, candidate, request, next->binding, &unused);
    }
    free(cases.all);
    return error;
}
