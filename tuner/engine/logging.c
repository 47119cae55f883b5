/* From a candidate to its trial as the log has it, and back. */
#include "tuner/engine/tuning.h"

#include "tuner/process/system.h"

#include <string.h>

int trial_report(Tuning *tuning, const Candidate *candidate, bool is_first_run) {
    const Problem *problem = tuning->problem;
    const Site *site = problem->site;
    Setting params[MAX_SETTINGS];
    Timing timings[MAX_DATA_SETS];
    char date[DATE_BYTES];
    size_t count = 0;
    bool ran = verdict_is_right(candidate->verdict);
    for (int i = 0; ran && i < problem->timed_count; i++) {
        const Measure *measure = &candidate->measures[i];
        if (measure->samples)
            timings[count++] = (Timing){site->op->data[problem->timed[i].data_set].name,
                                        measure_us(measure),
                                        measure->gpu_us,
                                        measure->joules,
                                        measure->samples,
                                        tuning->ranking.size_of[i]};
    }
    size_t param_count = config_to_settings(site->op, &candidate->config, params);
    utc_date(date);
    Trial trial = {.op = site->op->name,
                   .gpu = site->gpu->name,
                   .cc = site->gpu->cc,
                   .sms = site->gpu->sms,
                   .bucket = site->key,
                   .exact = site->exact,
                   .setup = tuning->setup,
                   .project = tuning->prior->project,
                   .fingerprint = site->op->fingerprint,
                   .domain_id = tuning->domain_id,
                   .params = params,
                   .param_count = param_count,
                   .is_default = problem->has_default &&
                                 config_equal(&candidate->config, &problem->default_config),
                   .is_baseline = problem->has_baseline &&
                                  config_equal(&candidate->config, &problem->baseline),
                   .verdict = candidate->verdict,
                   .reason = candidate->verdict == VERDICT_OK ? "" : candidate->reason,
                   .timings = timings,
                   .timing_count = count,
                   .partial = ran && count < (size_t)problem->timed_count,
                   .warning = candidate->warning,
                   .compile_ms = candidate->compile_ms,
                   .resources = candidate->resources,
                   .timeout_s = candidate->verdict == VERDICT_TIMEOUT && !candidate->was_given_up
                                    ? tuning->options->timeout
                                    : 0,
                   .date = date};
    return tuning->observer->on_trial(tuning->observer->user, &trial, is_first_run);
}

void trial_recall(Tuning *tuning, const Trial *trial, Candidate *candidate) {
    const Problem *problem = tuning->problem;
    candidate->compile_ms = trial->compile_ms;
    candidate->resources = trial->resources;
    if (trial->warning[0])
        tuning_flag(tuning, candidate, trial->warning);
    if (trial->verdict != VERDICT_OK)
        tuning_reject(tuning, candidate, trial->verdict, trial->reason);
    for (const Timing *timing = trial->timings; timing < trial->timings + trial->timing_count;
         timing++)
        for (int i = 0; i < problem->timed_count; i++)
            if (strcmp(timing->data_set,
                       problem->site->op->data[problem->timed[i].data_set].name) == 0)
                candidate->measures[i] = measure_of_timing(timing);
}
