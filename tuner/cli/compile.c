/* segtune compile: puts all that a space's calls could need into the user's cache folder. */
#include "runtime/cuda/driver.h"
#include "tuner/bake/batch.h"
#include "tuner/cli/commands.h"

static int list_gpus(const Cli *cli, GpuList *gpus) {
    Gpu gpu;
    if (cli->gpu) {
        TRY(gpu_by_name(cli->gpu, &gpu));
        return gpu_list_add(gpus, &gpu);
    }
    int count;
    TRY(driver_load());
    TRY(CU(DeviceGetCount, &count));
    for (int device = 0; device < count; device++) {
        TRY(gpu_query(device, &gpu));
        TRY(gpu_list_add(gpus, &gpu));
    }
    return SEGOPS_OK;
}

/* The library would pass over a cache that it cannot read. */
static int check_cache(const char *path) {
    Cache *cache;
    TRY(cache_open(path, &cache));
    cache_close(cache);
    return SEGOPS_OK;
}

static int compile_spaces(const Cli *cli, SpaceList *spaces, BakeBatch *batch) {
    for (int i = 0; i < cli->operand_count; i++)
        TRY(spaces_add(spaces, cli->operands[i]));
    if (!cli->operand_count)
        TRY(spaces_add_all_shipped(spaces));
    if (cli->cache)
        TRY(check_cache(cli->cache));
    TRY(list_gpus(cli, &batch->gpus));
    TRY(binaries_check_folder());
    TRY(batch_open(batch));
    const char *caches[] = {cli->cache, NULL};
    for (int i = 0; i < spaces->count; i++)
        TRY(batch_add_space(batch, &spaces->all[i], cli->cache ? caches : NULL, NULL, NULL));
    return batch_finish(batch);
}

static void print_totals(const Cli *cli, const BakeBatch *batch) {
    int compiled = compiler_pool_totals(batch->pool).compiled;
    if (cli->json)
        cli_print_json(json_pack("{sI si sI}", "binaries", (json_int_t)batch->count, "compiled",
                                 compiled, "binary_bytes", (json_int_t)batch->bytes));
    else
        printf("%zu binar%s ready, of which %d had to be compiled\n", batch->count,
               batch->count == 1 ? "y is" : "ies are", compiled);
}

int command_compile(const Cli *cli) {
    SpaceList spaces = {0};
    /* Only a driver tells whether it takes the shipped binaries. */
    BakeBatch batch = {.notice = cli_notice, .only = cli->only, .takes_shipped = !cli->gpu};
    int error = compile_spaces(cli, &spaces, &batch);
    int status = error ? cli_fail(cli, error) : EXIT_DONE;
    if (!error)
        print_totals(cli, &batch);
    batch_close(&batch);
    spaces_free(&spaces);
    return status;
}
