/* The record that a tuning leaves, and whether a stored one would do in its place. */
#include "tuner/engine/tuning.h"

#include "base/hash.h"
#include "runtime/plan/assumptions.h"
#include "runtime/plan/coverage.h"
#include "tuner/problem/identity.h"
#include "tuner/process/system.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const char *objective_name(const Options *options) {
    return options->method.energy ? "energy" : "time";
}

static const char *l2_name(const Options *options) {
    return options->method.warm_l2 ? "warm" : "cold";
}

static const char *launch_name(const Options *options) {
    return options->method.in_graph ? "graph" : "eager";
}

static int64_t budget_ms(const Options *options) {
    return (int64_t)fmin(ceil(1e3 * options->seconds), 0x1p53);
}

static bool searched_enough(const Options *options, const Op *op, const Record *record) {
    bool tried_all = record->trials < record->budget;
    if (record->stopped[0] && options_leave_budget_open(options, op))
        return true;
    return tried_all || (budget_ms(options) ? record->budget_ms >= budget_ms(options)
                                            : record->budget >= options_budget(options, op));
}

/* An evaluator that verifies nothing has no better winner to offer, whatever the record's timer. */
bool record_answers(const Options *options, const Evaluator *evaluator, const Site *site,
                    const Record *record) {
    const Op *op = site->op;
    if (options->force || options->refresh || !record || record->fingerprint != op->fingerprint ||
        record->space_version != op->version)
        return false;
    bool lacks_knobs = options_tune_compiler(options, evaluator, op) && !record->compiler_trials;
    return searched_enough(options, op, record) && !record->untried && !lacks_knobs &&
           record->search_id == identity_of_search(site) &&
           (!evaluator->verifies || strcmp(record->timer, evaluator->timer) == 0) &&
           strcmp(record->objective, objective_name(options)) == 0 &&
           strcmp(record->l2, l2_name(options)) == 0 &&
           record_is_for_graphs(record) == options->method.in_graph;
}

bool record_is_settled(const Options *options, const Evaluator *evaluator, const Site *site,
                       const Record *record) {
    return record_answers(options, evaluator, site, record) &&
           (!evaluator->verifies || record->domain_id == identity_of_domain(site->op));
}

uint64_t record_setup(const Options *options, const Evaluator *evaluator, const Site *site) {
    uint64_t hash = hash_word(identity_of_checks(site), site->op->fingerprint);
    hash = hash_string(hash_word(hash, (uint64_t)site->op->version), evaluator->timer);
    hash = hash_string(hash_string(hash, objective_name(options)), l2_name(options));
    return hash_string(hash_string(hash, launch_name(options)), evaluator->driver);
}

/* On the data set that takes it longest; 0 if it has not run on all. */
static double us_of(const Tuning *tuning, bool exists, const Config *config) {
    const Candidate *candidate = exists ? tuning_find(tuning, config) : NULL;
    return candidate && candidate_is_complete(candidate, &tuning->ranking)
               ? candidate_worst_us(candidate, &tuning->ranking)
               : 0;
}

static void describe_method(const Tuning *tuning, Record *record) {
    static const char *const checks[] = {[REFERENCE_DEFAULT] = "default",
                                         [REFERENCE_STEPS] = "reference",
                                         [REFERENCE_FILES] = "files",
                                         [REFERENCE_CALLBACK] = "callback"};
    const Evaluator *evaluator = tuning->evaluator;
    const Op *op = tuning->problem->site->op;
    char date[DATE_BYTES], compiler[32] = "";
    utc_date(date);
    if (tuning->compiler_version)
        snprintf(compiler, sizeof compiler, "%s %d.%d",
                 op->launch.source->compiler == COMPILER_NVCC ? "nvcc" : "NVRTC",
                 tuning->compiler_version / 1000, tuning->compiler_version % 1000 / 10);
    record->objective = objective_name(tuning->options);
    record->timer = evaluator->timer;
    record->l2 = l2_name(tuning->options);
    record->launch = launch_name(tuning->options);
    record->checked = evaluator->verifies ? checks[op->reference.kind] : "replay";
    record->warning = outcome_keep(tuning->outcome, tuning->warning);
    record->driver = outcome_keep(tuning->outcome, evaluator->driver);
    record->compiler = outcome_keep(tuning->outcome, compiler);
    record->date = outcome_keep(tuning->outcome, date);
}

static const char *find_verified(Tuning *tuning, const Config *winner) {
    Buffer boxes = {0};
    if (tuning->problem->site->op->always_right)
        return VERIFIED_VOUCHED;
    if (!tuning->evaluator->verifies)
        return VERIFIED_NOWHERE;
    coverage_verify(tuning, winner, &boxes);
    return outcome_take(tuning->outcome, &boxes);
}

/* Says whose record it is and what it rests on. */
static void claim(Tuning *tuning, Record *record) {
    const Op *op = tuning->problem->site->op;
    Buffer assumptions = {0}, limits = {0};
    if (tuning->evaluator->verifies)
        gpu_print_limits(tuning->problem->site->gpu, &limits);
    record->limits = outcome_take(tuning->outcome, &limits);
    if (!op->always_right)
        assumptions_print(op, &assumptions);
    record->project = tuning->prior->project;
    record->assumes = outcome_take(tuning->outcome, &assumptions);
    record->reference_id = op_reference_id(op);
    record->domain_id = tuning->domain_id;
}

static void describe_checks(Tuning *tuning, const Candidate *winner, Record *record) {
    const Candidate *by_default = tuning_find_default(tuning);
    claim(tuning, record);
    record->verified = find_verified(tuning, &winner->config);
    record->error = winner->error;
    if (by_default && candidate_is_proved_wrong(by_default))
        record->wrong_default = config_id(tuning->problem->site->op, &by_default->config);
}

static int describe_launch(Tuning *tuning, const Candidate *winner, const Shape *shape,
                           Record *record) {
    Plan *plan = &tuning->problem->plan;
    double work;
    TRY(tuning_work(tuning, shape, &winner->config, &work));
    TRY(problem_plan(tuning->problem, shape, &winner->config));
    record->bytes = (int64_t)(plan_traffic(plan).bytes / work);
    record->registers = winner->resources.registers;
    record->local_bytes = winner->resources.local_bytes;
    record->shared_bytes = winner->resources.shared_bytes;
    record->occupancy = winner->resources.occupancy;
    if (!plan->op->flops)
        return SEGOPS_OK;
    TRY(expr_real(plan->op->flops, &plan->env, &record->flops));
    return record->flops >= 0 && isfinite(record->flops)
               ? SEGOPS_OK
               : FAIL_AT(plan->op->flops->place, "'flops' is %g", record->flops);
}

static int count_searched(const Tuning *tuning) {
    int count = 0;
    for (size_t i = 0; i < tuning->count; i++)
        count += !knobs_are_set(&tuning->candidates[i]->config.knobs);
    return count;
}

static void name_winner(Tuning *tuning, const Candidate *winner) {
    Buffer text = {0};
    tuning->outcome->winner = winner->config;
    problem_print(tuning->problem, &winner->config, &text);
    tuning->outcome->winner_text = outcome_take(tuning->outcome, &text);
}

int record_winner(Tuning *tuning, const Candidate *winner) {
    Outcome *outcome = tuning->outcome;
    Problem *problem = tuning->problem;
    const Site *site = problem->site;
    int set = candidate_slowest(winner, &tuning->ranking);
    const Measure *measure = &winner->measures[set];
    Setting *params = arena_alloc(&outcome->memory, MAX_SETTINGS, sizeof *params);
    if (!params)
        return FAIL_MEMORY();
    size_t param_count = config_to_settings(site->op, &winner->config, params);
    TRY(site_bind(site, &problem->timed[set].shape, &problem->plan));
    Buffer text = {0};
    shape_print(site->op, &problem->plan.env, &text);
    outcome->record =
        (Record){.op = site->op->name,
                 .gpu = site->gpu->name,
                 .cc = site->gpu->cc,
                 .sms = site->gpu->sms,
                 .bucket = site->key,
                 .exact = site->exact,
                 .params = params,
                 .param_count = param_count,
                 .fingerprint = site->op->fingerprint,
                 .space_version = site->op->version,
                 .tuned_at = outcome_take(tuning->outcome, &text),
                 .time_us = measure_us(measure),
                 .gpu_us = measure->gpu_us,
                 .host_us = measure->host_us,
                 .default_us = us_of(tuning, problem->has_default, &problem->default_config),
                 .baseline_us = us_of(tuning, problem->has_baseline, &problem->baseline),
                 .noise = measure->noise,
                 .joules = measure->joules,
                 .compiler_trials = tuning->compiler_trials,
                 .trials = count_searched(tuning),
                 .search_id = identity_of_search(site),
                 .budget = tuning->out_of_time || tuning->stopped ? count_searched(tuning)
                                                                  : (int)tuning->budget,
                 .stopped = tuning->stopped ? tuning->stopped : "",
                 .budget_ms = budget_ms(tuning->options)};
    TRY(describe_launch(tuning, winner, &problem->timed[set].shape, &outcome->record));
    describe_method(tuning, &outcome->record);
    describe_checks(tuning, winner, &outcome->record);
    for (size_t i = 0; i < tuning->count; i++)
        outcome->record.untried += tuning->candidates[i]->verdict == VERDICT_MACHINE;
    name_winner(tuning, winner);
    return SEGOPS_OK;
}

void record_confirmed(Tuning *tuning, const Record *stored, const Candidate *winner) {
    tuning->outcome->record = *stored;
    tuning->outcome->is_confirmed = true;
    describe_checks(tuning, winner, &tuning->outcome->record);
    name_winner(tuning, winner);
}

void record_withdrawn(Tuning *tuning, const Record *stored) {
    Outcome *outcome = tuning->outcome;
    Buffer note = {0};
    buffer_printf(&note, "%s; the stored winner is withdrawn", outcome->note);
    outcome->note = outcome_take(outcome, &note);
    outcome->withdraws = true;
    outcome->record = *stored;
    outcome->record.verified = VERIFIED_WITHDRAWN;
    outcome->record.search_id = 0;
    describe_method(tuning, &outcome->record);
    claim(tuning, &outcome->record);
}
