#include "tuner/engine/tune_bucket.h"

#include "tuner/engine/sanity.h"
#include "tuner/problem/identity.h"
#include "tuner/process/system.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Candidate *tuning_find(const Tuning *tuning, const Config *config) {
    for (size_t i = 0; i < tuning->count; i++)
        if (config_equal(&tuning->candidates[i]->config, config))
            return tuning->candidates[i];
    return NULL;
}

Candidate *tuning_add(Tuning *tuning, const Config *config) {
    Candidate *candidate = must_alloc(1, sizeof *candidate);
    candidate->config = *config;
    tuning->candidates = must_grow((void *)tuning->candidates, tuning->count, sizeof(Candidate *));
    tuning->candidates[tuning->count++] = candidate;
    return candidate;
}

void tuning_rank(Tuning *tuning) {
    const Problem *problem = &tuning->problem;
    bests_reset(&tuning->bests, problem->timed_count,
                problem->has_default ? tuning_find(tuning, &problem->default_config) : NULL);
    for (size_t i = 0; i < tuning->count; i++)
        bests_offer(&tuning->bests, tuning->candidates[i]);
    tuning->leader_score = INFINITY;
    for (size_t i = 0; i < tuning->count; i++)
        if (candidate_is_complete(tuning->candidates[i], &tuning->bests))
            tuning->leader_score =
                fmin(tuning->leader_score, candidate_score(tuning->candidates[i], &tuning->bests));
}

void candidate_reject(Candidate *candidate, Verdict verdict) {
    free(candidate->reason);
    candidate->reason = must_copy(segops_last_error());
    candidate->verdict = verdict;
}

void tuning_flag(Tuning *tuning, Candidate *candidate, const char *warning) {
    snprintf(candidate->warning, sizeof candidate->warning, "%s", warning);
    snprintf(tuning->warning, sizeof tuning->warning, "%s", warning);
}

static bool read_stored(Tuning *tuning, const Record *stored, Config *config) {
    return !config_from_settings(tuning->job->site.op, stored->params, stored->param_count,
                                 config) &&
           problem_admits(&tuning->problem, config);
}

Candidate *tuning_find_stored(Tuning *tuning, const Record *stored) {
    Config config;
    return read_stored(tuning, stored, &config) ? tuning_find(tuning, &config) : NULL;
}

int64_t tuning_memory_cap(const Venue *venue) {
    if (venue->settings->memory_cap)
        return venue->settings->memory_cap;
    /* A buffers holds up to three copies of its arguments. */
    return venue->device ? venue->device->hello.memory_budget / 3 : INT64_MAX;
}

bool tuning_is_settled(const Venue *venue, const Job *job, const Record *record) {
    return outcome_answers(venue, job, record) &&
           (record->domain_id == identity_of_domain(job->site.op) || !venue->device);
}

static void list_rejections(Tuning *tuning) {
    for (size_t i = 0; i < tuning->count; i++) {
        const Candidate *candidate = tuning->candidates[i];
        if (candidate->verdict == VERDICT_OK || candidate->verdict == VERDICT_SCREENED)
            continue;
        Buffer params = {0};
        problem_print(&tuning->problem, &candidate->config, &params);
        job_reject(tuning->job, candidate->verdict, buffer_text(&params), candidate->reason);
        buffer_free(&params);
    }
}

static int fail_without_winner(const Tuning *tuning) {
    if (!tuning->venue->device)
        return FAIL(SEGOPS_ERR_RESOURCES, "the log has no trial that is legal in this space, "
                                          "passed, and ran on all of its data sets");
    if (tuning->count == 0)
        return FAIL(SEGOPS_ERR_RESOURCES,
                    "no configuration meets the constraints across the bucket");
    const Candidate *first = tuning->candidates[0];
    return FAIL(SEGOPS_ERR_RESOURCES, "all %zu candidates were rejected; the first (%s): %s",
                tuning->count, verdict_name(first->verdict),
                first->reason ? first->reason : "not on every data set");
}

/* Tries the stored winner, unless it is no longer legal or has been tried. */
static int try_stored(Tuning *tuning, const Record *stored, Candidate **tried) {
    Config config;
    *tried = NULL;
    if (!read_stored(tuning, stored, &config) || tuning_find(tuning, &config))
        return SEGOPS_OK;
    tuning_rank(tuning);
    *tried = tuning_add(tuning, &config);
    TRY(trial_run(tuning, *tried, true));
    return (*tried)->verdict == VERDICT_OK ? trial_probe(tuning, *tried) : SEGOPS_OK;
}

/* A record of format 1 does not say where it was verified. It needs its checks again, not a search.
 */
static int recheck(Tuning *tuning) {
    const Record *stored = past_record(tuning->venue->past, tuning->job, false);
    Candidate *winner = NULL;
    if (stored && !stored->domain_id && outcome_answers(tuning->venue, tuning->job, stored))
        TRY(try_stored(tuning, stored, &winner));
    if (winner && winner->verdict == VERDICT_OK)
        outcome_of_recheck(tuning, stored, winner);
    return winner && winner->verdict != VERDICT_OK ? trial_report(tuning, winner) : SEGOPS_OK;
}

/* `stored` is the record that is served until this tuning ends, or NULL. */
static int decide(Tuning *tuning, const Record *stored) {
    const Venue *venue = tuning->venue;
    Job *job = tuning->job;
    Problem *problem = &tuning->problem;
    TRY(problem_open(job->buckets, &job->site, job->space, job->op, problem));
    TRY(problem_check_timed(problem));
    TRY(sanity_before(tuning));
    TRY(recheck(tuning));
    if (job->is_confirmed)
        return SEGOPS_OK;
    Candidate *winner, *late = NULL;
    TRY(search_loop_run(tuning));
    if (problem->failure[0])
        return FAIL(SEGOPS_ERR_SPACE, "%s", problem->failure);
    TRY(rematch_run(tuning, &winner));
    if (!winner && stored && venue->device)
        TRY(try_stored(tuning, stored, &late));
    if (late)
        TRY(rematch_run(tuning, &winner));
    TRY(sanity_after(tuning, winner));
    if (!winner)
        return fail_without_winner(tuning);
    if (venue->settings->cli->refresh)
        return outcome_of_refresh(tuning, past_record(venue->past, job, true), winner);
    TRY(outcome_of_search(tuning, winner));
    past_add_hint(venue->past, &job->site, &winner->config);
    return SEGOPS_OK;
}

/* It is wrong, or the very checks that it passed have turned out to prove nothing. */
static bool is_disproved(Tuning *tuning, const Record *stored, int error) {
    if (error == SEGOPS_ERR_DATA && stored->search_id == identity_of_search(&tuning->job->site))
        return true;
    const Candidate *candidate = tuning->count ? tuning_find_stored(tuning, stored) : NULL;
    return candidate && tuning->venue->device && verdict_is_wrong(candidate->verdict);
}

Tuning *tuning_create(const Venue *venue, Job *job) {
    Tuning *tuning = must_alloc(1, sizeof *tuning);
    tuning->venue = venue;
    tuning->job = job;
    tuning->setup = outcome_setup(venue, &job->site);
    tuning->domain_id = identity_of_domain(job->site.op);
    tuning->started = now_seconds();
    return tuning;
}

void tuning_free(Tuning *tuning) {
    for (size_t i = 0; i < tuning->count; i++) {
        free(tuning->candidates[i]->reason);
        free(tuning->candidates[i]);
    }
    free((void *)tuning->candidates);
    problem_close(&tuning->problem);
    free(tuning);
}

int tune_bucket(const Venue *venue, Job *job) {
    Tuning *tuning = tuning_create(venue, job);
    const Record *stored = past_record(venue->past, job, true);
    if (stored && stored->fingerprint != job->site.op->fingerprint)
        stored = NULL;
    int error = decide(tuning, stored);
    if (error)
        job->note = job_keep_text(job, segops_last_error());
    if (error && stored && is_disproved(tuning, stored, error))
        outcome_withdraw(tuning, stored);
    list_rejections(tuning);
    tuning_free(tuning);
    return error;
}
