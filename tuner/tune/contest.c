#include "tuner/tune/contest.h"

#include "tuner/process/system.h"
#include "tuner/tune/identity.h"
#include "tuner/tune/sanity.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Candidate *contest_find(const Contest *contest, const Config *config) {
    for (size_t i = 0; i < contest->count; i++)
        if (config_equal(&contest->candidates[i]->config, config))
            return contest->candidates[i];
    return NULL;
}

Candidate *contest_add(Contest *contest, const Config *config) {
    Candidate *candidate = must_alloc(1, sizeof *candidate);
    candidate->config = *config;
    contest->candidates =
        must_grow((void *)contest->candidates, contest->count, sizeof(Candidate *));
    contest->candidates[contest->count++] = candidate;
    return candidate;
}

void contest_rank(Contest *contest) {
    const Field *field = &contest->field;
    bests_reset(&contest->bests, field->timed_count,
                field->has_standard ? contest_find(contest, &field->standard) : NULL);
    for (size_t i = 0; i < contest->count; i++)
        bests_offer(&contest->bests, contest->candidates[i]);
    contest->leader_score = INFINITY;
    for (size_t i = 0; i < contest->count; i++)
        if (candidate_is_complete(contest->candidates[i], &contest->bests))
            contest->leader_score = fmin(contest->leader_score,
                                         candidate_score(contest->candidates[i], &contest->bests));
}

void candidate_reject(Candidate *candidate, Verdict verdict) {
    free(candidate->reason);
    candidate->reason = must_copy(segops_last_error());
    candidate->verdict = verdict;
}

void contest_flag(Contest *contest, Candidate *candidate, const char *warning) {
    snprintf(candidate->warning, sizeof candidate->warning, "%s", warning);
    snprintf(contest->warning, sizeof contest->warning, "%s", warning);
}

static bool read_stored(Contest *contest, const Record *stored, Config *config) {
    return !config_from_settings(contest->job->site.op, stored->params, stored->param_count,
                                 config) &&
           field_admits(&contest->field, config);
}

Candidate *contest_find_stored(Contest *contest, const Record *stored) {
    Config config;
    return read_stored(contest, stored, &config) ? contest_find(contest, &config) : NULL;
}

int64_t contest_memory_cap(const Venue *venue) {
    if (venue->settings->memory_cap)
        return venue->settings->memory_cap;
    /* A scene holds up to three copies of its arguments. */
    return venue->device ? venue->device->hello.scene_budget / 3 : INT64_MAX;
}

bool contest_is_settled(const Venue *venue, const Job *job, const Record *record) {
    return outcome_answers(venue, job, record) &&
           (record->domain_id == identity_of_domain(job->site.op) || !venue->device);
}

static void list_rejections(Contest *contest) {
    for (size_t i = 0; i < contest->count; i++) {
        const Candidate *candidate = contest->candidates[i];
        if (candidate->verdict == VERDICT_OK || candidate->verdict == VERDICT_SCREENED)
            continue;
        Buffer params = {0};
        field_print(&contest->field, &candidate->config, &params);
        job_reject(contest->job, candidate->verdict, buffer_text(&params), candidate->reason);
        buffer_free(&params);
    }
}

static int fail_without_winner(const Contest *contest) {
    if (!contest->venue->device)
        return FAIL(SEGOPS_ERR_RESOURCES, "the log has no trial that is legal in this space, "
                                          "passed, and ran on all of its data sets");
    if (contest->count == 0)
        return FAIL(SEGOPS_ERR_RESOURCES,
                    "no configuration meets the constraints across the bucket");
    const Candidate *first = contest->candidates[0];
    return FAIL(SEGOPS_ERR_RESOURCES, "all %zu candidates were rejected; the first (%s): %s",
                contest->count, verdict_name(first->verdict),
                first->reason ? first->reason : "not on every data set");
}

/* Tries the stored winner, unless it is no longer legal or has been tried. */
static int try_stored(Contest *contest, const Record *stored, Candidate **tried) {
    Config config;
    *tried = NULL;
    if (!read_stored(contest, stored, &config) || contest_find(contest, &config))
        return SEGOPS_OK;
    contest_rank(contest);
    *tried = contest_add(contest, &config);
    TRY(trial_run(contest, *tried, true));
    return (*tried)->verdict == VERDICT_OK ? trial_probe(contest, *tried) : SEGOPS_OK;
}

/* A record of format 1 does not say where it was verified. It needs its checks again, not a search.
 */
static int recheck(Contest *contest) {
    const Record *stored = past_record(contest->venue->past, contest->job, false);
    Candidate *winner = NULL;
    if (stored && !stored->domain_id && outcome_answers(contest->venue, contest->job, stored))
        TRY(try_stored(contest, stored, &winner));
    if (winner && winner->verdict == VERDICT_OK)
        outcome_of_recheck(contest, stored, winner);
    return winner && winner->verdict != VERDICT_OK ? logbook_write(contest, winner) : SEGOPS_OK;
}

/* `stored` is the record that is served until this contest ends, or NULL. */
static int decide(Contest *contest, const Record *stored) {
    const Venue *venue = contest->venue;
    Job *job = contest->job;
    Field *field = &contest->field;
    TRY(field_open(job->buckets, &job->site, job->space, job->op, field));
    TRY(field_check_timed(field));
    TRY(sanity_before(contest));
    TRY(recheck(contest));
    if (job->is_confirmed)
        return SEGOPS_OK;
    Candidate *winner, *late = NULL;
    TRY(heats_run(contest));
    if (field->failure[0])
        return FAIL(SEGOPS_ERR_SPACE, "%s", field->failure);
    TRY(finals_run(contest, &winner));
    if (!winner && stored && venue->device)
        TRY(try_stored(contest, stored, &late));
    if (late)
        TRY(finals_run(contest, &winner));
    TRY(sanity_after(contest, winner));
    if (!winner)
        return fail_without_winner(contest);
    if (venue->settings->cli->refresh)
        return outcome_of_refresh(contest, past_record(venue->past, job, true), winner);
    TRY(outcome_of_search(contest, winner));
    past_add_hint(venue->past, &job->site, &winner->config);
    return SEGOPS_OK;
}

/* It is wrong, or the very checks that it passed have turned out to prove nothing. */
static bool is_disproved(Contest *contest, const Record *stored, int error) {
    if (error == SEGOPS_ERR_DATA && stored->search_id == identity_of_search(&contest->job->site))
        return true;
    const Candidate *candidate = contest->count ? contest_find_stored(contest, stored) : NULL;
    return candidate && contest->venue->device && verdict_is_wrong(candidate->verdict);
}

Contest *contest_create(const Venue *venue, Job *job) {
    Contest *contest = must_alloc(1, sizeof *contest);
    contest->venue = venue;
    contest->job = job;
    contest->setup = outcome_setup(venue, &job->site);
    contest->domain_id = identity_of_domain(job->site.op);
    contest->started = now_seconds();
    return contest;
}

void contest_free(Contest *contest) {
    for (size_t i = 0; i < contest->count; i++) {
        free(contest->candidates[i]->reason);
        free(contest->candidates[i]);
    }
    free((void *)contest->candidates);
    field_close(&contest->field);
    free(contest);
}

int contest_run(const Venue *venue, Job *job) {
    Contest *contest = contest_create(venue, job);
    const Record *stored = past_record(venue->past, job, true);
    if (stored && stored->fingerprint != job->site.op->fingerprint)
        stored = NULL;
    int error = decide(contest, stored);
    if (error)
        job->note = job_keep_text(job, segops_last_error());
    if (error && stored && is_disproved(contest, stored, error))
        outcome_withdraw(contest, stored);
    list_rejections(contest);
    contest_free(contest);
    return error;
}
