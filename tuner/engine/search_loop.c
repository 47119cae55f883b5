/* The search: candidates compile ahead, and are tried as they become ready. */
#include "tuner/engine/queue.h"
#include "tuner/engine/spending.h"

#include "base/hash.h"
#include "tuner/problem/identity.h"
#include "tuner/process/system.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* A candidate that is refused before any compile costs no trial, up to this many for each trial. */
enum { FREE_REFUSALS = 4 };

typedef struct {
    Tuning *tuning;
    Search *search;
    bool is_model;
    Queue queue;
    int lookahead;
    int64_t trials_left, refusals_left; /* those in the queue have not used theirs */
    size_t old_count;                   /* candidates from before the space changed */
    bool is_exhausted;
    double deadline;
} Loop;

static void tell_all(Loop *loop) {
    Tuning *tuning = loop->tuning;
    tuning_rank(tuning);
    for (size_t i = 0; i < tuning->count; i++)
        search_tell(loop->search, &tuning->candidates[i]->config,
                    candidate_score(tuning->candidates[i], &tuning->ranking));
}

/* The scores of those that were dropped early are estimates, which change with the leader. */
static int conclude(Loop *loop, Candidate *candidate, bool has_run) {
    Tuning *tuning = loop->tuning;
    if (ranking_offer(&tuning->ranking, candidate))
        tell_all(loop);
    else
        search_tell(loop->search, &candidate->config, candidate_score(candidate, &tuning->ranking));
    return trial_report(tuning, candidate, has_run);
}

static int try_config(Loop *loop, const Config *config, bool in_full) {
    Candidate *candidate = tuning_find(loop->tuning, config);
    if (!candidate)
        TRY(tuning_add(loop->tuning, config, &candidate));
    loop->is_exhausted = false; /* it may only have lacked memory */
    TRY(trial_run(loop->tuning, candidate, in_full));
    return conclude(loop, candidate, true);
}

static int refuse(Loop *loop, const Config *config, const Judgement *judgement) {
    Candidate *candidate;
    TRY(tuning_add(loop->tuning, config, &candidate));
    tuning_reject(loop->tuning, candidate, judgement->verdict, judgement->reason);
    candidate->was_free = loop->refusals_left-- > 0;
    loop->trials_left -= !candidate->was_free;
    return conclude(loop, candidate, false);
}

static int give_up(Loop *loop, const Config *config, double patience_seconds) {
    Candidate *candidate;
    char reason[128];
    snprintf(reason, sizeof reason,
             "its compile was given up after %.1f s, far longer than the leaders' took",
             patience_seconds);
    TRY(tuning_add(loop->tuning, config, &candidate));
    tuning_reject(loop->tuning, candidate, VERDICT_TIMEOUT, reason);
    candidate->was_given_up = true;
    candidate->compile_ms = 1e3 * patience_seconds;
    return conclude(loop, candidate, true);
}

static bool may_ask(const Loop *loop) {
    return !loop->is_exhausted && loop->queue.count < loop->lookahead &&
           now_seconds() < loop->deadline;
}

static int ask(Loop *loop) {
    const SearchSpace *space = &loop->tuning->problem->search_space;
    Config config;
    Judgement judgement;
    loop->is_exhausted = !search_ask(loop->search, &config);
    if (loop->is_exhausted)
        return SEGOPS_OK;
    TRY(tuning_judge(loop->tuning, &config, false, &judgement));
    if (judgement.verdict != VERDICT_OK)
        return refuse(loop, &config, &judgement);
    queue_add(&loop->queue, &config, space->is_cheap && space->is_cheap(space->user, &config));
    return SEGOPS_OK;
}

/* A model chooses better with each result, so it asks no further while one is at hand. */
static int fill_queue(Loop *loop) {
    while (may_ask(loop) && loop->queue.count < loop->trials_left &&
           !(loop->is_model && queue_has_cheap(&loop->queue)))
        TRY(ask(loop));
    return SEGOPS_OK;
}

/* While nothing is ready, an idle core may as well compile another. A model asks even for more than
 * it has trials left: the last trials then go to those that are ready first. */
static int wait_for_compiles(Loop *loop) {
    CompilerPool *pool = loop->tuning->evaluator->pool;
    if (may_ask(loop) && (loop->queue.count < loop->trials_left || loop->is_model) &&
        (!pool || compiler_pool_has_idle_core(pool)))
        return ask(loop);
    queue_pause(&loop->queue);
    return SEGOPS_OK;
}

static int try_next(Loop *loop) {
    Config config;
    double patience = loop->is_model ? spending_compile_patience(loop->tuning) : INFINITY;
    Compiles compiles = queue_take(&loop->queue, loop->trials_left, patience, &config);
    if (compiles == COMPILES_PENDING)
        return wait_for_compiles(loop);
    loop->trials_left--;
    if (tuning_find(loop->tuning, &config))
        return SEGOPS_OK;
    return compiles == COMPILES_DONE ? try_config(loop, &config, false)
                                     : give_up(loop, &config, patience);
}

static void review_budget(Loop *loop) {
    Tuning *tuning = loop->tuning;
    if (loop->is_model && !tuning->options->refresh &&
        options_leave_budget_open(tuning->options, tuning->problem->site->op))
        loop->trials_left = spending_trials_left(tuning, loop->old_count, &tuning->stopped);
}

static int try_all(Loop *loop) {
    Tuning *tuning = loop->tuning;
    while (now_seconds() < loop->deadline || !tuning->ranking.leader) {
        review_budget(loop);
        TRY(fill_queue(loop));
        if (!loop->queue.count || loop->trials_left <= 0)
            break;
        TRY(try_next(loop));
    }
    if (tuning->stopped && loop->is_exhausted && !loop->queue.count) {
        tuning->stopped = NULL;
        tuning->budget = (int64_t)tuning->count + 1; /* which says that all were tried */
    }
    return SEGOPS_OK;
}

/* A rejection counts only for the calls that the space accepted then. What timed out gets another
 * chance under a longer --timeout, and what the machine failed to run always does. So does what a
 * program's own callbacks rejected, as they may have been corrected, unless it ended the run. */
static bool still_counts(const Tuning *tuning, const Trial *trial) {
    if (op_is_function(tuning->problem->site->op) && trial->verdict != VERDICT_OK &&
        trial->verdict != VERDICT_FAULT)
        return false;
    return trial->setup == tuning->setup && trial->verdict != VERDICT_MACHINE &&
           (verdict_is_right(trial->verdict) || trial->domain_id == tuning->domain_id) &&
           (trial->verdict != VERDICT_TIMEOUT ||
            trial->timeout_s * 1.001 >= tuning->options->timeout);
}

static int resume(Loop *loop) {
    Tuning *tuning = loop->tuning;
    for (size_t i = 0; i < tuning->prior->trial_count; i++) {
        const Trial *trial = tuning->prior->trials[i];
        Config config;
        Candidate *candidate;
        if (!problem_read_config(tuning->problem, trial->params, trial->param_count, &config) ||
            knobs_are_set(&config.knobs) || !still_counts(tuning, trial) ||
            tuning_find(tuning, &config))
            continue;
        TRY(tuning_add(tuning, &config, &candidate));
        trial_recall(tuning, trial, candidate);
        candidate->was_free =
            trial->compile_ms == 0 &&
            (trial->verdict == VERDICT_CONSTRAINT || trial->verdict == VERDICT_OUT_OF_RESOURCES);
        loop->trials_left -= !candidate->was_free;
    }
    return SEGOPS_OK;
}

/* A finished search whose space has changed since gets a whole budget for what is new. */
static void grant_more_trials(Loop *loop, const Record *stored) {
    const Site *site = loop->tuning->problem->site;
    int64_t resumed = (int64_t)loop->tuning->count;
    if (!stored || stored->fingerprint != site->op->fingerprint ||
        stored->search_id == identity_of_search(site))
        return;
    loop->old_count = (size_t)(stored->trials < resumed ? stored->trials : resumed);
    loop->trials_left += (int64_t)loop->old_count;
}

/* A record that rests on a disturbed search stays flagged. */
static void inherit_warning(Tuning *tuning, const Record *stored) {
    bool builds_on_it = tuning->count || tuning->options->refresh;
    if (stored && stored->warning[0] && builds_on_it)
        snprintf(tuning->warning, sizeof tuning->warning, "%s", stored->warning);
}

/* The default and the baseline are measured in full, since speed-ups are reported against them.
 * With --refresh, so is the stored winner, and nothing else runs. */
static int list_fixed(Loop *loop, const Record *stored, Config *fixed) {
    Problem *problem = loop->tuning->problem;
    int count = 0;
    if (problem->has_default)
        fixed[count++] = problem->default_config;
    if (problem->has_baseline)
        fixed[count++] = problem->baseline;
    if (stored && loop->tuning->options->refresh &&
        problem_read_config(problem, stored->params, stored->param_count, &fixed[count]))
        count++;
    return count;
}

static void suggest_starts(Loop *loop) {
    Problem *problem = loop->tuning->problem;
    const Prior *prior = loop->tuning->prior;
    const Op *op = problem->site->op;
    for (size_t i = 0; i < prior->trial_count; i++) {
        const Trial *trial = prior->trials[i];
        Config config;
        if (trial->verdict == VERDICT_MACHINE && trial->setup == loop->tuning->setup &&
            problem_read_config(problem, trial->params, trial->param_count, &config))
            search_suggest(loop->search, &config);
    }
    int64_t most = loop->tuning->budget / 4 + 1;
    int count = prior->hint_count < most ? prior->hint_count : (int)most;
    for (int i = 0; i < count + op->default_count; i++) {
        Config config = i < count ? prior->hints[i] : op->defaults[i - count].config;
        if (problem_admits(problem, &config))
            search_suggest(loop->search, &config);
    }
}

/* An earlier run, in which it was not yet the default, may have dropped it early. */
static bool lacks_full_trial(const Tuning *tuning, const Config *config) {
    const Candidate *candidate = tuning_find(tuning, config);
    if (!candidate || candidate->is_recorded)
        return !candidate;
    return candidate->verdict == VERDICT_SCREENED ||
           (candidate->verdict == VERDICT_OK &&
            !candidate_is_complete(candidate, &tuning->ranking));
}

/* Only its compiled code shows that a default does not fit; the runtime then serves a later one. */
static int replace_unfit_default(Loop *loop) {
    Tuning *tuning = loop->tuning;
    Problem *problem = tuning->problem;
    const Evaluator *evaluator = tuning->evaluator;
    const Candidate *first = tuning_find_default(tuning);
    Config served;
    if (!evaluator->find_default || !first ||
        (first->verdict != VERDICT_OUT_OF_RESOURCES && first->verdict != VERDICT_COMPILE_ERROR) ||
        evaluator->find_default(evaluator->self, problem, &served))
        return SEGOPS_OK;
    problem->default_config = served;
    return lacks_full_trial(tuning, &served) ? try_config(loop, &served, true) : SEGOPS_OK;
}

static int run_search(Loop *loop, const Record *stored) {
    Tuning *tuning = loop->tuning;
    Config fixed[3];
    int fixed_count = list_fixed(loop, stored, fixed);
    tell_all(loop);
    for (int i = 0; i < fixed_count; i++)
        if (!tuning_find(tuning, &fixed[i])) {
            /* Until it has run, so that none asks for it. */
            search_tell(loop->search, &fixed[i], 2);
            tuning_prepare(tuning, &fixed[i], NULL);
            loop->trials_left -= i == 0 || !config_equal(&fixed[i], &fixed[0]);
        }
    if (tuning->options->refresh)
        loop->trials_left = 0;
    suggest_starts(loop);
    TRY(fill_queue(loop));
    TRY(sanity_before(tuning));
    for (int i = 0; i < fixed_count; i++)
        if (lacks_full_trial(tuning, &fixed[i]))
            TRY(try_config(loop, &fixed[i], true));
    TRY(replace_unfit_default(loop));
    tell_all(loop);
    return try_all(loop);
}

/* A model chooses better when few of its choices are still open; other strategies learn nothing. */
static int choose_lookahead(const Loop *loop) {
    int64_t lookahead = loop->tuning->evaluator->lookahead, quarter = loop->tuning->budget / 4 + 1;
    if (!loop->is_model)
        lookahead *= 16;
    else if (lookahead > quarter)
        lookahead = quarter;
    return lookahead < QUEUE_CAPACITY ? (int)lookahead : QUEUE_CAPACITY;
}

int search_loop_run(Tuning *tuning) {
    const Options *options = tuning->options;
    const Record *stored = options->refresh ? tuning->prior->stored : tuning->prior->own;
    Loop loop = {.tuning = tuning,
                 .queue.tuning = tuning,
                 .trials_left = tuning->budget,
                 .refusals_left = FREE_REFUSALS * tuning->budget,
                 .deadline = options->seconds > 0 ? now_seconds() + options->seconds : INFINITY};
    TRY(resume(&loop));
    grant_more_trials(&loop, stored);
    inherit_warning(tuning, stored);
    /* Under a time limit, expect a few hundred trials a second at most. */
    int64_t expected = options->seconds > 0 ? 64 + (int64_t)(50 * options->seconds)
                                            : loop.trials_left + (int64_t)tuning->count;
    SearchOptions search = {options->strategy, expected > 0 ? expected : 1,
                            hash_string(options->seed, tuning->problem->site->key)};
    TRY(search_create(&tuning->problem->search_space, &search, &loop.search));
    loop.is_model = strcmp(search_strategy(loop.search), "model") == 0;
    loop.lookahead = choose_lookahead(&loop);
    int error = run_search(&loop, stored);
    tuning->out_of_time = now_seconds() >= loop.deadline;
    queue_close(&loop.queue);
    search_free(loop.search);
    return error;
}
