#include "tuner/eval/from_log.h"

#include "tuner/process/system.h"

#include <string.h>

/* The last trial that starts with the first `assigned` values, or NULL. */
static const Trial *find(const LogEvaluator *self, const Config *config, int assigned) {
    for (size_t i = self->count; i > 0; i--)
        if (memcmp(self->trials[i - 1].config.at, config->at,
                   (size_t)assigned * sizeof config->at[0]) == 0)
            return self->trials[i - 1].trial;
    return NULL;
}

static bool is_logged(void *user, const Config *config, int assigned) {
    return find(((const Problem *)user)->evaluator_state, config, assigned);
}

static int begin(void *own, Problem *problem) {
    LogEvaluator *self = own;
    const Trial *const *trials;
    size_t count = history_trials(self->history, problem->site, &trials);
    log_evaluator_close(self);
    TRY(ALLOCATE(self->trials, count));
    for (size_t i = 0; i < count; i++) {
        LoggedTrial *next = &self->trials[self->count];
        next->trial = trials[i];
        self->count +=
            problem_read_config(problem, trials[i]->params, trials[i]->param_count, &next->config);
    }
    int params = problem->site->op->param_count;
    problem->has_default &= find(self, &problem->default_config, params) != NULL;
    problem->has_baseline &= find(self, &problem->baseline, params) != NULL;
    problem->evaluator_state = self;
    problem->search_space.is_legal = is_logged;
    problem->search_space.settle = NULL;
    return SEGOPS_OK;
}

static int judge(void *self, Problem *problem, const Config *config, bool may_compile,
                 Judgement *judgement) {
    static const Trial untimed = {.warning = ""};
    (void)may_compile;
    const Trial *trial = find(self, config, problem->site->op->param_count);
    judgement->recorded = trial ? trial : &untimed;
    return SEGOPS_OK;
}

void log_evaluator_init(LogEvaluator *self, const History *history) {
    *self = (LogEvaluator){.history = history,
                           .evaluator = {.self = self,
                                         .begin = begin,
                                         .judge = judge,
                                         .timer = "replay",
                                         .driver = "",
                                         .memory_budget = INT64_MAX,
                                         .lookahead = 1}};
}

void log_evaluator_close(LogEvaluator *self) {
    free(self->trials);
    self->trials = NULL;
    self->count = 0;
}
