/* segtune --replay TABLE: searches a recorded table. */
#include "base/json.h"
#include "tuner/cli/commands.h"
#include "tuner/eval/table_replay.h"

#include <inttypes.h>
#include <math.h>

enum { DEFAULT_BUDGET = 64 };

static int read_options(const Cli *cli, SearchOptions *options) {
    int64_t seed = 0;
    *options = (SearchOptions){.strategy = cli->strategy, .budget = DEFAULT_BUDGET};
    if (cli->budget)
        TRY(cli_integer("--budget", cli->budget, 1, INT64_MAX, &options->budget));
    if (cli->seed)
        TRY(cli_integer("--seed", cli->seed, 0, INT64_MAX, &seed));
    options->seed = (uint64_t)seed;
    return SEGOPS_OK;
}

static json_t *value_json(const TimeTable *table, int param, int value) {
    const double *numbers = table->dimensions[param].numbers;
    if (!numbers)
        return json_string(table->values[param][value]);
    bool whole = numbers[value] == rint(numbers[value]) && fabs(numbers[value]) < 0x1p63;
    return whole ? json_integer((json_int_t)numbers[value]) : json_real(numbers[value]);
}

/* NAN where ratios mean nothing. */
static double fraction_of_optimum(const TimeTable *table, const Replay *replay) {
    return replay->best && table->has_ratios ? replay->optimum->cost / replay->best->cost : NAN;
}

/* json_real() of NAN is NULL, which becomes null. */
static json_t *replay_json(const TimeTable *table, const SearchOptions *options,
                           const Replay *replay) {
    const TableRow *best = replay->best;
    json_t *params = best ? json_object() : NULL, *results = json_array();
    for (int i = 0; best && i < table->param_count; i++)
        json_object_set_new(params, table->names[i], value_json(table, i, best->at[i]));
    for (int i = 0; i < table->result_count; i++)
        json_array_append_new(results, json_string(table->result_names[i]));
    return json_pack(
        "{so? sI so? so? so? so? so sb so? so? so sI sI ss sI sI}", "best_ms",
        json_real(best ? best->ms : NAN), "evaluations", (json_int_t)replay->evaluations, "best",
        params, "best_at", best ? json_integer(replay->best_at) : NULL, "optimum_ms",
        json_real(replay->optimum->ms), "fraction_of_optimum",
        json_real(fraction_of_optimum(table, replay)), "objective",
        json_of_bytes(table->objective.name), "maximize", table->objective.maximize, "best_value",
        json_real(best ? best->value : NAN), "optimum_value", json_real(replay->optimum->value),
        "result_columns", results, "failures", (json_int_t)replay->failures, "configurations",
        (json_int_t)table->row_count, "strategy", replay->strategy, "budget",
        (json_int_t)options->budget, "seed", (json_int_t)options->seed);
}

static void print_text(const TimeTable *table, const Replay *replay) {
    for (int i = 0; i < table->result_count; i++)
        printf("'%s' looks like a result, so it is not searched\n", table->result_names[i]);
    printf("%s search: %" PRId64 " of %zu configurations tried, %" PRId64 " failed\n",
           replay->strategy, replay->evaluations, table->row_count, replay->failures);
    const TableRow *best = replay->best;
    if (!best)
        return;
    const char *unit = objective_is_time(table->objective) ? "ms" : table->objective.name;
    printf("best: %.7g %s at trial %" PRId64 "; the optimum is %.7g %s", best->value, unit,
           replay->best_at, replay->optimum->value, unit);
    printf(table->has_ratios ? " (%.3f)\n" : "\n", fraction_of_optimum(table, replay));
    for (int i = 0; i < table->param_count; i++)
        printf("  %s = %s\n", table->names[i], table->values[i][best->at[i]]);
}

/* Adds the bucket to `buckets` with --json, and else prints it. */
static void show_bucket(const Cli *cli, const TimeTable *table, const SearchOptions *options,
                        const Replay *replay, json_t *buckets) {
    const char *const *parts = table->scope.parts;
    if (!cli->json) {
        if (*parts[SCOPE_OP])
            printf("%s %s on %s\n", parts[SCOPE_OP], parts[SCOPE_BUCKET], parts[SCOPE_GPU]);
        print_text(table, replay);
        return;
    }
    json_t *bucket = replay_json(table, options, replay);
    for (int i = 0; *parts[SCOPE_OP] && i < SCOPE_PARTS; i++)
        json_object_set_new(bucket, scope_part_name(i), json_of_bytes(parts[i]));
    json_array_append_new(buckets, bucket);
}

static int replay_file(const Cli *cli, Arena *arena, json_t *buckets, bool *has_failed) {
    SearchOptions options;
    TimeTable first;
    TRY(read_options(cli, &options));
    TRY(time_table_read(cli->replay, cli->objective, arena, &first));
    for (const TimeTable *table = &first; table; table = table->next) {
        Replay replay;
        TRY(replay_table(table, &options, &replay));
        show_bucket(cli, table, &options, &replay, buckets);
        *has_failed |= !replay.best;
    }
    if (cli->json)
        cli_print_json(first.next ? json_pack("{sO}", "buckets", buckets)
                                  : json_incref(json_array_get(buckets, 0)));
    return SEGOPS_OK;
}

int command_replay(const Cli *cli) {
    Arena arena = {0};
    json_t *buckets = json_array();
    bool has_failed = false;
    int error = buckets ? replay_file(cli, &arena, buckets, &has_failed) : FAIL_MEMORY();
    json_decref(buckets);
    arena_free(&arena);
    if (error)
        return cli_fail(cli, error);
    if (has_failed)
        fprintf(stderr, "segtune: every configuration that was tried failed\n");
    return has_failed ? EXIT_FAILED : EXIT_DONE;
}
