/* segtune header: writes a space's winners as a C header. */
#include "tuner/header/header.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/loss.h"
#include "tuner/cli/output.h"
#include "tuner/store/gpu_list.h"

#include <string.h>
#include <sys/stat.h>

typedef struct {
    const Cli *cli;
    SpaceList spaces;
    Buffer path, text;
    Listing listing;
    Thinning thinning;
    segops *handle;
    GpuList gpus;
    HeaderCounts counts;
} HeaderRun;

/* Those that the op has records of, in any cache that it is served from. */
static int list_gpus(HeaderRun *run, const char *op) {
    run->gpus.count = 0;
    for (int i = 0; i < run->handle->layer_count; i++) {
        const Cache *cache = run->handle->current->layers[i].cache;
        Record *records;
        size_t count = 0;
        if (cache)
            TRY(cache_records(cache, op, &run->listing.memory, &records, &count));
        for (size_t r = 0; r < count; r++)
            TRY(gpu_list_add_record(&run->gpus, &records[r]));
    }
    return SEGOPS_OK;
}

static int open_handle(HeaderRun *run) {
    const Cli *cli = run->cli;
    const char *name = cli->operands[0];
    double most_loss;
    TRY(loss_read(cli, &most_loss));
    TRY(spaces_add(&run->spaces, name));
    TRY(cli_cache_path(cli, &run->path));
    if (cli->cache || cli->loss)
        TRY(listing_open(run->path.data, &run->listing));
    if (cli->loss)
        TRY(thinning_run(run->path.data, &run->spaces, most_loss, &run->listing, &run->thinning));
    segops_options options = SEGOPS_INIT(segops_options);
    const char *caches[] = {cli->loss ? run->thinning.path : cli->cache, NULL};
    options.spaces = (const char *[]){space_name_is_shipped(name) ? NULL : name, NULL};
    options.caches = caches[0] ? caches : NULL;
    return segops_open(&options, &run->handle);
}

/* Headers of the user's own lie in the same folders. */
static int check_output(const char *path) {
    char start[sizeof HEADER_START] = "";
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    size_t length = file ? fread(start, 1, sizeof start - 1, file) : 0;
    if (file)
        fclose(file);
    if (length && strcmp(start, HEADER_START) != 0)
        return FAIL(SEGOPS_ERR_ARGUMENT,
                    "-o %s would overwrite a file that segtune header did not write", path);
    return SEGOPS_OK;
}

static int write_header(HeaderRun *run) {
    const Cli *cli = run->cli;
    if (!cli->output)
        return FAIL(SEGOPS_ERR_ARGUMENT, "name the header with -o FILE.h");
    TRY(check_output(cli->output));
    TRY(open_handle(run));
    const Space *space = run->spaces.all[0].space;
    header_begin(&run->text);
    for (int i = 0; i < space->op_count; i++) {
        segops_op *op;
        const char *name = space->ops[i].name;
        TRY(space_name_is_shipped(cli->operands[0]) ? handle_find_shipped(run->handle, name, &op)
                                                    : segops_find(run->handle, name, &op));
        TRY(list_gpus(run, name));
        TRY(header_add_op(op, run->gpus.all, run->gpus.count, &run->counts, &run->text));
    }
    TRY(buffer_check(&run->text));
    return output_write(cli->output, run->path.data, &run->text);
}

static void report(const HeaderRun *run) {
    const HeaderCounts *counts = &run->counts;
    if (counts->stale)
        fprintf(stderr,
                "segtune: stale winners that are left out: %zu. Run segtune --refresh, and write "
                "the header again\n",
                counts->stale);
    else if (!counts->winners)
        cli_notice(NULL, "the space has no winners yet, so the header gives only its defaults");
    if (run->cli->json) {
        cli_print_json(json_pack("{so,sI,sI,sI,so}", "header", json_of_bytes(run->cli->output),
                                 "winners", (json_int_t)counts->winners, "configs",
                                 (json_int_t)counts->configs, "stale", (json_int_t)counts->stale,
                                 "loss", loss_to_json(&run->thinning)));
        return;
    }
    printf("Wrote %s: %zu winner%s, and %zu configuration%s with the defaults.\n", run->cli->output,
           counts->winners, plural(counts->winners), counts->configs, plural(counts->configs));
    loss_print(&run->thinning);
}

int command_header(const Cli *cli) {
    HeaderRun run = {.cli = cli};
    int error = write_header(&run), status = error ? cli_fail(cli, error) : EXIT_DONE;
    if (!error && strcmp(cli->output, "-") != 0)
        report(&run);
    segops_close(run.handle);
    thinning_close(&run.thinning);
    listing_close(&run.listing);
    spaces_free(&run.spaces);
    buffer_free(&run.path);
    buffer_free(&run.text);
    free(run.gpus.all);
    return status;
}
