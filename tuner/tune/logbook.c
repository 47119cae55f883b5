/* Candidates to the trial log, and back. */
#include "tuner/tune/contest.h"

#include "tuner/process/system.h"

#include <string.h>

int logbook_write(Contest *contest, const Candidate *candidate) {
    const Field *field = &contest->field;
    const Site *site = field->site;
    Setting params[MAX_PARAMS];
    Timing timings[MAX_DATA_SETS];
    char date[DATE_BYTES];
    size_t count = 0;
    bool ran = candidate->verdict == VERDICT_OK || candidate->verdict == VERDICT_SCREENED;
    for (int i = 0; ran && i < field->timed_count; i++) {
        const Measure *measure = &candidate->measures[i];
        if (measure->samples)
            timings[count++] =
                (Timing){site->op->data[field->timed[i].data_set].name, measure_us(measure),
                         measure->gpu_us, measure->joules, measure->samples};
    }
    config_to_settings(site->op, &candidate->config, params);
    utc_date(date);
    Trial trial = {
        .op = site->op->name,
        .gpu = site->gpu->name,
        .cc = site->gpu->cc,
        .sms = site->gpu->sms,
        .bucket = contest->job->key,
        .exact = site->exact,
        .setup = contest->setup,
        .project = contest->job->project->id,
        .fingerprint = site->op->fingerprint,
        .domain_id = contest->domain_id,
        .params = params,
        .param_count = (size_t)site->op->param_count,
        .is_default = field->has_standard && config_equal(&candidate->config, &field->standard),
        .is_baseline = field->has_baseline && config_equal(&candidate->config, &field->baseline),
        .verdict = candidate->verdict,
        .reason = candidate->verdict == VERDICT_OK ? "" : candidate->reason,
        .timings = timings,
        .timing_count = count,
        .partial = ran && count < (size_t)field->timed_count,
        .warning = candidate->warning,
        .compile_ms = candidate->compile_ms,
        .timeout_s = candidate->verdict == VERDICT_TIMEOUT ? contest->venue->settings->timeout : 0,
        .date = date};
    return journal_append(contest->venue->settings->cache.data, &trial);
}

bool logbook_config(Contest *contest, const Trial *trial, Config *config) {
    return !config_from_settings(contest->field.site->op, trial->params, trial->param_count,
                                 config) &&
           field_admits(&contest->field, config);
}

void logbook_recall(Contest *contest, const Trial *trial, Candidate *candidate) {
    const Field *field = &contest->field;
    candidate->compile_ms = trial->compile_ms;
    if (trial->warning[0])
        contest_flag(contest, candidate, trial->warning);
    if (trial->verdict != VERDICT_OK) {
        error_set("%s", trial->reason);
        candidate_reject(candidate, trial->verdict);
    }
    for (const Timing *timing = trial->timings; timing < trial->timings + trial->timing_count;
         timing++)
        for (int i = 0; i < field->timed_count; i++)
            if (strcmp(timing->data_set, field->site->op->data[field->timed[i].data_set].name) == 0)
                candidate->measures[i] =
                    (Measure){.samples = timing->samples > 0 ? timing->samples : 1,
                              .gpu_us = timing->gpu_us,
                              .host_us = timing->us > timing->gpu_us ? timing->us : 0,
                              .joules = timing->joules};
}
