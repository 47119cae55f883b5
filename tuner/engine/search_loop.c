/* The search: candidates compile ahead, and are tried in the order in which they were asked for. */
#include "tuner/engine/tune_bucket.h"

#include "base/hash.h"
#include "tuner/problem/identity.h"
#include "tuner/process/system.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_HINTS = 8, MOST_LOOKAHEAD = 256 };
/* A candidate that is refused before any compile costs no trial, up to this many for each trial. */
enum { FREE_REFUSALS = 4 };

typedef struct {
    Tuning *tuning;
    Search *search;
    Config queue[MOST_LOOKAHEAD];
    int first, queued, lookahead;
    int64_t trials_left, refusals_left;
    double deadline;
    /* The logged trials that stand in for the GPU. */
    const Trial **logged;
    Config *logged_configs;
    size_t logged_count;
} Loop;

static bool needs_no_compile(void *user, const Config *config) {
    Tuning *tuning = user;
    Plan *plan = &tuning->problem.plan;
    if (problem_plan(&tuning->problem, &tuning->problem.site->shape, config))
        return true;
    for (int i = 0; i < plan->step_count; i++) {
        UnitKey key;
        if (plan->steps[i].step->kind == STEP_KERNEL &&
            !unit_key(plan, plan->steps[i].step, &key) &&
            !compiler_pool_has(tuning->venue->pool, key.binary))
            return false;
    }
    return true;
}

static void tell_all(Loop *loop) {
    Tuning *tuning = loop->tuning;
    tuning_rank(tuning);
    for (size_t i = 0; i < tuning->count; i++)
        search_tell(loop->search, &tuning->candidates[i]->config,
                    candidate_score(tuning->candidates[i], &tuning->bests));
}

/* Scores are relative, so a new best on any data set changes them all. */
static int conclude(Loop *loop, Candidate *candidate) {
    Tuning *tuning = loop->tuning;
    if (bests_offer(&tuning->bests, candidate))
        tell_all(loop);
    else {
        double score = candidate_score(candidate, &tuning->bests);
        if (candidate_is_complete(candidate, &tuning->bests))
            tuning->leader_score = fmin(tuning->leader_score, score);
        search_tell(loop->search, &candidate->config, score);
    }
    return trial_report(tuning, candidate);
}

static const Trial *find_logged(const Loop *loop, const Config *config, int assigned) {
    for (size_t i = loop->logged_count; i > 0; i--)
        if (memcmp(loop->logged_configs[i - 1].at, config->at,
                   (size_t)assigned * sizeof config->at[0]) == 0)
            return loop->logged[i - 1];
    return NULL;
}

static bool is_logged(void *user, const Config *config, int assigned) {
    return find_logged(user, config, assigned);
}

static int try_config(Loop *loop, const Config *config, bool in_full) {
    Tuning *tuning = loop->tuning;
    const Trial *logged = find_logged(loop, config, tuning->problem.site->op->param_count);
    if (!tuning->venue->device && !logged)
        return SEGOPS_OK;
    Candidate *candidate = tuning_find(tuning, config);
    candidate = candidate ? candidate : tuning_add(tuning, config);
    if (logged)
        trial_recall(tuning, logged, candidate);
    else
        TRY(trial_run(tuning, candidate, in_full));
    tuning->job->trials_run++;
    return conclude(loop, candidate);
}

/* Sets `refused` for a candidate that cannot even be planned. */
static int refuse_unplanned(Loop *loop, const Config *config, bool *refused) {
    Verdict verdict;
    double compile_ms;
    TRY(fitting_judge(NULL, &loop->tuning->problem, config, &verdict, &compile_ms));
    *refused = verdict != VERDICT_OK;
    if (!*refused)
        return SEGOPS_OK;
    Candidate *candidate = tuning_add(loop->tuning, config);
    candidate_reject(candidate, verdict);
    loop->trials_left -= loop->refusals_left-- <= 0;
    return conclude(loop, candidate);
}

static int fill_queue(Loop *loop) {
    const Venue *venue = loop->tuning->venue;
    Config config;
    while (loop->queued < loop->lookahead && loop->trials_left > 0 &&
           now_seconds() < loop->deadline && search_ask(loop->search, &config)) {
        bool refused = false;
        if (venue->device)
            TRY(refuse_unplanned(loop, &config, &refused));
        if (refused)
            continue;
        if (venue->device)
            fitting_submit_config(venue->pool, &loop->tuning->problem, &config);
        loop->queue[(loop->first + loop->queued++) % MOST_LOOKAHEAD] = config;
        loop->trials_left--;
    }
    return SEGOPS_OK;
}

/* A rejection counts only for the calls that the space accepted then. What timed out gets another
 * chance under a longer --timeout, and what the machine failed to run always does. */
static bool still_counts(const Tuning *tuning, const Trial *trial) {
    bool passed = trial->verdict == VERDICT_OK || trial->verdict == VERDICT_SCREENED;
    return trial->setup == tuning->setup && trial->verdict != VERDICT_MACHINE &&
           (passed || trial->domain_id == tuning->domain_id) &&
           (trial->verdict != VERDICT_TIMEOUT ||
            trial->timeout_s * 1.001 >= tuning->venue->settings->timeout);
}

static void read_log(Loop *loop) {
    Tuning *tuning = loop->tuning;
    const Trial *const *trials;
    size_t count = past_trials(tuning->venue->past, tuning->job, &trials);
    if (!tuning->venue->device) {
        loop->logged = must_alloc(count, sizeof(Trial *));
        loop->logged_configs = must_alloc(count, sizeof(Config));
    }
    for (size_t i = 0; i < count; i++) {
        Config config;
        if (!trial_config(tuning, trials[i], &config))
            continue;
        if (!tuning->venue->device) {
            loop->logged[loop->logged_count] = trials[i];
            loop->logged_configs[loop->logged_count++] = config;
        } else if (still_counts(tuning, trials[i]) && !tuning_find(tuning, &config)) {
            trial_recall(tuning, trials[i], tuning_add(tuning, &config));
            bool was_free =
                trials[i]->compile_ms == 0 && (trials[i]->verdict == VERDICT_CONSTRAINT ||
                                               trials[i]->verdict == VERDICT_OUT_OF_RESOURCES);
            loop->trials_left -= !was_free;
        }
    }
}

/* A finished search whose space has changed since gets a whole budget for what is new. */
static void grant_trials(Loop *loop, const Record *stored) {
    Tuning *tuning = loop->tuning;
    const Site *site = tuning->problem.site;
    loop->trials_left = tuning->job->budget;
    loop->refusals_left = FREE_REFUSALS * loop->trials_left;
    read_log(loop);
    if (stored && stored->fingerprint == site->op->fingerprint && tuning->count &&
        stored->search_id != identity_of_search(site))
        loop->trials_left +=
            stored->trials < (int64_t)tuning->count ? stored->trials : (int64_t)tuning->count;
}

/* A record that rests on a disturbed search stays flagged. */
static void inherit_warning(Tuning *tuning, const Record *stored) {
    bool builds_on_it = tuning->count || tuning->venue->settings->cli->refresh;
    if (stored && stored->warning[0] && builds_on_it)
        snprintf(tuning->warning, sizeof tuning->warning, "%s", stored->warning);
}

/* The default and the baseline are measured in full, since speed-ups are reported against them.
 * With --refresh, so is the stored winner, and nothing else runs. */
static int list_entrants(Loop *loop, const Record *stored, Config *entrants) {
    Problem *problem = &loop->tuning->problem;
    int count = 0;
    if (problem->has_default)
        entrants[count++] = problem->default_config;
    if (problem->has_baseline)
        entrants[count++] = problem->baseline;
    if (stored && loop->tuning->venue->settings->cli->refresh &&
        !config_from_settings(problem->site->op, stored->params, stored->param_count,
                              &entrants[count]) &&
        problem_admits(problem, &entrants[count]))
        count++;
    return count;
}

static void suggest_starts(Loop *loop) {
    Problem *problem = &loop->tuning->problem;
    const Op *op = problem->site->op;
    const Trial *const *trials;
    size_t logged = past_trials(loop->tuning->venue->past, loop->tuning->job, &trials);
    for (size_t i = 0; i < logged; i++) {
        Config config;
        if (trials[i]->verdict == VERDICT_MACHINE && trials[i]->setup == loop->tuning->setup &&
            trial_config(loop->tuning, trials[i], &config))
            search_suggest(loop->search, &config);
    }
    Config starts[MOST_HINTS];
    int64_t most = loop->tuning->job->budget / 4 + 1;
    int count = past_hints(loop->tuning->venue->past, problem->site, starts,
                           most < MOST_HINTS ? (int)most : MOST_HINTS);
    for (int i = 0; i < count + op->default_count; i++) {
        Config config = i < count ? starts[i] : op->defaults[i - count].config;
        if (problem_admits(problem, &config))
            search_suggest(loop->search, &config);
    }
}

/* An earlier run, in which it was not yet the default, may have dropped it early. */
static bool lacks_full_trial(const Tuning *tuning, const Config *config) {
    const Candidate *candidate = tuning_find(tuning, config);
    if (!candidate || !tuning->venue->device)
        return !candidate;
    return candidate->verdict == VERDICT_SCREENED ||
           (candidate->verdict == VERDICT_OK && !candidate_is_complete(candidate, &tuning->bests));
}

/* Only its compiled code shows that a default does not fit; the runtime then serves a later one. */
static int replace_unfit_default(Loop *loop) {
    Tuning *tuning = loop->tuning;
    Problem *problem = &tuning->problem;
    const Candidate *first =
        problem->has_default ? tuning_find(tuning, &problem->default_config) : NULL;
    Config served;
    if (!tuning->venue->device || !first ||
        (first->verdict != VERDICT_OUT_OF_RESOURCES && first->verdict != VERDICT_COMPILE_ERROR) ||
        fitting_find_default(tuning->venue->pool, problem, &problem->site->shape, &served, NULL))
        return SEGOPS_OK;
    problem->default_config = served;
    return lacks_full_trial(tuning, &served) ? try_config(loop, &served, true) : SEGOPS_OK;
}

static int run_search(Loop *loop, const Record *stored) {
    Tuning *tuning = loop->tuning;
    const Venue *venue = tuning->venue;
    Config entrants[3];
    int entrant_count = list_entrants(loop, stored, entrants);
    tell_all(loop);
    for (int i = 0; i < entrant_count; i++)
        if (!tuning_find(tuning, &entrants[i])) {
            search_tell(loop->search, &entrants[i],
                        2); /* until it has run, so that none asks for it */
            if (venue->device)
                fitting_submit_config(venue->pool, &tuning->problem, &entrants[i]);
            loop->trials_left -= i == 0 || !config_equal(&entrants[i], &entrants[0]);
        }
    if (venue->settings->cli->refresh)
        loop->trials_left = 0;
    suggest_starts(loop);
    TRY(fill_queue(loop));
    for (int i = 0; i < entrant_count; i++)
        if (lacks_full_trial(tuning, &entrants[i]))
            TRY(try_config(loop, &entrants[i], true));
    TRY(replace_unfit_default(loop));
    tell_all(loop);
    while (loop->queued && (now_seconds() < loop->deadline || isinf(tuning->leader_score))) {
        if (!tuning_find(tuning, &loop->queue[loop->first]))
            TRY(try_config(loop, &loop->queue[loop->first], false));
        loop->first = (loop->first + 1) % MOST_LOOKAHEAD;
        loop->queued--;
        TRY(fill_queue(loop));
    }
    return SEGOPS_OK;
}

/* A model chooses better when few of its choices are still open; other strategies learn nothing. */
static int choose_lookahead(const Loop *loop) {
    int64_t lookahead = loop->tuning->venue->lookahead, fifth = loop->tuning->job->budget / 5 + 1;
    if (strcmp(search_strategy(loop->search), "model") != 0)
        lookahead *= 16;
    else if (lookahead > fifth)
        lookahead = fifth;
    return lookahead < MOST_LOOKAHEAD ? (int)lookahead : MOST_LOOKAHEAD;
}

int search_loop_run(Tuning *tuning) {
    const Venue *venue = tuning->venue;
    const Settings *settings = venue->settings;
    const Job *job = tuning->job;
    Loop *loop = must_alloc(1, sizeof *loop);
    loop->tuning = tuning;
    loop->deadline = settings->seconds > 0 ? now_seconds() + settings->seconds : INFINITY;
    const Record *stored = past_record(venue->past, job, settings->cli->refresh);
    grant_trials(loop, stored);
    inherit_warning(tuning, stored);
    SearchSpace space = tuning->problem.search_space;
    space.is_cheap = needs_no_compile;
    if (!venue->device)
        space = (SearchSpace){space.dimensions, space.dimension_count, is_logged, NULL, NULL, loop};
    /* Under a time limit, expect a few hundred trials a second at most. */
    int64_t expected = settings->seconds > 0 ? 64 + (int64_t)(50 * settings->seconds)
                                             : loop->trials_left + (int64_t)tuning->count;
    SearchOptions options = {settings->cli->strategy, expected > 0 ? expected : 1,
                             hash_string(settings->seed, job->key)};
    int error = search_create(&space, &options, &loop->search);
    if (!error) {
        loop->lookahead = choose_lookahead(loop);
        error = run_search(loop, stored);
        tuning->out_of_time = now_seconds() >= loop->deadline;
        search_free(loop->search);
    }
    free((void *)loop->logged);
    free(loop->logged_configs);
    free(loop);
    return error;
}
