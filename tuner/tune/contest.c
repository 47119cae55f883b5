#include "tuner/tune/contest.h"

#include "base/hash.h"
#include "tuner/process/system.h"
#include "tuner/tune/identity.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* With --refresh, a winner has regressed when it is this much slower than its record says. */
static const double REGRESSION_FACTOR = 1.15, REGRESSION_SLACK_US = 3;
/* It keeps its place unless a rival is this much better. */
static const double INCUMBENT_MARGIN = 1.03;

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

static const char *timer_name(const Venue *venue) {
    return !venue->device ? "replay" : venue->device->hello.uses_events ? "events" : "cupti";
}

static const char *objective_name(const Venue *venue) {
    return venue->settings->method.energy ? "energy" : "time";
}

static const char *l2_name(const Venue *venue) {
    return venue->settings->method.warm_l2 ? "warm" : "cold";
}

static int64_t budget_ms(const Venue *venue) {
    return (int64_t)fmin(ceil(1e3 * venue->settings->seconds), 0x1p53);
}

static bool searched_enough(const Venue *venue, const Job *job, const Record *record) {
    bool tried_all = record->trials < record->budget;
    return tried_all || (budget_ms(venue) ? record->budget_ms >= budget_ms(venue)
                                          : record->budget >= job->budget);
}

bool contest_is_settled(const Venue *venue, const Job *job, const Record *record) {
    const Op *op = job->site.op;
    if (!record || record->fingerprint != op->fingerprint || record->space_version != op->version)
        return false;
    bool is_real = !venue->device || strcmp(record->timer, "replay") != 0;
    return searched_enough(venue, job, record) && is_real &&
           record->search_id == identity_of_search(&job->site) &&
           strcmp(record->objective, objective_name(venue)) == 0 &&
           strcmp(record->l2, l2_name(venue)) == 0;
}

static uint64_t identify_setup(const Venue *venue, const Site *site) {
    uint64_t hash = hash_word(identity_of_checks(site), site->op->fingerprint);
    hash = hash_string(hash_word(hash, (uint64_t)site->op->version), timer_name(venue));
    hash = hash_string(hash_string(hash, objective_name(venue)), l2_name(venue));
    return hash_string(hash, venue->device ? venue->device->hello.driver : "");
}

static double us_of(const Contest *contest, bool exists, const Config *config, int set) {
    const Candidate *candidate = exists ? contest_find(contest, config) : NULL;
    return candidate && candidate->verdict == VERDICT_OK ? measure_us(&candidate->measures[set])
                                                         : 0;
}

static const char *take_text(Job *job, Buffer *text) {
    const char *kept = job_keep_text(job, buffer_text(text));
    buffer_free(text);
    return kept;
}

static void describe_method(const Contest *contest, Record *record) {
    static const char *const checks[] = {[REFERENCE_DEFAULT] = "default",
                                         [REFERENCE_STEPS] = "reference",
                                         [REFERENCE_FILES] = "files"};
    const Venue *venue = contest->venue;
    const Op *op = contest->field.site->op;
    char date[DATE_BYTES], compiler[32] = "";
    utc_date(date);
    if (contest->compiler_version)
        snprintf(compiler, sizeof compiler, "%s %d.%d",
                 op->launch.source->compiler == COMPILER_NVCC ? "nvcc" : "NVRTC",
                 contest->compiler_version / 1000, contest->compiler_version % 1000 / 10);
    record->objective = objective_name(venue);
    record->timer = timer_name(venue);
    record->l2 = l2_name(venue);
    record->checked = venue->device ? checks[op->reference.kind] : "replay";
    record->warning = job_keep_text(contest->job, contest->warning);
    record->driver = venue->device ? venue->device->hello.driver : "";
    record->compiler = job_keep_text(contest->job, compiler);
    record->date = job_keep_text(contest->job, date);
}

static int make_record(Contest *contest, const Candidate *winner) {
    Job *job = contest->job;
    Field *field = &contest->field;
    const Site *site = field->site;
    int set = candidate_slowest(winner, &contest->bests);
    const Measure *measure = &winner->measures[set];
    Setting *params = must(arena_alloc(&job->memory, MAX_PARAMS, sizeof *params));
    config_to_settings(site->op, &winner->config, params);
    TRY(site_bind(site, &field->timed[set].shape, &field->plan));
    Buffer text = {0};
    shape_print(site->op, &field->plan.env, &text);
    job->record =
        (Record){.op = site->op->name,
                 .gpu = site->gpu->name,
                 .cc = site->gpu->cc,
                 .sms = site->gpu->sms,
                 .bucket = job->key,
                 .exact = site->exact,
                 .params = params,
                 .param_count = (size_t)site->op->param_count,
                 .fingerprint = site->op->fingerprint,
                 .space_version = site->op->version,
                 .tuned_at = take_text(job, &text),
                 .time_us = measure_us(measure),
                 .default_us = us_of(contest, field->has_standard, &field->standard, set),
                 .baseline_us = us_of(contest, field->has_baseline, &field->baseline, set),
                 .noise = measure->noise,
                 .joules = measure->joules,
                 .bytes = plan_argument_bytes(&field->plan),
                 .trials = (int)contest->count,
                 .search_id = identity_of_search(site),
                 .budget = contest->out_of_time ? (int)contest->count : (int)job->budget,
                 .budget_ms = budget_ms(contest->venue)};
    describe_method(contest, &job->record);
    job->winner = winner->config;
    field_print(field, &winner->config, &text);
    job->winner_text = take_text(job, &text);
    return SEGOPS_OK;
}

/* NULL if it is no longer legal. */
static Candidate *find_incumbent(Contest *contest, const Record *stored) {
    Config config;
    bool legal = !config_from_settings(contest->job->site.op, stored->params, stored->param_count,
                                       &config) &&
                 field_admits(&contest->field, &config);
    return legal ? contest_find(contest, &config) : NULL;
}

/* A tie goes to the default in a search. In a refresh that would wear winners away by chance. */
static int prefer_incumbent(Contest *contest, Candidate *incumbent, Candidate **winner) {
    if (!incumbent || incumbent == *winner ||
        candidate_score(incumbent, &contest->bests) >
            INCUMBENT_MARGIN * candidate_score(*winner, &contest->bests))
        return SEGOPS_OK;
    TRY(trial_probe(contest, incumbent));
    if (incumbent->verdict != VERDICT_OK)
        return logbook_write(contest, incumbent);
    *winner = incumbent;
    return SEGOPS_OK;
}

static void describe_slowdown(const Record *stored, const Record *record, Buffer *note) {
    if (strcmp(stored->timer, record->timer) != 0 ||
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

/* A refresh searches nothing, so the record keeps its account of the search. */
static int make_refreshed_record(Contest *contest, Candidate *winner) {
    Job *job = contest->job;
    const Record *stored = past_record(contest->venue->past, job, true);
    Candidate *incumbent = find_incumbent(contest, stored);
    TRY(prefer_incumbent(contest, incumbent, &winner));
    TRY(make_record(contest, winner));
    Buffer note = {0};
    if (!incumbent)
        buffer_printf(&note, "the stored winner is no longer legal");
    else if (incumbent->verdict != VERDICT_OK)
        buffer_printf(&note, "the stored winner is rejected (%s): %s",
                      verdict_name(incumbent->verdict), incumbent->reason);
    else if (incumbent != winner)
        buffer_printf(&note, "the stored winner now loses to %s", job->winner_text);
    else
        describe_slowdown(stored, &job->record, &note);
    job->record.trials = stored->trials;
    job->record.budget = stored->budget;
    job->record.budget_ms = stored->budget_ms;
    /* After a regression, the next run searches this bucket again. */
    job->record.search_id = note.length ? 0 : stored->search_id;
    job->note = take_text(job, &note);
    return SEGOPS_OK;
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

static int decide(Contest *contest) {
    const Venue *venue = contest->venue;
    Job *job = contest->job;
    Field *field = &contest->field;
    TRY(field_open(job->buckets, &job->site, job->space, job->op, field));
    TRY(field_check_timed(field));
    contest->setup = identify_setup(venue, &job->site);
    Candidate *winner;
    TRY(heats_run(contest));
    if (field->failure[0])
        return FAIL(SEGOPS_ERR_SPACE, "%s", field->failure);
    TRY(finals_run(contest, &winner));
    if (!winner)
        return fail_without_winner(contest);
    if (venue->settings->cli->refresh)
        return make_refreshed_record(contest, winner);
    TRY(make_record(contest, winner));
    past_add_hint(venue->past, &job->site, &winner->config);
    return SEGOPS_OK;
}

int contest_run(const Venue *venue, Job *job) {
    Contest *contest = must_alloc(1, sizeof *contest);
    contest->venue = venue;
    contest->job = job;
    int error = decide(contest);
    if (error)
        job->note = job_keep_text(job, segops_last_error());
    list_rejections(contest);
    for (size_t i = 0; i < contest->count; i++) {
        free(contest->candidates[i]->reason);
        free(contest->candidates[i]);
    }
    free((void *)contest->candidates);
    field_close(&contest->field);
    free(contest);
    return error;
}
