/* The search: candidates compile ahead, and are tried in the order in which they were asked for. */
#include "tuner/tune/contest.h"

#include "base/hash.h"
#include "tuner/process/system.h"
#include "tuner/tune/identity.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_HINTS = 8, MOST_LOOKAHEAD = 256 };
/* A candidate that is refused before any compile costs no trial, up to this many for each trial. */
enum { FREE_REFUSALS = 4 };

typedef struct {
    Contest *contest;
    Search *search;
    Config queue[MOST_LOOKAHEAD];
    int first, queued, lookahead;
    int64_t trials_left, refusals_left;
    double deadline;
    /* The logged trials that stand in for the GPU. */
    const Trial **logged;
    Config *logged_configs;
    size_t logged_count;
} Heats;

static bool needs_no_compile(void *user, const Config *config) {
    Contest *contest = user;
    Plan *plan = &contest->field.plan;
    if (field_plan(&contest->field, &contest->field.site->shape, config))
        return true;
    for (int i = 0; i < plan->step_count; i++) {
        UnitKey key;
        if (plan->steps[i].step->kind == STEP_KERNEL &&
            !unit_key(plan, plan->steps[i].step, &key) &&
            !compiler_pool_has(contest->venue->pool, key.binary))
            return false;
    }
    return true;
}

static void tell_all(Heats *heats) {
    Contest *contest = heats->contest;
    contest_rank(contest);
    for (size_t i = 0; i < contest->count; i++)
        search_tell(heats->search, &contest->candidates[i]->config,
                    candidate_score(contest->candidates[i], &contest->bests));
}

/* Scores are relative, so a new best on any data set changes them all. */
static int conclude(Heats *heats, Candidate *candidate) {
    Contest *contest = heats->contest;
    if (bests_offer(&contest->bests, candidate))
        tell_all(heats);
    else {
        double score = candidate_score(candidate, &contest->bests);
        if (candidate_is_complete(candidate, &contest->bests))
            contest->leader_score = fmin(contest->leader_score, score);
        search_tell(heats->search, &candidate->config, score);
    }
    return logbook_write(contest, candidate);
}

static const Trial *find_logged(const Heats *heats, const Config *config, int assigned) {
    for (size_t i = heats->logged_count; i > 0; i--)
        if (memcmp(heats->logged_configs[i - 1].at, config->at,
                   (size_t)assigned * sizeof config->at[0]) == 0)
            return heats->logged[i - 1];
    return NULL;
}

static bool is_logged(void *user, const Config *config, int assigned) {
    return find_logged(user, config, assigned);
}

static int try_config(Heats *heats, const Config *config, bool in_full) {
    Contest *contest = heats->contest;
    const Trial *logged = find_logged(heats, config, contest->field.site->op->param_count);
    if (!contest->venue->device && !logged)
        return SEGOPS_OK;
    Candidate *candidate = contest_find(contest, config);
    candidate = candidate ? candidate : contest_add(contest, config);
    if (logged)
        logbook_recall(contest, logged, candidate);
    else
        TRY(trial_run(contest, candidate, in_full));
    contest->job->trials_run++;
    return conclude(heats, candidate);
}

/* Sets `refused` for a candidate that cannot even be planned. */
static int refuse_unplanned(Heats *heats, const Config *config, bool *refused) {
    Verdict verdict;
    double compile_ms;
    TRY(fitting_judge(NULL, &heats->contest->field, config, &verdict, &compile_ms));
    *refused = verdict != VERDICT_OK;
    if (!*refused)
        return SEGOPS_OK;
    Candidate *candidate = contest_add(heats->contest, config);
    candidate_reject(candidate, verdict);
    heats->trials_left -= heats->refusals_left-- <= 0;
    return conclude(heats, candidate);
}

static int fill_queue(Heats *heats) {
    const Venue *venue = heats->contest->venue;
    Config config;
    while (heats->queued < heats->lookahead && heats->trials_left > 0 &&
           now_seconds() < heats->deadline && search_ask(heats->search, &config)) {
        bool refused = false;
        if (venue->device)
            TRY(refuse_unplanned(heats, &config, &refused));
        if (refused)
            continue;
        if (venue->device)
            fitting_submit_config(venue->pool, &heats->contest->field, &config);
        heats->queue[(heats->first + heats->queued++) % MOST_LOOKAHEAD] = config;
        heats->trials_left--;
    }
    return SEGOPS_OK;
}

/* A rejection counts only for the calls that the space accepted then. What timed out gets another
 * chance under a longer --timeout, and what the machine failed to run always does. */
static bool still_counts(const Contest *contest, const Trial *trial) {
    bool passed = trial->verdict == VERDICT_OK || trial->verdict == VERDICT_SCREENED;
    return trial->setup == contest->setup && trial->verdict != VERDICT_MACHINE &&
           (passed || trial->domain_id == contest->domain_id) &&
           (trial->verdict != VERDICT_TIMEOUT ||
            trial->timeout_s * 1.001 >= contest->venue->settings->timeout);
}

static void read_log(Heats *heats) {
    Contest *contest = heats->contest;
    const Trial *const *trials;
    size_t count = past_trials(contest->venue->past, contest->job, &trials);
    if (!contest->venue->device) {
        heats->logged = must_alloc(count, sizeof(Trial *));
        heats->logged_configs = must_alloc(count, sizeof(Config));
    }
    for (size_t i = 0; i < count; i++) {
        Config config;
        if (!logbook_config(contest, trials[i], &config))
            continue;
        if (!contest->venue->device) {
            heats->logged[heats->logged_count] = trials[i];
            heats->logged_configs[heats->logged_count++] = config;
        } else if (still_counts(contest, trials[i]) && !contest_find(contest, &config)) {
            logbook_recall(contest, trials[i], contest_add(contest, &config));
            bool was_free =
                trials[i]->compile_ms == 0 && (trials[i]->verdict == VERDICT_CONSTRAINT ||
                                               trials[i]->verdict == VERDICT_OUT_OF_RESOURCES);
            heats->trials_left -= !was_free;
        }
    }
}

/* A finished search whose space has changed since gets a whole budget for what is new. */
static void grant_trials(Heats *heats, const Record *stored) {
    Contest *contest = heats->contest;
    const Site *site = contest->field.site;
    heats->trials_left = contest->job->budget;
    heats->refusals_left = FREE_REFUSALS * heats->trials_left;
    read_log(heats);
    if (stored && stored->fingerprint == site->op->fingerprint && contest->count &&
        stored->search_id != identity_of_search(site))
        heats->trials_left +=
            stored->trials < (int64_t)contest->count ? stored->trials : (int64_t)contest->count;
}

/* A record that rests on a disturbed search stays flagged. */
static void inherit_warning(Contest *contest, const Record *stored) {
    bool builds_on_it = contest->count || contest->venue->settings->cli->refresh;
    if (stored && stored->warning[0] && builds_on_it)
        snprintf(contest->warning, sizeof contest->warning, "%s", stored->warning);
}

/* The default and the baseline are measured in full, since speed-ups are reported against them.
 * With --refresh, so is the stored winner, and nothing else runs. */
static int list_entrants(Heats *heats, const Record *stored, Config *entrants) {
    Field *field = &heats->contest->field;
    int count = 0;
    if (field->has_standard)
        entrants[count++] = field->standard;
    if (field->has_baseline)
        entrants[count++] = field->baseline;
    if (stored && heats->contest->venue->settings->cli->refresh &&
        !config_from_settings(field->site->op, stored->params, stored->param_count,
                              &entrants[count]) &&
        field_admits(field, &entrants[count]))
        count++;
    return count;
}

static void suggest_starts(Heats *heats) {
    Field *field = &heats->contest->field;
    const Op *op = field->site->op;
    const Trial *const *trials;
    size_t logged = past_trials(heats->contest->venue->past, heats->contest->job, &trials);
    for (size_t i = 0; i < logged; i++) {
        Config config;
        if (trials[i]->verdict == VERDICT_MACHINE && trials[i]->setup == heats->contest->setup &&
            logbook_config(heats->contest, trials[i], &config))
            search_suggest(heats->search, &config);
    }
    Config starts[MOST_HINTS];
    int64_t most = heats->contest->job->budget / 4 + 1;
    int count = past_hints(heats->contest->venue->past, field->site, starts,
                           most < MOST_HINTS ? (int)most : MOST_HINTS);
    for (int i = 0; i < count + op->default_count; i++) {
        Config config = i < count ? starts[i] : op->defaults[i - count].config;
        if (field_admits(field, &config))
            search_suggest(heats->search, &config);
    }
}

/* An earlier run, in which it was not yet the default, may have dropped it early. */
static bool lacks_full_trial(const Contest *contest, const Config *config) {
    const Candidate *candidate = contest_find(contest, config);
    if (!candidate || !contest->venue->device)
        return !candidate;
    return candidate->verdict == VERDICT_SCREENED ||
           (candidate->verdict == VERDICT_OK && !candidate_is_complete(candidate, &contest->bests));
}

/* Only its compiled code shows that a default does not fit; the runtime then serves a later one. */
static int replace_unfit_default(Heats *heats) {
    Contest *contest = heats->contest;
    Field *field = &contest->field;
    const Candidate *first = field->has_standard ? contest_find(contest, &field->standard) : NULL;
    Config served;
    if (!contest->venue->device || !first ||
        (first->verdict != VERDICT_OUT_OF_RESOURCES && first->verdict != VERDICT_COMPILE_ERROR) ||
        fitting_find_default(contest->venue->pool, field, &field->site->shape, &served, NULL))
        return SEGOPS_OK;
    field->standard = served;
    return lacks_full_trial(contest, &served) ? try_config(heats, &served, true) : SEGOPS_OK;
}

static int run_search(Heats *heats, const Record *stored) {
    Contest *contest = heats->contest;
    const Venue *venue = contest->venue;
    Config entrants[3];
    int entrant_count = list_entrants(heats, stored, entrants);
    tell_all(heats);
    for (int i = 0; i < entrant_count; i++)
        if (!contest_find(contest, &entrants[i])) {
            search_tell(heats->search, &entrants[i],
                        2); /* until it has run, so that none asks for it */
            if (venue->device)
                fitting_submit_config(venue->pool, &contest->field, &entrants[i]);
            heats->trials_left -= i == 0 || !config_equal(&entrants[i], &entrants[0]);
        }
    if (venue->settings->cli->refresh)
        heats->trials_left = 0;
    suggest_starts(heats);
    TRY(fill_queue(heats));
    for (int i = 0; i < entrant_count; i++)
        if (lacks_full_trial(contest, &entrants[i]))
            TRY(try_config(heats, &entrants[i], true));
    TRY(replace_unfit_default(heats));
    tell_all(heats);
    while (heats->queued && (now_seconds() < heats->deadline || isinf(contest->leader_score))) {
        if (!contest_find(contest, &heats->queue[heats->first]))
            TRY(try_config(heats, &heats->queue[heats->first], false));
        heats->first = (heats->first + 1) % MOST_LOOKAHEAD;
        heats->queued--;
        TRY(fill_queue(heats));
    }
    return SEGOPS_OK;
}

/* A model chooses better when few of its choices are still open; other strategies learn nothing. */
static int choose_lookahead(const Heats *heats) {
    int64_t lookahead = heats->contest->venue->lookahead,
            fifth = heats->contest->job->budget / 5 + 1;
    if (strcmp(search_strategy(heats->search), "model") != 0)
        lookahead *= 16;
    else if (lookahead > fifth)
        lookahead = fifth;
    return lookahead < MOST_LOOKAHEAD ? (int)lookahead : MOST_LOOKAHEAD;
}

int heats_run(Contest *contest) {
    const Venue *venue = contest->venue;
    const Settings *settings = venue->settings;
    const Job *job = contest->job;
    Heats *heats = must_alloc(1, sizeof *heats);
    heats->contest = contest;
    heats->deadline = settings->seconds > 0 ? now_seconds() + settings->seconds : INFINITY;
    const Record *stored = past_record(venue->past, job, settings->cli->refresh);
    grant_trials(heats, stored);
    inherit_warning(contest, stored);
    SearchSpace space = contest->field.search_space;
    space.is_cheap = needs_no_compile;
    if (!venue->device)
        space =
            (SearchSpace){space.dimensions, space.dimension_count, is_logged, NULL, NULL, heats};
    /* Under a time limit, expect a few hundred trials a second at most. */
    int64_t expected = settings->seconds > 0 ? 64 + (int64_t)(50 * settings->seconds)
                                             : heats->trials_left + (int64_t)contest->count;
    SearchOptions options = {settings->cli->strategy, expected > 0 ? expected : 1,
                             hash_string(settings->seed, job->key)};
    int error = search_create(&space, &options, &heats->search);
    if (!error) {
        heats->lookahead = choose_lookahead(heats);
        error = run_search(heats, stored);
        contest->out_of_time = now_seconds() >= heats->deadline;
        search_free(heats->search);
    }
    free((void *)heats->logged);
    free(heats->logged_configs);
    free(heats);
    return error;
}
