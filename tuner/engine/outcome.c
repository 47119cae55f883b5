/* The record that a tuning leaves, and whether a stored one would do in its place. */
#include "tuner/engine/tune_bucket.h"

#include "base/hash.h"
#include "runtime/plan/assumptions.h"
#include "runtime/plan/coverage.h"
#include "tuner/problem/identity.h"
#include "tuner/process/system.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* With --refresh, a winner has regressed when it is this much slower than its record says. */
static const double REGRESSION_FACTOR = 1.15, REGRESSION_SLACK_US = 3;
/* It keeps its place unless a rival is this much better. */
static const double INCUMBENT_MARGIN = 1.03;

static const char *timer_name(const Venue *venue) {
    if (!venue->device)
        return "replay";
    return venue->settings->method.use_events || venue->device->hello.uses_events ? "events"
                                                                                  : "cupti";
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

bool outcome_answers(const Venue *venue, const Job *job, const Record *record) {
    const Op *op = job->site.op;
    const Cli *cli = venue->settings->cli;
    if (cli->force || cli->refresh || !record || record->fingerprint != op->fingerprint ||
        record->space_version != op->version)
        return false;
    return searched_enough(venue, job, record) && !record->untried &&
           record->search_id == identity_of_search(&job->site) &&
           (!venue->device || strcmp(record->timer, timer_name(venue)) == 0) &&
           strcmp(record->objective, objective_name(venue)) == 0 &&
           strcmp(record->l2, l2_name(venue)) == 0;
}

uint64_t outcome_setup(const Venue *venue, const Site *site) {
    uint64_t hash = hash_word(identity_of_checks(site), site->op->fingerprint);
    hash = hash_string(hash_word(hash, (uint64_t)site->op->version), timer_name(venue));
    hash = hash_string(hash_string(hash, objective_name(venue)), l2_name(venue));
    return hash_string(hash, venue->device ? venue->device->hello.driver : "");
}

static double us_of(const Tuning *tuning, bool exists, const Config *config, int set) {
    const Candidate *candidate = exists ? tuning_find(tuning, config) : NULL;
    return candidate && candidate->verdict == VERDICT_OK ? measure_us(&candidate->measures[set])
                                                         : 0;
}

static const char *take_text(Job *job, Buffer *text) {
    const char *kept = job_keep_text(job, buffer_text(text));
    buffer_free(text);
    return kept;
}

static void describe_method(const Tuning *tuning, Record *record) {
    static const char *const checks[] = {[REFERENCE_DEFAULT] = "default",
                                         [REFERENCE_STEPS] = "reference",
                                         [REFERENCE_FILES] = "files"};
    const Venue *venue = tuning->venue;
    const Op *op = tuning->problem.site->op;
    char date[DATE_BYTES], compiler[32] = "";
    utc_date(date);
    if (tuning->compiler_version)
        snprintf(compiler, sizeof compiler, "%s %d.%d",
                 op->launch.source->compiler == COMPILER_NVCC ? "nvcc" : "NVRTC",
                 tuning->compiler_version / 1000, tuning->compiler_version % 1000 / 10);
    record->objective = objective_name(venue);
    record->timer = timer_name(venue);
    record->l2 = l2_name(venue);
    record->checked = venue->device ? checks[op->reference.kind] : "replay";
    record->warning = job_keep_text(tuning->job, tuning->warning);
    record->driver = venue->device ? venue->device->hello.driver : "";
    record->compiler = job_keep_text(tuning->job, compiler);
    record->date = job_keep_text(tuning->job, date);
}

static const char *find_verified(Tuning *tuning, const Config *winner) {
    Buffer boxes = {0};
    if (tuning->job->site.op->always_right)
        return VERIFIED_VOUCHED;
    if (!tuning->venue->device)
        return VERIFIED_NOWHERE;
    coverage_verify(tuning, winner, &boxes);
    return take_text(tuning->job, &boxes);
}

/* Says whose record it is and what it rests on. One of format 1 has another key, and must be
 * removed. */
static void claim(Tuning *tuning, Record *record) {
    Job *job = tuning->job;
    const Op *op = job->site.op;
    const Record *stored = past_record(tuning->venue->past, job, false);
    if (stored && !stored->project && project_owns(job->project, stored))
        job->replaced = stored;
    Buffer assumptions = {0};
    if (!op->always_right)
        assumptions_print(op, &assumptions);
    record->project = job->project->id;
    record->assumes = take_text(job, &assumptions);
    record->reference_id = op_reference_id(op);
    record->domain_id = tuning->domain_id;
}

static void describe_checks(Tuning *tuning, const Candidate *winner, Record *record) {
    const Problem *problem = &tuning->problem;
    const Candidate *by_default =
        problem->has_default ? tuning_find(tuning, &problem->default_config) : NULL;
    claim(tuning, record);
    record->verified = find_verified(tuning, &winner->config);
    record->error = winner->error;
    if (by_default && tuning->venue->device && verdict_is_wrong(by_default->verdict))
        record->wrong_default = config_id(problem->site->op, &by_default->config);
}

static void name_winner(Tuning *tuning, const Candidate *winner) {
    Buffer text = {0};
    tuning->job->winner = winner->config;
    problem_print(&tuning->problem, &winner->config, &text);
    tuning->job->winner_text = take_text(tuning->job, &text);
}

int outcome_of_search(Tuning *tuning, const Candidate *winner) {
    Job *job = tuning->job;
    Problem *problem = &tuning->problem;
    const Site *site = problem->site;
    int set = candidate_slowest(winner, &tuning->bests);
    const Measure *measure = &winner->measures[set];
    Setting *params = must(arena_alloc(&job->memory, MAX_PARAMS, sizeof *params));
    config_to_settings(site->op, &winner->config, params);
    TRY(site_bind(site, &problem->timed[set].shape, &problem->plan));
    Buffer text = {0};
    shape_print(site->op, &problem->plan.env, &text);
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
                 .default_us = us_of(tuning, problem->has_default, &problem->default_config, set),
                 .baseline_us = us_of(tuning, problem->has_baseline, &problem->baseline, set),
                 .noise = measure->noise,
                 .joules = measure->joules,
                 .bytes = plan_argument_bytes(&problem->plan),
                 .trials = (int)tuning->count,
                 .search_id = identity_of_search(site),
                 .budget = tuning->out_of_time ? (int)tuning->count : (int)job->budget,
                 .budget_ms = budget_ms(tuning->venue)};
    describe_method(tuning, &job->record);
    describe_checks(tuning, winner, &job->record);
    for (size_t i = 0; i < tuning->count; i++)
        job->record.untried += tuning->candidates[i]->verdict == VERDICT_MACHINE;
    name_winner(tuning, winner);
    return SEGOPS_OK;
}

void outcome_of_recheck(Tuning *tuning, const Record *stored, const Candidate *winner) {
    tuning->job->record = *stored;
    tuning->job->is_confirmed = true;
    describe_checks(tuning, winner, &tuning->job->record);
    name_winner(tuning, winner);
}

/* Where removing it would leave a copy in service, a withdrawn record hides that. */
void outcome_withdraw(Tuning *tuning, const Record *stored) {
    Job *job = tuning->job;
    const Past *past = tuning->venue->past;
    const Settings *settings = tuning->venue->settings;
    bool is_removable = stored < past->records + past->own_count &&
                        project_owns(job->project, stored) &&
                        strcmp(settings->cache.data, settings->home.data) == 0;
    Buffer note = {0};
    buffer_printf(&note, "%s; the stored winner is withdrawn", job->note);
    job->note = take_text(job, &note);
    if (is_removable && !past_has_twin(past, job, stored)) {
        job->replaced = stored;
        return;
    }
    job->record = *stored;
    job->record.verified = VERIFIED_WITHDRAWN;
    job->record.search_id = 0;
    describe_method(tuning, &job->record);
    claim(tuning, &job->record);
}

/* A tie goes to the default in a search. In a refresh that would wear winners away by chance. */
static int prefer_incumbent(Tuning *tuning, Candidate *incumbent, Candidate **winner) {
    if (!incumbent || incumbent == *winner ||
        candidate_score(incumbent, &tuning->bests) >
            INCUMBENT_MARGIN * candidate_score(*winner, &tuning->bests))
        return SEGOPS_OK;
    TRY(trial_probe(tuning, incumbent));
    if (incumbent->verdict != VERDICT_OK)
        return trial_report(tuning, incumbent);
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
int outcome_of_refresh(Tuning *tuning, const Record *stored, Candidate *winner) {
    Job *job = tuning->job;
    Candidate *incumbent = tuning_find_stored(tuning, stored);
    TRY(prefer_incumbent(tuning, incumbent, &winner));
    if (incumbent && incumbent->verdict == VERDICT_MACHINE)
        return FAIL(SEGOPS_ERR_MEMORY, "the stored winner could not run, and is left as it is: %s",
                    incumbent->reason);
    TRY(outcome_of_search(tuning, winner));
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
    job->record.untried = stored->untried;
    if (stored->domain_id)
        job->record.domain_id = stored->domain_id;
    /* After a regression, the next run searches this bucket again. */
    job->record.search_id = note.length ? 0 : stored->search_id;
    job->note = take_text(job, &note);
    return SEGOPS_OK;
}
