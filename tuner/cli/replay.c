/* segtune --replay TABLE: searches a recorded table. */
#include "base/error.h"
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

static void print_json(const TimeTable *table, const SearchOptions *options, const Replay *replay) {
    const TableRow *best = replay->best;
    json_t *params = best ? json_object() : NULL;
    for (int i = 0; best && i < table->param_count; i++)
        json_object_set_new(params, table->names[i], value_json(table, i, best->at[i]));
    cli_print_json(json_pack(
        "{so? sI so? so? so? so? sI sI ss sI sI}", "best_ms", best ? json_real(best->ms) : NULL,
        "evaluations", (json_int_t)replay->evaluations, "best", params, "best_at",
        best ? json_integer(replay->best_at) : NULL, "optimum_ms", json_real(replay->optimum_ms),
        "fraction_of_optimum", best ? json_real(replay->optimum_ms / best->ms) : NULL, "failures",
        (json_int_t)replay->failures, "configurations", (json_int_t)table->row_count, "strategy",
        replay->strategy, "budget", (json_int_t)options->budget, "seed",
        (json_int_t)options->seed));
}

static void print_text(const TimeTable *table, const Replay *replay) {
    printf("%s search: %" PRId64 " of %zu configurations tried, %" PRId64 " failed\n",
           replay->strategy, replay->evaluations, table->row_count, replay->failures);
    const TableRow *best = replay->best;
    if (!best)
        return;
    printf("best: %.7g ms at trial %" PRId64 "; the optimum is %.7g ms (%.3f)\n", best->ms,
           replay->best_at, replay->optimum_ms, replay->optimum_ms / best->ms);
    for (int i = 0; i < table->param_count; i++)
        printf("  %s = %s\n", table->names[i], table->values[i][best->at[i]]);
}

int command_replay(const Cli *cli) {
    Arena arena = {0};
    SearchOptions options;
    TimeTable table;
    Replay replay;
    int error = read_options(cli, &options);
    if (!error)
        error = time_table_read(cli->replay, &arena, &table);
    if (!error)
        error = replay_table(&table, &options, &replay);
    if (!error && cli->json)
        print_json(&table, &options, &replay);
    else if (!error)
        print_text(&table, &replay);
    arena_free(&arena);
    if (error)
        return cli_fail(cli, error);
    if (!replay.best)
        fprintf(stderr, "segtune: every configuration that was tried failed\n");
    return replay.best ? EXIT_DONE : EXIT_FAILED;
}
