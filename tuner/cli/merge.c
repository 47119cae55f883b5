/* segtune merge: joins caches and their trial logs, and names the files and shards it lacked. */
#include "tuner/store/merge.h"
#include "tuner/cli/commands.h"
#include "tuner/store/listing.h"
#include "tuner/store/shard_marks.h"
#include "tuner/store/trial_log_join.h"

#include <stdlib.h>

typedef struct {
    const Cli *cli;
    Buffer target;
    Listing *sources;      /* one for each operand */
    Buffer records, blobs; /* of all sources */
    size_t merged_count, record_count, trial_count;
    json_t *unreadable, *missing_shards;
} Merge;

static int gather(Merge *merge, const char *path, Listing *source) {
    int error = listing_open(path, source);
    if (error == SEGOPS_ERR_MEMORY)
        return error;
    if (error) {
        fprintf(stderr, "segtune: %s\n", segops_last_error());
        json_t *file = json_pack("{so so}", "path", json_of_bytes(path), "error",
                                 json_of_bytes(segops_last_error()));
        return json_array_append_new(merge->unreadable, file) ? FAIL_MEMORY() : SEGOPS_OK;
    }
    const Blob *blobs;
    size_t blob_count = cache_blobs(source->cache, "", &blobs);
    buffer_append(&merge->records, source->records, source->count * sizeof(Record));
    buffer_append(&merge->blobs, blobs, blob_count * sizeof(Blob));
    merge->merged_count++;
    return merge->records.failed || merge->blobs.failed ? FAIL_MEMORY() : SEGOPS_OK;
}

static int write_target(Merge *merge) {
    const char *target = merge->target.data;
    CacheChange change = {.records = (const Record *)merge->records.data,
                          .record_count = merge->records.length / sizeof(Record),
                          .blobs = (const Blob *)merge->blobs.data,
                          .blob_count = merge->blobs.length / sizeof(Blob),
                          .outranks = record_outranks};
    TRY(cache_update(target, &change));
    TRY(trial_log_join(merge->cli->operands, (size_t)merge->cli->operand_count, target,
                       &merge->trial_count));
    Cache *result;
    TRY(cache_open(target, &result));
    int error = cache_verify(result, &merge->record_count);
    if (!error)
        error = shards_find_missing(change.blobs, change.blob_count, result, merge->missing_shards);
    cache_close(result);
    return error;
}

static void report(const Merge *merge) {
    for (size_t i = 0; i < json_array_size(merge->missing_shards); i++) {
        const char *run;
        int index, count;
        json_unpack(json_array_get(merge->missing_shards, i), "{ss si si}", "run", &run, "shard",
                    &index, "of", &count);
        fprintf(stderr, "segtune: shard %d/%d of run %s is missing or unfinished\n", index, count,
                run);
    }
    if (merge->cli->json)
        cli_print_json(json_pack("{so sI sI sI sO sO}", "cache", json_of_bytes(merge->target.data),
                                 "merged", (json_int_t)merge->merged_count, "records",
                                 (json_int_t)merge->record_count, "trials_added",
                                 (json_int_t)merge->trial_count, "unreadable", merge->unreadable,
                                 "missing_shards", merge->missing_shards));
    else if (merge->merged_count)
        printf("Merged %zu cache%s into %s, which now has %zu record%s\n", merge->merged_count,
               plural(merge->merged_count), merge->target.data, merge->record_count,
               plural(merge->record_count));
}

static int merge_all(Merge *merge) {
    if (!merge->sources)
        return FAIL_MEMORY();
    TRY(cli_cache_path(merge->cli, &merge->target));
    for (int i = 0; i < merge->cli->operand_count; i++)
        TRY(gather(merge, merge->cli->operands[i], &merge->sources[i]));
    if (merge->merged_count)
        TRY(write_target(merge));
    report(merge);
    return SEGOPS_OK;
}

int command_merge(const Cli *cli) {
    Merge merge = {.cli = cli,
                   .sources = calloc((size_t)cli->operand_count, sizeof(Listing)),
                   .unreadable = json_array(),
                   .missing_shards = json_array()};
    int error = merge_all(&merge);
    bool whole = !json_array_size(merge.unreadable) && !json_array_size(merge.missing_shards);
    for (int i = 0; merge.sources && i < cli->operand_count; i++)
        listing_close(&merge.sources[i]);
    free(merge.sources);
    buffer_free(&merge.target);
    buffer_free(&merge.records);
    buffer_free(&merge.blobs);
    json_decref(merge.unreadable);
    json_decref(merge.missing_shards);
    return error ? cli_fail(cli, error) : whole ? EXIT_DONE : EXIT_FAILED;
}
