/* segtune check: validates a space without a GPU, and counts its buckets and candidates. */
#include "runtime/serve/explain.h"
#include "tuner/cli/commands.h"
#include "tuner/measure/host_fill.h"
#include "tuner/problem/problem.h"
#include "tuner/process/system.h"
#include "tuner/run/jobs.h"

#include <stdlib.h>
#include <string.h>

/* Counting gives way to an estimate at this many candidates over all buckets. */
enum { COUNTED_IN_ALL = 4000000, COUNTED_AT_LEAST = 1000 };

/* Whole where it can be, since a program may compare it. */
static json_t *count_to_json(double count) {
    return count < 0x1p62 ? json_integer((json_int_t)count) : json_real(count);
}

/* A failing expression in a step would otherwise show only when it is tuned. */
static int check_plans(Problem *problem) {
    const Op *op = problem->site->op;
    for (int i = 0; i < op->default_count + op->baseline_count; i++) {
        const Preset *preset =
            i < op->default_count ? &op->defaults[i] : &op->baselines[i - op->default_count];
        bool applies;
        TRY(expr_holds(preset->when, &problem->binding[0], &applies));
        if (applies &&
            problem_plan(problem, &problem->site->shape, &preset->config) == SEGOPS_ERR_SPACE)
            return SEGOPS_ERR_SPACE;
    }
    if (op->reference.kind == REFERENCE_STEPS && problem->has_default) {
        TRY(problem_plan(problem, &problem->site->shape, &problem->default_config));
        TRY(plan_steps(&op->reference.program, &problem->plan));
    }
    return problem->failure[0] ? FAIL(SEGOPS_ERR_SPACE, "%s", problem->failure) : SEGOPS_OK;
}

/* Calls would get nothing until it is tuned, and nothing on any other GPU. */
static int check_default(Problem *problem) {
    const Site *site = problem->site;
    TRY(site_bind(site, &site->shape, &problem->plan));
    if (plan_preset(site->op->defaults, site->op->default_count, &problem->plan, &(Config){0}))
        return SEGOPS_OK;
    return FAIL(SEGOPS_ERR_SPACE, "%s%s%s: no default is legal, as %s; add one under `defaults`",
                site->op->name, *site->key ? " " : "", site->key, segops_last_error());
}

static int check_file(const Fill *fill, const Plan *plan, int arg) {
    Buffer contents = {0};
    const char *elements;
    int error = fill->path && plan->args[arg].present
                    ? host_fill(fill, &plan->args[arg], &plan->env, &contents, &elements)
                    : SEGOPS_OK;
    buffer_free(&contents);
    return error;
}

static int check_files(Problem *problem) {
    const Op *op = problem->site->op;
    for (int set = 0; set < op->data_count; set++) {
        Case input;
        if (!data_reads_files(op, &op->data[set]) ||
            !problem_case(problem, &problem->site->shape, false, set, &input))
            continue;
        for (int i = 0; i < op->call_arg_count; i++) {
            TRY(check_file(&op->data[set].fills[i], &problem->plan, i));
            if (op->reference.kind == REFERENCE_FILES)
                TRY(check_file(&op->reference.expected[i], &problem->plan, i));
        }
    }
    return SEGOPS_OK;
}

static int describe_bucket(const Job *job, int64_t limit, Problem *problem, json_t *buckets) {
    TRY(problem_open(job->buckets, &job->site, job->space, job->op, problem));
    bool exact;
    double count = search_count(&problem->search_space, limit, &exact);
    TRY(check_plans(problem));
    TRY(check_default(problem));
    TRY(check_files(problem));
    Buffer shape = {0}, by_default = {0};
    shape_print(job->site.op, &problem->binding[0], &shape);
    problem_print(problem, &problem->default_config, &by_default);
    json_array_append_new(
        buckets, json_pack("{ss,ss,sI,so,sb,ss,si}", "bucket", job->site.key, "tuned_at",
                           buffer_text(&shape), "bytes", (json_int_t)job->site.bytes, "candidates",
                           count_to_json(count), "exact_count", exact, "default",
                           buffer_text(&by_default), "timed_data_sets", problem->timed_count));
    buffer_free(&shape);
    buffer_free(&by_default);
    return SEGOPS_OK;
}

static json_t *describe_op(const Op *op, json_t *buckets) {
    json_t *params = json_object();
    double candidates = 0;
    for (const Param *param = op->params; param < op->params + op->param_count; param++) {
        json_t *values = json_array();
        for (int i = 0; i < param->value_count; i++)
            json_array_append_new(values, value_to_json(param->values[i]));
        json_object_set_new(params, param->name, values);
    }
    for (size_t i = 0; i < json_array_size(buckets); i++)
        candidates += json_number_value(json_object_get(json_array_get(buckets, i), "candidates"));
    return json_pack("{ss,so,so,so,sO,sb,sb}", "op", op->name, "params", params, "combinations",
                     count_to_json(op_combinations(op)), "candidates", count_to_json(candidates),
                     "buckets", buckets, "has_reference", op->reference.kind != REFERENCE_DEFAULT,
                     "has_source", op->launch.source->file.text != NULL);
}

static void print_count(double count, const char *noun, const char *after) {
    printf("%.15g %s%s%s", count, noun, count == 1 ? "" : "s", after);
}

static void print_bucket(const json_t *bucket) {
    const char *key = json_string_value(json_object_get(bucket, "bucket"));
    const char *shape = json_string_value(json_object_get(bucket, "tuned_at"));
    printf("  bucket %s%s%s: %s", *key ? key : "(all)", *shape ? ", tuned at " : "", shape,
           json_is_true(json_object_get(bucket, "exact_count")) ? "" : "about ");
    print_count(json_number_value(json_object_get(bucket, "candidates")), "candidate", "");
    puts(json_integer_value(json_object_get(bucket, "timed_data_sets"))
             ? ""
             : "; no timed data set applies");
}

static void print_op(const Op *op, const json_t *json) {
    const json_t *buckets = json_object_get(json, "buckets");
    printf("%s: ", op->name);
    print_count(op->param_count, "parameter", ", ");
    print_count(json_number_value(json_object_get(json, "combinations")), "combination", ", ");
    print_count((double)json_array_size(buckets), "bucket", " to tune\n");
    for (const Param *param = op->params; param < op->params + op->param_count; param++) {
        printf("  %s:", param->name);
        for (int i = 0; i < param->value_count; i++)
            printf(" %s", param->texts[i]);
        printf("%s%s\n", param->when ? "  when " : "", param->when ? param->when->text : "");
    }
    for (size_t i = 0; i < json_array_size(buckets); i++)
        print_bucket(json_array_get(buckets, i));
    if (op->reference.kind == REFERENCE_DEFAULT)
        printf(
            "  It has no reference: candidates are checked against its default configuration.\n");
    if (!op->launch.source->file.text)
        printf("  Its source, %s, is missing: it cannot be tuned until that is there.\n",
               op->launch.source->file.path);
}

static int check_ops(const JobList *list, json_t *ops) {
    const Space *space = list->spaces->all[0].space;
    int64_t limit = COUNTED_IN_ALL / (int64_t)list->count + COUNTED_AT_LEAST;
    Problem problem;
    int error = SEGOPS_OK;
    for (int op = 0; op < space->op_count && !error; op++) {
        json_t *buckets = json_array();
        for (const Job *job = list->jobs; job < list->jobs + list->count && !error; job++)
            if (job->op == op) {
                error = describe_bucket(job, limit, &problem, buckets);
                problem_close(&problem);
            }
        json_array_append_new(ops, describe_op(&space->ops[op], buckets));
        json_decref(buckets);
    }

    return error;
}

static void report(const Cli *cli, const JobList *list, json_t *ops) {
    const Space *space = list->spaces->all[0].space;
    double candidates = 0;
    for (int i = 0; i < space->op_count; i++) {
        candidates +=
            json_number_value(json_object_get(json_array_get(ops, (size_t)i), "candidates"));
        if (!cli->json)
            print_op(&space->ops[i], json_array_get(ops, (size_t)i));
    }
    if (cli->json) {
        cli_print_json(json_pack("{sb,ss,sI,so,sO}", "valid", true, "gpu", list->gpu.name,
                                 "buckets", (json_int_t)list->count, "candidates",
                                 count_to_json(candidates), "ops", ops));
        return;
    }
    printf("%s is valid: ", cli->operands[0]);
    print_count((double)list->count, "bucket", " and ");
    print_count(candidates, "candidate", " on ");
    printf("%s%s", list->gpu.name, list->untuned_count ? "; " : ".\n");
    if (list->untuned_count)
        print_count((double)list->untuned_count, "other bucket", " not tuned.\n");
}

/* T1 files are exchanged without their kernels; in a space of our own, a missing one is a slip. */
static bool may_lack_source(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, ".json") == 0;
}

int command_check(const Cli *cli) {
    Gpu gpu;
    const char *name = cli->operands[0];
    SpaceList spaces = {0};
    JobList list = {0};
    json_t *ops = json_array();
    int error = gpu_by_name(cli->gpu ? cli->gpu : "h100", &gpu);
    if (!error)
        error = spaces_append(&spaces, name,
                              &(SpaceOptions){.missing_source_ok = may_lack_source(name)});
    if (!error)
        error = space_check_params(spaces.all[0].space);
    if (!error)
        error = jobs_open(&gpu, &spaces, &list);
    if (!error)
        error = jobs_add_buckets(&list);
    if (!error)
        error = check_ops(&list, ops);
    if (!error)
        report(cli, &list, ops);
    json_decref(ops);
    jobs_free(&list);
    spaces_free(&spaces);
    return error ? cli_fail(cli, error) : EXIT_DONE;
}
