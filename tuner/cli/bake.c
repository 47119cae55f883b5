/* segtune bake: adds spaces and compiled binaries to a cache, so that it needs nothing else. */
#include "tuner/cli/commands.h"
#include "tuner/manage/bakery.h"

#include <string.h>

static void print_json(const Bakery *bakery, const char *written) {
    json_t *spaces = json_array();
    for (int i = 0; i < bakery->spaces.count; i++)
        json_array_append_new(spaces, json_of_bytes(bakery->spaces.all[i].name));
    cli_print_json(json_pack("{so,sI,sI,so,sI,sI}", "cache", json_of_bytes(written), "records",
                             (json_int_t)bakery->listing.count, "stale",
                             (json_int_t)bakery->stale_count, "spaces", spaces, "binaries",
                             (json_int_t)bakery->binary_count, "binary_bytes",
                             (json_int_t)bakery->binary_bytes));
}

static void print_text(const Bakery *bakery, const char *written) {
    size_t records = bakery->listing.count;
    printf("Baked %s: %zu record%s and %zu binar%s of %zu KiB, from\n", written, records,
           plural(records), bakery->binary_count, bakery->binary_count == 1 ? "y" : "ies",
           (bakery->binary_bytes + 1023) >> 10);
    for (int i = 0; i < bakery->spaces.count; i++) {
        const NamedSpace *named = &bakery->spaces.all[i];
        printf("  ");
        if (strcmp(named->name, BAKED_SPACE_NAME) == 0)
            printf("%s ", named->space->ops[0].name);
        print_inert(named->name);
        printf("\n");
    }
}

static int bake(const Cli *cli, Buffer *path, Gpu *gpu, Bakery *bakery) {
    TRY(cli_cache_path(cli, path));
    if (cli->gpu)
        TRY(gpu_by_name(cli->gpu, gpu));
    bakery->path = path->data;
    bakery->target = cli->output && strcmp(cli->output, path->data) != 0 ? cli->output : NULL;
    bakery->only = cli->only;
    bakery->extra_gpu = cli->gpu ? gpu : NULL;
    if (cli->space)
        TRY(spaces_add(&bakery->spaces, cli->space));
    for (int i = 0; i < cli->operand_count; i++)
        TRY(spaces_add(&bakery->spaces, cli->operands[i]));
    TRY(bakery_bake(bakery));
    if (bakery->stale_count)
        fprintf(stderr,
                "segtune: stale records: %zu. They are unchecked on this source: run segtune "
                "--refresh, and bake again\n",
                bakery->stale_count);
    (cli->json ? print_json : print_text)(bakery, bakery->target ? bakery->target : bakery->path);
    return SEGOPS_OK;
}

int command_bake(const Cli *cli) {
    Buffer path = {0};
    Gpu gpu;
    Bakery bakery = {0};
    int error = bake(cli, &path, &gpu, &bakery);
    int status = error ? cli_fail(cli, error) : EXIT_DONE;
    bakery_close(&bakery);
    buffer_free(&path);
    return status;
}
