#include "tuner/store/shard_marks.h"

#include "base/json.h"
#include "base/text.h"

#include <string.h>

bool shard_mark_parse(const char *name, ShardMark *mark) {
    char index[16], count[16];
    int end = 0;
    if (sscanf(name, SHARD_PREFIX "%255[^/]/%15[0-9]/%15[0-9]%n", mark->run, index, count, &end) !=
        3)
        return false;
    mark->is_done = !name[end];
    return (mark->is_done || strcmp(name + end, SHARD_BEGUN) == 0) &&
           text_to_int(index, &mark->index) && text_to_int(count, &mark->count) &&
           mark->index < mark->count && mark->count <= MOST_SHARDS;
}

static int find_missing_of_run(const ShardMark *sample, const Cache *cache, json_t *missing) {
    Buffer is_present = {0};
    if (!buffer_extend(&is_present, (size_t)sample->count))
        return FAIL_MEMORY();
    memset(is_present.data, false, is_present.length);
    const Blob *blobs;
    ShardMark shard;
    for (size_t i = 0, count = cache_blobs(cache, SHARD_PREFIX, &blobs); i < count; i++)
        if (shard_mark_parse(blobs[i].name, &shard) && shard.is_done &&
            shard.count == sample->count && strcmp(shard.run, sample->run) == 0)
            is_present.data[shard.index] = true;
    int failed = 0;
    for (int i = 0; i < sample->count; i++)
        if (!is_present.data[i])
            failed |= json_array_append_new(missing, json_pack("{so si si}", "run",
                                                               json_of_bytes(sample->run), "shard",
                                                               i, "of", (int)sample->count));
    buffer_free(&is_present);
    return failed ? FAIL_MEMORY() : SEGOPS_OK;
}

int shards_find_missing(const Blob *blobs, size_t count, const Cache *cache, json_t *missing) {
    json_t *runs_done = json_object();
    int error = SEGOPS_OK;
    for (size_t i = 0; !error && i < count; i++) {
        ShardMark shard;
        if (!shard_mark_parse(blobs[i].name, &shard))
            continue;
        char run[2 * SHARD_RUN_BYTES];
        snprintf(run, sizeof run, "%s/%d", shard.run, (int)shard.count);
        if (json_object_get(runs_done, run))
            continue;
        error = json_object_set_new_nocheck(runs_done, run, json_true())
                    ? FAIL_MEMORY()
                    : find_missing_of_run(&shard, cache, missing);
    }
    json_decref(runs_done);
    return error;
}
