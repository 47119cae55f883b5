/* segtune --dry-run: compiles candidates for a named GPU and lists what fits, without one. */
#include "tuner/cli/commands.h"
#include "tuner/process/system.h"
#include "tuner/run/run.h"
#include "tuner/store/listing.h"

#include <stdlib.h>

/* Without --budget, a bucket with no more candidates than this has them all listed. */
enum { LISTED_IN_ALL = 2048 };

typedef struct {
    Settings settings;
    SpaceList spaces;
    JobList list;
    CompilerPool *pool;
    Problem problem;
    json_t *buckets;
} DryRun;

typedef struct {
    Config *configs;
    size_t count;
} Entrants;

static void enter_presets(Problem *problem, const Preset *presets, int count, Search *search,
                          Entrants *entrants) {
    for (int i = 0; i < count; i++) {
        Config config = presets[i].config;
        bool is_new;
        if (expr_holds(presets[i].when, &problem->binding[0], &is_new) ||
            !problem_admits(problem, &config))
            continue;
        for (size_t other = 0; other < entrants->count; other++)
            is_new &= !config_equal(&entrants->configs[other], &config);
        if (is_new) {
            *PUSH(entrants->configs, entrants->count) = config;
            search_tell(search, &config, 1);
        }
    }
}

/* Every default, then the baseline and a seeded sample of the rest, up to the budget. */
static int choose_entrants(DryRun *run, Entrants *entrants, bool *all) {
    Problem *problem = &run->problem;
    const Op *op = problem->site->op;
    int64_t budget = run->settings.trials, share = LISTED_IN_ALL / (int64_t)run->list.count;
    budget = budget ? budget : share > op->budget ? share : op->budget;
    Search *search;
    TRY(search_create(&problem->search_space,
                      &(SearchOptions){"random", budget, run->settings.seed}, &search));
    enter_presets(problem, op->defaults, op->default_count, search, entrants);
    if ((int64_t)entrants->count < budget)
        enter_presets(problem, op->baselines, op->baseline_count, search, entrants);
    Config config;
    while (!(*all = !search_ask(search, &config)) && (int64_t)entrants->count < budget)
        *PUSH(entrants->configs, entrants->count) = config;
    search_free(search);
    return problem->failure[0] ? FAIL(SEGOPS_ERR_SPACE, "%s", problem->failure) : SEGOPS_OK;
}

static int judge_entrants(DryRun *run, Job *job, const Entrants *entrants, json_t *fits) {
    for (size_t i = 0; i < entrants->count; i++) {
        Verdict verdict;
        double compile_ms;
        Buffer params = {0};
        problem_print(&run->problem, &entrants->configs[i], &params);
        int error =
            fitting_judge(run->pool, &run->problem, &entrants->configs[i], &verdict, &compile_ms);
        if (verdict == VERDICT_OK)
            json_array_append_new(fits, json_string(buffer_text(&params)));
        else
            job_reject(job, verdict, buffer_text(&params), segops_last_error());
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

static void print_bucket(const Job *job, const json_t *fits, bool all) {
    printf("%s%s%s: %zu fit, %zu rejected%s\n", job->site.op->name, job->key[0] ? " " : "",
           job->key, json_array_size(fits), job->rejection_count,
           all ? "" : " (a sample; see --budget)");
    for (size_t i = 0; i < json_array_size(fits); i++)
        printf("  fits  %s\n", json_string_value(json_array_get(fits, i)));
    for (const Rejection *rejection = job->rejections;
         rejection && rejection < job->rejections + job->rejection_count; rejection++)
        printf("  %s  %s: %s\n", verdict_name(rejection->verdict), rejection->params,
               rejection->reason);
    if (job->note[0])
        printf("  %s\n", job->note);
}

static int report_bucket(DryRun *run, Job *job, const Entrants *entrants, bool all) {
    int error = check_cases(run);
    if (error && fitting_verdict(error) == VERDICT_OK)
        return error;
    job->note = job_keep_text(job, error ? segops_last_error() : "");
    json_t *fits = json_array();
    json_array_append_new(run->buckets, json_pack("{ss,ss,sb,so,so}", "op", job->site.op->name,
                                                  "bucket", job->key, "complete", all, "fits", fits,
                                                  "note", json_of_bytes(job->note)));
    TRY(judge_entrants(run, job, entrants, fits));
    job->state = json_array_size(fits) && !error ? JOB_TUNED : JOB_FAILED;
    if (!run->settings.cli->json)
        print_bucket(job, fits, all);
    return SEGOPS_OK;
}

/* The first pass only queues the compiles, so that all cores are busy during the second. */
static int visit_bucket(DryRun *run, Job *job, bool report) {
    Entrants entrants = {0};
    bool all = false;
    int error = problem_open(job->buckets, &job->site, job->space, job->op, &run->problem);
    if (!error)
        error = choose_entrants(run, &entrants, &all);
    run->problem.probes.odd = -1;
    for (size_t i = 0; !error && !report && i < entrants.count; i++)
        fitting_submit_config(run->pool, &run->problem, &entrants.configs[i]);
    if (!error && report)
        error = report_bucket(run, job, &entrants, all);
    free(entrants.configs);
    problem_close(&run->problem);
    return error;
}

static int dry_run(const Cli *cli, DryRun *run) {
    if (!cli->space || !cli->gpu)
        return FAIL(SEGOPS_ERR_ARGUMENT, "--dry-run needs --space and --gpu, such as --gpu h100");
    Gpu gpu;
    TRY(settings_read(cli, &run->settings));
    if (run->settings.seconds > 0)
        return FAIL(SEGOPS_ERR_ARGUMENT, "--dry-run takes a --budget in candidates, not in time");
    TRY(gpu_by_name(cli->gpu, &gpu));
    TRY(spaces_add(&run->spaces, cli->space));
    TRY(space_check_params(run->spaces.all[0].space));
    jobs_open(&gpu, &run->spaces, &run->list);
    TRY(jobs_add_buckets(&run->list));
    if (cli->only)
        TRY(jobs_filter(&run->list, cli->only));
    run->pool = compiler_pool_create(0, settings_compile_deadline(&run->settings));
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < run->list.count; i++)
            TRY(visit_bucket(run, &run->list.jobs[i], pass == 1));
    if (!cli->json) {
        rejections_print(&run->list);
        return SEGOPS_OK;
    }
    json_t *document = json_pack("{ss,sO}", "gpu", gpu.name, "buckets", run->buckets);
    rejections_to_json(&run->list, document);
    cli_print_json(document);
    return SEGOPS_OK;
}

int command_dry_run(const Cli *cli) {
    DryRun *run = must_alloc(1, sizeof *run);
    run->buckets = json_array();
    int error = dry_run(cli, run), status = error ? cli_fail(cli, error) : EXIT_DONE;
    for (size_t i = 0; !error && i < run->list.count; i++)
        if (run->list.jobs[i].state == JOB_FAILED)
            status = EXIT_FAILED;
    compiler_pool_free(run->pool);
    jobs_free(&run->list);
    spaces_free(&run->spaces);
    json_decref(run->buckets);
    free(run);
    return status;
}
