/* One candidate's launches: screened on a small input, then verified and timed on each data set. */
#include "tuner/tune/contest.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { TRIAL_SAMPLES = 3, SHORT_TRIAL_SAMPLES = 5, SHORT_US = 30 };
/* One sample of a launch this long is exact enough. */
static const double LONG_US = 2000;
/* A first launch may be this much slower than later ones. */
static const double FIRST_LAUNCH_FACTOR = 1.25, FIRST_LAUNCH_US = 6;

static double give_up_us(double loss_us) { return loss_us * FIRST_LAUNCH_FACTOR + FIRST_LAUNCH_US; }

static void add_input_to_error(Contest *contest, const char *before, const Case *input) {
    Field *field = &contest->field;
    Buffer text = {0};
    buffer_printf(&text, "%s%s [data set %s", before, segops_last_error(),
                  field->site->op->data[input->data_set].name);
    if (field->site->op->call_axis_count && !site_bind(field->site, &input->shape, &field->plan)) {
        buffer_printf(&text, " at ");
        shape_print(field->site->op, &field->plan.env, &text);
    }
    error_set("%s%s]", buffer_text(&text), input->unaligned ? ", unaligned" : "");
    buffer_free(&text);
}

static int prepare_rivals(Contest *contest, const Request *request, BinaryList *binaries,
                          Verdict *verdict) {
    int error = SEGOPS_OK;
    size_t first = binaries->count;
    for (int i = 0; i < request->rival_count && !error; i++) {
        error = field_plan(&contest->field, &request->input.shape, &request->rivals[i]);
        if (!error)
            error = fitting_check(contest->venue->pool, &contest->field.plan, binaries);
    }
    if (!error && binaries->count)
        contest->compiler_version =
            binaries->items[first < binaries->count ? first : 0]->compiler_version;
    *verdict = fitting_verdict(error);
    return *verdict == VERDICT_OK ? error : SEGOPS_OK;
}

static int send_request(Contest *contest, Request *request, double expected_us,
                        BinaryList *binaries, Reply *reply) {
    TRY(fitting_check_scene(contest->venue->pool, &contest->field, &request->input, binaries));
    TRY(prepare_rivals(contest, request, binaries, &reply->verdict));
    if (reply->verdict != VERDICT_OK)
        return SEGOPS_OK;
    /* Samples may be slower than before, and energy takes a long run for each rival. */
    double seconds = 8e-6 * expected_us * request->samples * request->rival_count +
                     (contest->venue->settings->method.energy ? 10 * request->rival_count : 0);
    device_measure(contest->venue->device, request, binaries->items, binaries->count, seconds,
                   reply);
    for (int i = 0; reply->warning[0] && i < request->rival_count; i++)
        contest_flag(contest, contest_find(contest, &request->rivals[i]), reply->warning);
    return reply->error;
}

int trial_request(Contest *contest, const Request *request, double expected_us, Reply *reply) {
    BinaryList binaries = {0};
    Request sent = *request;
    reply->verdict = VERDICT_OK;
    int error = send_request(contest, &sent, expected_us, &binaries, reply);
    free((void *)binaries.items);
    bool in_reference = error == SEGOPS_ERR_CUDA || error == SEGOPS_ERR_DATA ||
                        error == SEGOPS_ERR_COMPILE || error == SEGOPS_ERR_RESOURCES;
    if (error == SEGOPS_ERR_CUDA && request->input.unaligned)
        error_set("%s; if the op needs aligned arrays or round sizes, declare align or multiple_of",
                  segops_last_error());
    if (in_reference || reply->verdict != VERDICT_OK)
        add_input_to_error(contest, error ? fitting_blame(contest->field.site->op) : "",
                           &request->input);
    return error;
}

/* Verifies, and with `samples` also times. A failure rejects the candidate, except that where it is
 * not `binding`, one that the runtime would pass over only leaves `measure` without samples. */
static int run_case(Contest *contest, Candidate *candidate, const Case *input, bool binding,
                    int samples, double most_us, Measure *measure) {
    Request request = {.input = *input,
                       .rival_count = 1,
                       .rivals = {candidate->config},
                       .verify = true,
                       .samples = samples,
                       .give_up_us = fmin(most_us, LONG_US)};
    Reply reply;
    *measure = (Measure){0};
    TRY(trial_request(contest, &request, 0, &reply));
    bool passed_over =
        reply.verdict == VERDICT_CONSTRAINT || reply.verdict == VERDICT_OUT_OF_RESOURCES;
    if (reply.verdict != VERDICT_OK && (binding || !passed_over))
        candidate_reject(candidate, reply.verdict);
    if (reply.verdict != VERDICT_OK || samples == 0)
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
    for (int i = 0; i < field->timed_count && candidate->verdict == VERDICT_OK; i++) {
        Case input;
        Measure small;
        if (!field_case(field, &probe->shape, true, field->timed[order[i]].data_set, &input))
            continue;
        TRY(run_case(contest, candidate, &input, false, screens, 0, &small));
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
        TRY(run_case(contest, candidate, &contest->field.timed[set], true,
                     best < SHORT_US ? SHORT_TRIAL_SAMPLES : TRIAL_SAMPLES, give_up_us(loss_us),
                     &candidate->measures[set]));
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
    TRY(fitting_judge(contest->venue->pool, field, &candidate->config, &verdict,
                      &candidate->compile_ms));
    candidate->verdict = VERDICT_OK;
    if (verdict != VERDICT_OK)
        candidate_reject(candidate, verdict);
    int order[MAX_DATA_SETS] = {0};
    order_cases(contest, order);
    TRY(run_odd_probe(contest, candidate, order, in_full));
    return run_timed(contest, candidate, order,
                     !in_full && !contest->venue->settings->method.energy);
}

/* A small probe meets every data set. Large ones, whose references are slow, take turns. */
static int run_probe(Contest *contest, Candidate *candidate, const Probe *probe, int turn) {
    Field *field = &contest->field;
    int count = field->site->op->data_count;
    for (int i = 0; i < count && candidate->verdict == VERDICT_OK; i++) {
        Case input;
        Measure unused;
        if (!field_case(field, &probe->shape, probe->unaligned, (i + turn) % count, &input))
            continue;
        TRY(run_case(contest, candidate, &input, probe->binding, 0, 0, &unused));
        if (probe->bytes >= LARGE_BYTES)
            break;
    }
    return SEGOPS_OK;
}

int trial_probe(Contest *contest, Candidate *candidate) {
    Field *field = &contest->field;
    const Probes *probes = &field->probes;
    const Op *op = field->site->op;
    for (int i = 0; i < probes->count; i++)
        if (!field_plan(field, &probes->all[i].shape, &candidate->config))
            TRY(fitting_submit(contest->venue->pool, &field->plan, NULL));
    for (int i = 0; i < op->data_count && candidate->verdict == VERDICT_OK; i++) {
        Case input;
        Measure unused;
        if (!op->data[i].timed && field_case(field, &field->site->shape, false, i, &input))
            TRY(run_case(contest, candidate, &input, false, 0, 0, &unused));
    }
    for (int i = 0; i < probes->count; i++)
        TRY(run_probe(contest, candidate, &probes->all[i], i));
    return SEGOPS_OK;
}
