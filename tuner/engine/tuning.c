#include "tuner/engine/tuning.h"

#include "tuner/process/system.h"

#include <math.h>
#include <stdio.h>

Candidate *tuning_find(const Tuning *tuning, const Config *config) {
    for (size_t i = 0; i < tuning->count; i++)
        if (config_equal(&tuning->candidates[i]->config, config))
            return tuning->candidates[i];
    return NULL;
}

Candidate *tuning_find_default(const Tuning *tuning) {
    const Problem *problem = tuning->problem;
    return problem->has_default ? tuning_find(tuning, &problem->default_config) : NULL;
}

Candidate *tuning_find_stored(const Tuning *tuning, const Record *stored) {
    Config config;
    return problem_read_config(tuning->problem, stored->params, stored->param_count, &config)
               ? tuning_find(tuning, &config)
               : NULL;
}

int tuning_add(Tuning *tuning, const Config *config, Candidate **added) {
    TRY(ALLOCATE(*added, 1));
    (*added)->config = *config;
    int error = PUSH(tuning->candidates, tuning->count, *added);
    if (error) {
        free(*added);
        *added = NULL;
    }
    return error;
}

void tuning_free_candidates(Tuning *tuning) {
    for (size_t i = 0; i < tuning->count; i++)
        free(tuning->candidates[i]);
    free((void *)tuning->candidates);
}

int tuning_start_ranking(Tuning *tuning) {
    Problem *problem = tuning->problem;
    double bytes[MAX_DATA_SETS] = {0};
    for (int set = 0; set < problem->timed_count; set++) {
        TRY(site_bind(problem->site, &problem->timed[set].shape, &problem->plan));
        bytes[set] = plan_traffic(&problem->plan).bytes;
    }
    tuning->ranking = ranking_of_sizes(bytes, problem->timed_count);
    return SEGOPS_OK;
}

void tuning_rank(Tuning *tuning) {
    Ranking *ranking = &tuning->ranking;
    const Candidate *by_default = tuning_find_default(tuning);
    ranking->by_default =
        by_default && candidate_is_complete(by_default, ranking) ? by_default : NULL;
    ranking->leader = NULL;
    for (size_t i = 0; i < tuning->count; i++)
        ranking_offer(ranking, tuning->candidates[i]);
}

void tuning_reject(Tuning *tuning, Candidate *candidate, Verdict verdict, const char *reason) {
    candidate->verdict = verdict;
    candidate->reason = outcome_keep(tuning->outcome, reason);
}

void tuning_flag(Tuning *tuning, Candidate *candidate, const char *warning) {
    snprintf(candidate->warning, sizeof candidate->warning, "%s", warning);
    snprintf(tuning->warning, sizeof tuning->warning, "%s", warning);
}

void tuning_prepare_at(Tuning *tuning, const Shape *shape, const Config *config,
                       BinaryList *binaries) {
    const Evaluator *evaluator = tuning->evaluator;
    if (evaluator->is_compiling)
        evaluator->is_compiling(evaluator->self, tuning->problem, config);
    if (evaluator->prepare)
        evaluator->prepare(evaluator->self, tuning->problem, shape, config, binaries);
}

void tuning_prepare(Tuning *tuning, const Config *config, BinaryList *binaries) {
    const Problem *problem = tuning->problem;
    for (int i = 0; i < problem->timed_count; i++)
        tuning_prepare_at(tuning, &problem->timed[i].shape, config, binaries);
    if (problem->probes.odd >= 0)
        tuning_prepare_at(tuning, &problem->probes.all[problem->probes.odd].shape, config,
                          binaries);
}

int tuning_judge(Tuning *tuning, const Config *config, bool may_compile, Judgement *judgement) {
    const Evaluator *evaluator = tuning->evaluator;
    *judgement = (Judgement){.verdict = VERDICT_OK};
    return evaluator->judge
               ? evaluator->judge(evaluator->self, tuning->problem, config, may_compile, judgement)
               : SEGOPS_OK;
}

int tuning_work(Tuning *tuning, const Shape *shape, const Config *config, double *work) {
    const Site *site = tuning->problem->site;
    Plan *plan = &tuning->problem->plan;
    Config bound = *config;
    *work = 1;
    if (!site->op->work)
        return SEGOPS_OK;
    TRY(site_bind(site, shape, plan));
    TRY(config_bind(site->op, &bound, &plan->env));
    TRY(expr_real(site->op->work, &plan->env, work));
    return *work > 0 && isfinite(*work)
               ? SEGOPS_OK
               : FAIL_AT(site->op->work->place, "'work' must be above 0, but is %g", *work);
}

static int measure_per_unit(Tuning *tuning, Request request, Reply *reply) {
    const Evaluator *evaluator = tuning->evaluator;
    double work[MAX_CONFIGS] = {0}, most = request.config_count == 0;
    for (int i = 0; i < request.config_count; i++) {
        work[i] = 1;
        if (request.samples)
            TRY(tuning_work(tuning, &request.input.shape, &request.configs[i], &work[i]));
        most = fmax(most, work[i]);
    }
    request.expected_us *= most;
    request.give_up_us *= most;
    TRY(evaluator->is_in_process
            ? marks_measure(tuning, &request, reply)
            : evaluator->measure(evaluator->self, tuning->problem, &request, reply));
    for (int i = 0; i < request.config_count; i++) {
        Samples *samples = &reply->samples[i];
        for (int sample = 0; sample < samples->sample_count; sample++)
            samples->gpu_us[sample] /= work[i];
        samples->host_us /= work[i];
        samples->joules /= work[i];
    }
    return SEGOPS_OK;
}

int tuning_measure(Tuning *tuning, const Request *request, Reply *reply) {
    *reply = (Reply){.declined = !tuning->evaluator->measure};
    if (tuning->evaluator->measure)
        TRY(measure_per_unit(tuning, *request, reply));
    if (reply->compiler_version)
        tuning->compiler_version = reply->compiler_version;
    for (int i = 0; reply->warning[0] && i < request->config_count; i++)
        tuning_flag(tuning, tuning_find(tuning, &request->configs[i]), reply->warning);
    return SEGOPS_OK;
}
