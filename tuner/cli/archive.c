/* segtune archive: writes the binaries that an installation has beside its shipped caches. */
#include "cache/archive.h"
#include "runtime/compile/shipped.h"
#include "tuner/bake/batch.h"
#include "tuner/cli/commands.h"
#include "tuner/store/listing.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    SpaceList spaces;
    CallList calls;
    Buffer paths; /* of the shipped caches, each with its NUL */
    const char **caches;
    size_t cache_count;
    BakeBatch batch;
} Archiving;

static int add_gpus_of(const char *cache, GpuList *gpus) {
    Listing listing;
    int error = listing_open(cache, &listing);
    for (size_t i = 0; i < listing.count && !error; i++)
        error = gpu_list_add_record(gpus, &listing.records[i]);
    listing_close(&listing);
    return error;
}

static int find_caches(Archiving *job) {
    TRY(cache_shipped_paths(&job->paths));
    for (size_t at = 0; at < job->paths.length; at += strlen(job->paths.data + at) + 1) {
        TRY(PUSH(job->caches, job->cache_count, job->paths.data + at));
        TRY(add_gpus_of(job->paths.data + at, &job->batch.gpus));
    }
    if (!job->batch.gpus.count)
        return FAIL(SEGOPS_ERR_NOT_FOUND, "no shipped cache names a GPU to compile for");
    return PUSH(job->caches, job->cache_count, NULL);
}

static int write_units(const BakeBatch *batch, const char *path) {
    Archived *binaries;
    TRY(ALLOCATE(binaries, batch->count + 1));
    for (size_t i = 0; i < batch->count; i++) {
        const Binary *binary = batch->units[i]->binary;
        binaries[i] = (Archived){shipped_binary_key(binary->node.key), binary->compiler_version,
                                 binary->bytes.data, binary->bytes.length};
    }
    int error = archive_write(path, binaries, batch->count);
    free(binaries);
    return error;
}

static int make_archive(const Cli *cli, Archiving *job) {
    if (!cli->output)
        return FAIL(SEGOPS_ERR_ARGUMENT, "archive needs -o FILE");
    TRY(spaces_add_all_shipped(&job->spaces));
    TRY(call_list_read(cli->operands[0], &job->spaces, &job->calls));
    TRY(find_caches(job));
    TRY(batch_open(&job->batch));
    for (int i = 0; i < job->spaces.count; i++)
        TRY(batch_add_space(&job->batch, &job->spaces.all[i], job->caches, NULL, NULL));
    TRY(batch_finish(&job->batch));
    return write_units(&job->batch, cli->output);
}

int command_archive(const Cli *cli) {
    Archiving job = {.batch = {.notice = cli_notice,
                               .calls = &job.calls,
                               .is_only_served = true,
                               .takes_shipped = true}};
    int error = make_archive(cli, &job);
    int status = error ? cli_fail(cli, error) : EXIT_DONE;
    if (!error)
        printf("Wrote %s: %zu binar%s of %zu KiB\n", cli->output, job.batch.count,
               job.batch.count == 1 ? "y" : "ies", (job.batch.bytes + 1023) >> 10);
    batch_close(&job.batch);
    free((void *)job.caches);
    buffer_free(&job.paths);
    call_list_free(&job.calls);
    spaces_free(&job.spaces);
    return status;
}
