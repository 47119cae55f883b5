/* One candidate's launches: screened on a small input, then verified and timed on each data set. */
#include "tuner/engine/tuning.h"

#include "tuner/problem/cases.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { TRIAL_SAMPLES = 3, SHORT_TRIAL_SAMPLES = 5, SHORT_US = 30 };
/* One sample of a launch this long is exact enough. */
static const double LONG_US = 2000;
/* A first launch may be this much slower than later ones. */
static const double FIRST_LAUNCH_FACTOR = 1.25, FIRST_LAUNCH_US = 6;

static double give_up_us(double loss_us) { return loss_us * FIRST_LAUNCH_FACTOR + FIRST_LAUNCH_US; }

static double leader_us(const Tuning *tuning, int set) {
    const Candidate *leader = tuning->ranking.leader;
    return leader ? measure_us(&leader->measures[set]) : INFINITY;
}

/* Verifies, and with `samples` also times. A failure rejects the candidate, except that where it is
 * not `binding`, one that the runtime would pass over only leaves `measure` without samples. */
static int run_case(Tuning *tuning, Candidate *candidate, Request request, bool binding,
                    Measure *measure) {
    request.configs[request.config_count++] = candidate->config;
    request.verify = true;
    Reply reply;
    *measure = (Measure){0};
    TRY(tuning_measure(tuning, &request, &reply));
    bool passed_over = !reply.was_launched && (reply.verdict == VERDICT_CONSTRAINT ||
                                               reply.verdict == VERDICT_OUT_OF_RESOURCES);
    if (reply.verdict != VERDICT_OK && (binding || !passed_over))
        tuning_reject(tuning, candidate, reply.verdict, reply.reason);
    if (reply.verdict != VERDICT_OK || reply.declined)
        return SEGOPS_OK;
    candidate->error = fmax(candidate->error, reply.largest_error);
    for (int i = 0; i < MAX_ARGS; i++)
        candidate->met_wide_check |= check_is_too_wide(reply.checks[i].kind);
    if (request.samples == 0)
        return SEGOPS_OK;
    if (reply.resources.threads && binding)
        candidate->resources = reply.resources;
    Samples *taken = &reply.samples[0];
    *measure = (Measure){.samples = 1,
                         .host_us = taken->host_us,
                         .joules = taken->joules,
                         .in_graph = tuning->options->method.in_graph};
    if (taken->sample_count) { /* a plan with no steps has none */
        measure->samples = taken->sample_count;
        measure->gpu_us = median_of(taken->gpu_us, taken->sample_count, &measure->noise);
    }
    return SEGOPS_OK;
}

/* The timed cases, those that have dropped most candidates first. */
static void order_cases(const Tuning *tuning, int *order) {
    for (int i = 0; i < tuning->problem->timed_count; i++) {
        int at = i;
        for (; at > 0 && tuning->losses[order[at - 1]] < tuning->losses[i]; at--)
            order[at] = order[at - 1];
        order[at] = i;
    }
}

/* Only what has lost already on the small input is dropped: there, a candidate with a high fixed
 * cost, or one that is bound by latency, can be far behind and still win on the full one. */
static void judge_screen(Tuning *tuning, Candidate *candidate, int set, const Measure *small,
                         bool may_drop) {
    double us = measure_us(small), *best = &tuning->best_screen_us[set];
    if (*best == 0 || us < *best)
        *best = us;
    if (!may_drop || us <= give_up_us(clear_loss_us(&tuning->ranking, set)))
        return;
    double full_us = leader_us(tuning, set);
    char reason[128];
    snprintf(reason, sizeof reason,
             "%.1f us on a small input, where the best takes %.1f us on the full one", us, full_us);
    tuning_reject(tuning, candidate, VERDICT_SCREENED, reason);
    candidate->measures[set] = (Measure){.samples = 1, .gpu_us = us * fmax(full_us / *best, 1)};
    tuning->losses[set]++;
}

static int run_odd_probe(Tuning *tuning, Candidate *candidate, const int *order, bool in_full) {
    Problem *problem = tuning->problem;
    if (problem->probes.odd < 0)
        return SEGOPS_OK;
    const Probe *probe = &problem->probes.all[problem->probes.odd];
    bool screens = problem->probes.screens && !tuning->options->method.energy;
    bool is_first = true;
    for (int i = 0; i < problem->timed_count && candidate->verdict == VERDICT_OK; i++) {
        Request request = {.samples = screens, .vary_margins = is_first};
        Measure small;
        if (!problem_case(problem, &probe->shape, true, problem->timed[order[i]].data_set,
                          &request.input))
            continue;
        is_first = false;
        TRY(run_case(tuning, candidate, request, false, &small));
        if (small.samples)
            judge_screen(tuning, candidate, order[i], &small, !in_full);
        if (!screens || in_full)
            break;
    }
    return SEGOPS_OK;
}

/* A clear loser at one size still runs at the others, where it may make up for that. */
static int run_timed(Tuning *tuning, Candidate *candidate, const int *order, bool may_drop) {
    const Ranking *ranking = &tuning->ranking;
    bool lost[MAX_DATA_SETS] = {false};
    for (int i = 0; i < ranking->count && candidate->verdict == VERDICT_OK; i++) {
        int set = order[i], size = ranking->size_of[set];
        if (lost[size])
            continue;
        double loss_us = may_drop ? clear_loss_us(ranking, set) : INFINITY;
        Request request = {.input = tuning->problem->timed[set],
                           .samples = leader_us(tuning, set) < SHORT_US ? SHORT_TRIAL_SAMPLES
                                                                        : TRIAL_SAMPLES,
                           .give_up_us = fmin(give_up_us(loss_us), LONG_US)};
        TRY(run_case(tuning, candidate, request, true, &candidate->measures[set]));
        lost[size] = measure_us(&candidate->measures[set]) > loss_us;
        tuning->losses[set] += lost[size];
    }
    return SEGOPS_OK;
}

int trial_run(Tuning *tuning, Candidate *candidate, bool in_full) {
    Judgement judgement;
    TRY(tuning_judge(tuning, &candidate->config, true, &judgement));
    candidate->verdict = VERDICT_OK;
    candidate->is_recorded = candidate->is_settled = judgement.recorded;
    if (judgement.recorded) {
        trial_recall(tuning, judgement.recorded, candidate);
        return SEGOPS_OK;
    }
    candidate->compile_ms = judgement.compile_ms;
    candidate->resources = judgement.resources;
    if (judgement.verdict != VERDICT_OK)
        tuning_reject(tuning, candidate, judgement.verdict, judgement.reason);
    int order[MAX_DATA_SETS] = {0};
    order_cases(tuning, order);
    TRY(run_odd_probe(tuning, candidate, order, in_full));
    return run_timed(tuning, candidate, order, !in_full && !tuning->options->method.energy);
}

int trial_probe(Tuning *tuning, Candidate *candidate) {
    Problem *problem = tuning->problem;
    const Probes *probes = &problem->probes;
    for (int i = 0; i < probes->count; i++)
        tuning_prepare_at(tuning, &probes->all[i].shape, &candidate->config, NULL);
    Cases cases;
    int error = cases_list(problem, &cases);
    for (int i = 0; i < cases.count && !error && candidate->verdict == VERDICT_OK; i++) {
        const CheckedCase *next = &cases.all[i];
        Request request = {.input = next->input, .vary_margins = next->is_first};
        Measure unused;
        error = run_case(tuning, candidate, request, next->binding, &unused);
    }
    free(cases.all);
    return error;
}
