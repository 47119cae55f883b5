/* segtune bake: adds spaces and compiled binaries to a cache, so that it needs nothing else. */
#include "tuner/bake/bake.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/loss.h"

#include <string.h>

static void print_json(const Bake *bake, const char *written) {
    json_t *spaces = json_array();
    for (int i = 0; i < bake->spaces.count; i++)
        json_array_append_new(spaces, json_of_bytes(bake->spaces.all[i].name));
    cli_print_json(json_pack("{so,sI,sI,so,sI,sI,so}", "cache", json_of_bytes(written), "records",
                             (json_int_t)bake->listing.count, "stale",
                             (json_int_t)bake->stale_count, "spaces", spaces, "binaries",
                             (json_int_t)bake->batch.count, "binary_bytes",
                             (json_int_t)bake->batch.bytes, "loss", loss_to_json(&bake->thinning)));
}

static void print_text(const Bake *bake, const char *written) {
    size_t records = bake->listing.count;
    printf("Baked %s: %zu record%s and %zu binar%s of %zu KiB, from\n", written, records,
           plural(records), bake->batch.count, bake->batch.count == 1 ? "y" : "ies",
           (bake->batch.bytes + 1023) >> 10);
    for (int i = 0; i < bake->spaces.count; i++) {
        const NamedSpace *named = &bake->spaces.all[i];
        printf("  ");
        if (strcmp(named->name, BAKED_SPACE_NAME) == 0)
            printf("%s ", named->space->ops[0].name);
        print_inert(named->name);
        printf("\n");
    }
    loss_print(&bake->thinning);
}

static int read_and_bake(const Cli *cli, Buffer *path, Gpu *gpu, Bake *bake) {
    TRY(cli_cache_path(cli, path));
    if (cli->gpu)
        TRY(gpu_by_name(cli->gpu, gpu));
    bake->path = path->data;
    bake->target = cli->output && strcmp(cli->output, path->data) != 0 ? cli->output : NULL;
    TRY(loss_read(cli, &bake->most_loss));
    if (cli->loss && !bake->target)
        return FAIL(SEGOPS_ERR_ARGUMENT,
                    "--loss needs -o with a new file, so that the best winners are kept");
    bake->batch.only = cli->only;
    bake->extra_gpu = cli->gpu ? gpu : NULL;
    if (cli->space)
        TRY(spaces_add(&bake->spaces, cli->space));
    for (int i = 0; i < cli->operand_count; i++)
        TRY(spaces_add(&bake->spaces, cli->operands[i]));
    TRY(bake_run(bake));
    if (bake->stale_count)
        fprintf(stderr,
                "segtune: stale records: %zu. They are unchecked on this source: run segtune "
                "--refresh, and bake again\n",
                bake->stale_count);
    (cli->json ? print_json : print_text)(bake, bake->target ? bake->target : bake->path);
    return SEGOPS_OK;
}

int command_bake(const Cli *cli) {
    Buffer path = {0};
    Gpu gpu;
    Bake bake = {.batch.notice = cli_notice};
    int error = read_and_bake(cli, &path, &gpu, &bake);
    int status = error ? cli_fail(cli, error) : EXIT_DONE;
    bake_close(&bake);
    buffer_free(&path);
    return status;
}
