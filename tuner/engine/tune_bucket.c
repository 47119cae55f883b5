#include "tuner/engine/tuning.h"

#include "tuner/problem/identity.h"
#include "tuner/process/system.h"

bool options_leave_budget_open(const Options *options, const Op *op) {
    return options->seconds == 0 && !options->trials && !op->has_budget;
}

int64_t options_budget(const Options *options, const Op *op) {
    return options->seconds > 0 ? INT32_MAX : options->trials ? options->trials : op->budget;
}

int64_t options_memory_cap(const Options *options, const Evaluator *evaluator) {
    /* A case holds up to three copies of its arguments. */
    return options->memory_cap ? options->memory_cap : evaluator->memory_budget / 3;
}

static void list_rejections(Tuning *tuning) {
    for (size_t i = 0; i < tuning->count; i++) {
        const Candidate *candidate = tuning->candidates[i];
        if (verdict_is_right(candidate->verdict))
            continue;
        Buffer params = {0};
        problem_print(tuning->problem, &candidate->config, &params);
        outcome_reject(tuning->outcome, candidate->verdict, buffer_text(&params),
                       candidate->reason);
        buffer_free(&params);
    }
}

static int fail_without_winner(const Tuning *tuning) {
    const Candidate *first = tuning->count ? tuning->candidates[0] : NULL;
    if (!tuning->evaluator->verifies)
        return FAIL(SEGOPS_ERR_RESOURCES, "the log has no trial that is legal in this space, "
                                          "passed, and ran on all of its data sets");
    if (!first)
        return FAIL(SEGOPS_ERR_RESOURCES,
                    "no configuration meets the constraints across the bucket");
    return FAIL(SEGOPS_ERR_RESOURCES, "all %zu candidates were rejected; the first (%s): %s",
                tuning->count, verdict_name(first->verdict),
                first->reason ? first->reason : "not on every data set");
}

/* Tries the stored winner, unless it is no longer legal or has been tried. */
static int try_stored(Tuning *tuning, const Record *stored, Candidate **tried) {
    Config config;
    *tried = NULL;
    if (!problem_read_config(tuning->problem, stored->params, stored->param_count, &config) ||
        tuning_find(tuning, &config))
        return SEGOPS_OK;
    tuning_rank(tuning);
    TRY(tuning_add(tuning, &config, tried));
    TRY(trial_run(tuning, *tried, true));
    return (*tried)->verdict == VERDICT_OK ? trial_probe(tuning, *tried) : SEGOPS_OK;
}

/* A record of format 1 does not say where it was verified. It needs its checks, not a search. */
static int recheck(Tuning *tuning) {
    const Record *own = tuning->prior->own;
    Candidate *winner = NULL;
    if (!own || own->domain_id ||
        !record_answers(tuning->options, tuning->evaluator, tuning->problem->site, own))
        return SEGOPS_OK;
    TRY(sanity_before(tuning));
    TRY(try_stored(tuning, own, &winner));
    if (winner && winner->verdict == VERDICT_OK)
        record_confirmed(tuning, own, winner);
    return winner && winner->verdict != VERDICT_OK ? trial_report(tuning, winner, false)
                                                   : SEGOPS_OK;
}

/* `served` is the record that calls get until this tuning ends, or NULL. */
static int decide(Tuning *tuning, const Record *served) {
    const Evaluator *evaluator = tuning->evaluator;
    Problem *problem = tuning->problem;
    TRY(problem_check_timed(problem));
    if (evaluator->begin)
        TRY(evaluator->begin(evaluator->self, problem));
    TRY(tuning_start_ranking(tuning));
    if (problem->needs_first)
        TRY(marks_find_first(tuning));
    if (problem->needs_first && !problem->has_default)
        return fail_without_winner(tuning);
    TRY(recheck(tuning));
    if (tuning->outcome->is_confirmed)
        return SEGOPS_OK;
    Candidate *winner, *late = NULL;
    TRY(search_loop_run(tuning));
    if (problem->failure[0])
        return FAIL(SEGOPS_ERR_SPACE, "%s", problem->failure);
    TRY(rematch_run(tuning, &winner));
    if (!winner && served)
        TRY(try_stored(tuning, served, &late));
    if (late)
        TRY(rematch_run(tuning, &winner));
    if (winner && options_tune_compiler(tuning->options, evaluator, problem->site->op))
        TRY(compiler_knobs_tune(tuning, &winner));
    TRY(sanity_after(tuning, winner));
    if (!winner)
        return fail_without_winner(tuning);
    return tuning->options->refresh ? refresh_record(tuning, winner)
                                    : record_winner(tuning, winner);
}

/* It is wrong, or the very checks that it passed have turned out to prove nothing. */
static bool is_disproved(const Tuning *tuning, const Record *served, int error) {
    if (error == SEGOPS_ERR_DATA && served->search_id == identity_of_search(tuning->problem->site))
        return true;
    const Candidate *candidate = tuning_find_stored(tuning, served);
    return candidate && candidate_is_proved_wrong(candidate);
}

int tune_bucket(const Options *options, Problem *problem, const Prior *prior,
                const Evaluator *evaluator, const Observer *observer, Outcome *outcome) {
    const Site *site = problem->site;
    Tuning tuning = {.options = options,
                     .problem = problem,
                     .prior = prior,
                     .evaluator = evaluator,
                     .observer = observer,
                     .outcome = outcome,
                     .budget = options_budget(options, site->op),
                     .setup = record_setup(options, evaluator, site),
                     .domain_id = identity_of_domain(site->op),
                     .started = now_seconds()};
    const Record *served =
        prior->stored && prior->stored->fingerprint == site->op->fingerprint ? prior->stored : NULL;
    int error = decide(&tuning, served);
    if (error)
        outcome->note = outcome_keep(outcome, segops_last_error());
    if (error && served && is_disproved(&tuning, served, error))
        record_withdrawn(&tuning, served);
    list_rejections(&tuning);
    tuning_free_candidates(&tuning);
    if (!outcome->lacks_memory)
        return error;
    outcome->record.op = NULL;
    outcome->note = segops_strerror(SEGOPS_ERR_MEMORY);
    return FAIL_MEMORY();
}
