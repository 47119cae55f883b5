/* segtune bake: adds spaces and compiled binaries to a cache, so that it needs nothing else. */
#include "tuner/cli/commands.h"
#include "tuner/manage/bakery.h"
#include "tuner/manage/listing.h"

static int report(const Cli *cli, const char *path, const BakeTotals *totals) {
    if (cli->json)
        cli_print_json(json_pack("{so,sI,sI,sI}", "cache", json_of_bytes(path), "records",
                                 (json_int_t)totals->records, "spaces", (json_int_t)totals->spaces,
                                 "binaries", (json_int_t)totals->binaries));
    else
        printf("Baked %s: %zu record%s, %zu space%s, %zu binar%s.\n", path, totals->records,
               plural(totals->records), totals->spaces, plural(totals->spaces), totals->binaries,
               totals->binaries == 1 ? "y" : "ies");
    return EXIT_DONE;
}

static int bake(const Cli *cli, const char *source, const char *target, Bakery *bakery,
                BakeTotals *totals) {
    TRY(bakery_open(source, bakery));
    if (cli->space)
        TRY(bakery_add_space(bakery, cli->space));
    for (int i = 0; i < cli->operand_count; i++)
        TRY(bakery_add_space(bakery, cli->operands[i]));
    Gpu named;
    if (cli->gpu)
        TRY(gpu_by_name(cli->gpu, &named));
    return bakery_bake(bakery, cli->gpu ? &named : NULL, target, totals);
}

int command_bake(const Cli *cli) {
    Buffer source = {0};
    Bakery bakery = {0};
    BakeTotals totals;
    int error = cli_cache_path(cli, &source);
    const char *target = cli->output ? cli->output : source.data;
    if (!error)
        error = bake(cli, source.data, target, &bakery, &totals);
    int status = error ? cli_fail(cli, error) : report(cli, target, &totals);
    bakery_close(&bakery);
    buffer_free(&source);
    return status;
}
