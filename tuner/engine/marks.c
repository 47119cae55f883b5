/* Where candidates run in the program's own process, one can end it. So each is logged as a fault
 * before its first run, and the next process skips it unless a later line has replaced that. */
#include "tuner/engine/tuning.h"

#include "tuner/search/walk.h"

#include <stdio.h>
#include <stdlib.h>

enum { WALK_WORK = 1 << 24 };

static const Trial *find_logged(const Tuning *tuning, const Config *config) {
    for (size_t i = 0; i < tuning->prior->trial_count; i++) {
        const Trial *trial = tuning->prior->trials[i];
        Config logged;
        if (trial->setup == tuning->setup &&
            problem_read_config(tuning->problem, trial->params, trial->param_count, &logged) &&
            config_equal(&logged, config))
            return trial;
    }
    return NULL;
}

static int log_verdict(Tuning *tuning, const Config *config, Verdict verdict, const char *reason) {
    return trial_report(
        tuning, &(Candidate){.config = *config, .verdict = verdict, .reason = reason}, false);
}

static int withdraw_mark(Tuning *tuning, const Config *config) {
    const Trial *logged = find_logged(tuning, config);
    return logged ? tuning->observer->on_trial(tuning->observer->user, logged, false)
                  : log_verdict(tuning, config, VERDICT_MACHINE, "the run ended before its trial");
}

int marks_measure(Tuning *tuning, const Request *request, Reply *reply) {
    const Evaluator *evaluator = tuning->evaluator;
    const Config *config = &request->configs[0];
    if (!request->sets_up && !(request->verify && request->samples))
        return evaluator->measure(evaluator->self, tuning->problem, request, reply);
    int error = log_verdict(tuning, config, VERDICT_FAULT, "the process ended while it ran");
    if (!error)
        error = evaluator->measure(evaluator->self, tuning->problem, request, reply);
    if (!error)
        return request->sets_up && reply->verdict == VERDICT_OK ? withdraw_mark(tuning, config)
                                                                : SEGOPS_OK;
    char cause[ERROR_MESSAGE_BYTES];
    snprintf(cause, sizeof cause, "%s", segops_last_error());
    withdraw_mark(tuning, config);
    return FAIL(error, "%s", cause);
}

static int try_as_first(Tuning *tuning, const Config *config) {
    Problem *problem = tuning->problem;
    const Trial *logged = find_logged(tuning, config);
    Candidate *candidate;
    if (tuning_find(tuning, config))
        return SEGOPS_OK;
    TRY(tuning_add(tuning, config, &candidate));
    if (logged && logged->verdict == VERDICT_FAULT) {
        trial_recall(tuning, logged, candidate);
        return SEGOPS_OK;
    }
    Request request = {
        .input = problem->timed[0], .config_count = 1, .configs = {*config}, .sets_up = true};
    Reply reply;
    TRY(tuning_measure(tuning, &request, &reply));
    if (reply.verdict != VERDICT_OK) {
        tuning_reject(tuning, candidate, reply.verdict, reply.reason);
        return trial_report(tuning, candidate, true);
    }
    free(tuning->candidates[--tuning->count]); /* the search gives it its trial */
    problem->default_config = *config;
    problem->has_default = true;
    return SEGOPS_OK;
}

int marks_find_first(Tuning *tuning) {
    Problem *problem = tuning->problem;
    Config config = problem->default_config;
    bool is_given = problem->has_default && problem_admits(problem, &config);
    problem->has_default = false;
    if (is_given)
        TRY(try_as_first(tuning, &config));
    Walk walk = {0};
    int64_t work = WALK_WORK;
    while (!problem->has_default && (int64_t)tuning->count < tuning->budget &&
           walk_next(&problem->search_space, &walk, &work, &config))
        TRY(try_as_first(tuning, &config));
    return SEGOPS_OK;
}
