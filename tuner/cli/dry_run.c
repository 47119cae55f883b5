/* segtune --dry-run: compiles candidates for a named GPU and lists what fits, without one. */
#include "base/json.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/summary.h"
#include "tuner/cli/tune_options.h"
#include "tuner/eval/fitting.h"
#include "tuner/run/run.h"
#include "tuner/store/listing.h"

#include <stdlib.h>
#include <string.h>

/* Without --budget, a bucket with no more candidates than this has them all listed. */
enum { LISTED_IN_ALL = 2048 };

typedef struct {
    const Cli *cli;
    Settings settings;
    Workers workers;
    SpaceList spaces;
    JobList list;
    CompilerPool *pool;
    Problem problem;
    json_t *buckets;
} DryRun;

typedef struct {
    Config *configs;
    size_t count;
} Sample;

static int add_presets(Problem *problem, const Preset *presets, int count, Search *search,
                       Sample *sample) {
    for (int i = 0; i < count; i++) {
        Config config = presets[i].config;
        bool is_new;
        if (expr_holds(presets[i].when, &problem->binding[0], &is_new) ||
            !problem_admits(problem, &config))
            continue;
        for (size_t other = 0; other < sample->count; other++)
            is_new &= !config_equal(&sample->configs[other], &config);
        if (is_new) {
            TRY(PUSH(sample->configs, sample->count, config));
            search_tell(search, &config, 1);
        }
    }
    return SEGOPS_OK;
}

/* Shows that the first configuration compiles with each knob. */
static int add_knobs(Sample *sample) {
    static const uint8_t values[KNOB_COUNT] = {[KNOB_MIN_BLOCKS] = 2,
                                               [KNOB_MAX_REGISTERS] = 64,
                                               [KNOB_REGISTER_USAGE] = 10,
                                               [KNOB_SHARED_SPILLS] = 1};
    for (int knob = 0; knob < KNOB_COUNT; knob++) {
        Config config = sample->configs[0];
        config.knobs.at[knob] = values[knob];
        TRY(PUSH(sample->configs, sample->count, config));
    }
    return SEGOPS_OK;
}

/* Every default, then the baseline and a seeded sample of the rest, up to the budget. */
static int choose_sample(DryRun *run, Sample *sample, bool *all) {
    Problem *problem = &run->problem;
    const Op *op = problem->site->op;
    int64_t budget = run->settings.options.trials, share = LISTED_IN_ALL / (int64_t)run->list.count;
    budget = budget ? budget : share > op->budget ? share : op->budget;
    Search *search;
    TRY(search_create(&problem->search_space,
                      &(SearchOptions){"random", budget, run->settings.options.seed}, &search));
    int error = add_presets(problem, op->defaults, op->default_count, search, sample);
    if (!error && (int64_t)sample->count < budget)
        error = add_presets(problem, op->baselines, op->baseline_count, search, sample);
    Config config;
    while (!error && !(*all = !search_ask(search, &config)) && (int64_t)sample->count < budget)
        error = PUSH(sample->configs, sample->count, config);
    search_free(search);
    TRY(error);
    if ((op->tune_compiler || run->cli->tune_compiler) && sample->count)
        TRY(add_knobs(sample));
    return problem->failure[0] ? FAIL(SEGOPS_ERR_SPACE, "%s", problem->failure) : SEGOPS_OK;
}

static json_t *resources_to_json(const Resources *used) {
    return used->threads ? json_pack("{si,si,si,sf}", "registers", used->registers, "local_bytes",
                                     used->local_bytes, "shared_bytes", used->shared_bytes,
                                     "occupancy", used->occupancy)
                         : json_null();
}

static int judge_sample(DryRun *run, Job *job, const Sample *sample, json_t *bucket) {
    for (size_t i = 0; i < sample->count; i++) {
        Judgement judgement;
        Buffer params = {0};
        problem_print(&run->problem, &sample->configs[i], &params);
        int error = fitting_judge(run->pool, &run->problem, &sample->configs[i], &judgement);
        if (judgement.verdict == VERDICT_OK) {
            json_array_append_new(json_object_get(bucket, "fits"),
                                  json_string(buffer_text(&params)));
            json_array_append_new(json_object_get(bucket, "resources"),
                                  resources_to_json(&judgement.resources));
        } else if (!knobs_are_set(&sample->configs[i].knobs)) /* tuning passes over those */
            outcome_reject(&job->outcome, judgement.verdict, buffer_text(&params),
                           judgement.reason);
        buffer_free(&params);
        TRY(error);
    }
    return SEGOPS_OK;
}

/* What would stop a real run before any candidate is judged. */
static int check_cases(DryRun *run) {
    Problem *problem = &run->problem;
    TRY(problem_check_timed(problem));
    for (int i = 0; i < problem->timed_count; i++) {
        int error = fitting_check_case(run->pool, problem, &problem->timed[i], NULL);
        if (error)
            return FAIL(error, "%s%s", fitting_blame(problem->site->op), segops_last_error());
    }
    return SEGOPS_OK;
}

static void print_bucket(const Job *job, const json_t *bucket, bool all) {
    const json_t *fits = json_object_get(bucket, "fits");
    printf("%s%s%s: %zu fit, %zu rejected%s\n", job->site.op->name, job->site.key[0] ? " " : "",
           job->site.key, json_array_size(fits), job->outcome.rejection_count,
           all ? "" : " (a sample; see --budget)");
    for (size_t i = 0; i < json_array_size(fits); i++) {
        printf("  fits  %s\n", json_string_value(json_array_get(fits, i)));
        resources_print(json_array_get(json_object_get(bucket, "resources"), i),
                        (int)strlen("  fits "));
    }
    for (const Rejection *rejection = job->outcome.rejections;
         rejection && rejection < job->outcome.rejections + job->outcome.rejection_count;
         rejection++)
        printf("  %s%s%s: %s\n", verdict_name(rejection->verdict), *rejection->params ? "  " : "",
               rejection->params, rejection->reason);
    if (job->outcome.note[0])
        printf("  %s\n", job->outcome.note);
}

static int report_bucket(DryRun *run, Job *job, const Sample *sample, bool all) {
    int error = check_cases(run);
    if (error && verdict_of_unfit(error) == VERDICT_OK)
        return error;
    job->outcome.note = outcome_keep(&job->outcome, error ? segops_last_error() : "");
    json_t *bucket =
        json_pack("{ss,ss,sb,s[],s[],so}", "op", job->site.op->name, "bucket", job->site.key,
                  "complete", all, "fits", "resources", "note", json_of_bytes(job->outcome.note));
    if (json_array_append_new(run->buckets, bucket))
        return FAIL_MEMORY();
    TRY(judge_sample(run, job, sample, bucket));
    job->state =
        json_array_size(json_object_get(bucket, "fits")) && !error ? JOB_TUNED : JOB_FAILED;
    if (!run->cli->json)
        print_bucket(job, bucket, all);
    return SEGOPS_OK;
}

/* The first pass only queues the compiles, so that all cores are busy during the second. */
static int visit_bucket(DryRun *run, Job *job, bool report) {
    Sample sample = {0};
    bool all = false;
    int error = problem_open(job->buckets, &job->site, job->space, job->op, &run->problem);
    if (!error)
        error = choose_sample(run, &sample, &all);

    for (size_t i = 0; !error && !report && i < sample.count; i++)
        for (int set = 0; set < run->problem.timed_count; set++)
            fitting_prepare(run->pool, &run->problem, &run->problem.timed[set].shape,
                            &sample.configs[i], NULL);
    if (!error && report)
        error = report_bucket(run, job, &sample, all);
    free(sample.configs);
    problem_close(&run->problem);
    return error;
}

static int dry_run(const Cli *cli, DryRun *run) {
    if (!cli->space || !cli->gpu)
        return FAIL(SEGOPS_ERR_ARGUMENT, "--dry-run needs --space and --gpu, such as --gpu h100");
    Gpu gpu;
    segtune_options options;
    TRY(tune_options_read(cli, &options));
    TRY(settings_read(&options, &run->settings));
    if (run->settings.options.seconds > 0)
        return FAIL(SEGOPS_ERR_ARGUMENT, "--dry-run takes a --budget in candidates, not in time");
    TRY(gpu_by_name(cli->gpu, &gpu));
    TRY(spaces_add(&run->spaces, cli->space));
    TRY(space_check_params(run->spaces.all[0].space));
    TRY(jobs_open(&gpu, &run->spaces, &run->list));
    TRY(jobs_add_buckets(&run->list));
    if (cli->only)
        TRY(jobs_filter(&run->list, cli->only));
    TRY(compiler_pool_create(&run->workers, 0, settings_compile_deadline(&run->settings),
                             &run->pool));
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < run->list.count; i++)
            TRY(visit_bucket(run, &run->list.jobs[i], pass == 1));

    json_t *document = json_pack("{ss,sO}", "gpu", gpu.name, "buckets", run->buckets);
    rejections_to_json(&run->list, document);
    if (cli->json)
        cli_print_json(json_incref(document));
    else
        rejections_print(document, gpu.name);
    json_decref(document);
    return SEGOPS_OK;
}

int command_dry_run(const Cli *cli) {
    DryRun *run = &(DryRun){.cli = cli, .workers.program = OWN_EXECUTABLE, .buckets = json_array()};
    int error = dry_run(cli, run), status = error ? cli_fail(cli, error) : EXIT_DONE;
    for (size_t i = 0; !error && i < run->list.count; i++)
        if (run->list.jobs[i].state == JOB_FAILED)
            status = EXIT_FAILED;
    compiler_pool_free(run->pool);
    jobs_free(&run->list);
    spaces_free(&run->spaces);
    json_decref(run->buckets);

    return status;
}
