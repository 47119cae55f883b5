#include "tuner/run/warm_start.h"

#include "tuner/process/system.h"

#include <math.h>
#include <string.h>

/* Another model's winner for a bucket is as good a hint as this model's for the next bucket. */
static const double OTHER_MODEL_DISTANCE = 1;

/* Buckets are tuned after their neighbours, so in a long run the latest winners are enough. */
enum { LATEST_WINNERS = 512 };

static bool read_bounds(const Op *op, const Gpu *gpu, const Record *record, Bucket *bucket) {
    Env env = {.gpu = gpu};
    if (!record->exact)
        return bucket_parse(op, record->bucket, bucket);
    if (shape_parse(op, record->bucket, &env))
        return false;
    *bucket = bucket_around(op, &env);
    return true;
}

static int learn_op(WarmStart *start, const History *history, const Op *op, const Gpu *gpu) {
    for (size_t i = 0; i < history->record_count; i++) {
        const Record *record = &history->records[i];
        Hint hint = {.op = op, .gpu = record_is_of_gpu(record, gpu) ? gpu : NULL};
        if (strcmp(record->op, op->name) == 0 && read_bounds(op, gpu, record, &hint.bucket) &&
            !config_from_settings(op, record->params, record->param_count, &hint.config))
            TRY(PUSH(start->hints, start->count, hint));
    }
    return SEGOPS_OK;
}

int warm_start_learn(WarmStart *start, const History *history, const SpaceList *spaces,
                     const Gpu *gpu) {
    for (int space = 0; space < spaces->count; space++)
        for (int op = 0; op < spaces->all[space].space->op_count; op++)
            TRY(learn_op(start, history, &spaces->all[space].space->ops[op], gpu));
    return SEGOPS_OK;
}

int warm_start_add(WarmStart *start, const Site *site, const Config *winner) {
    pthread_mutex_lock(&start->lock);
    int error =
        PUSH(start->hints, start->count, (Hint){site->op, site->gpu, site->bucket, *winner});
    start->added_count += !error;
    pthread_mutex_unlock(&start->lock);
    return error;
}

typedef struct {
    Config *configs; /* distinct, the nearest first */
    double distances[MOST_HINTS];
    int count;
} Nearest;

static void offer(Nearest *nearest, const Config *config, double distance) {
    if (nearest->count == MOST_HINTS && distance >= nearest->distances[MOST_HINTS - 1])
        return;
    int at = 0;
    while (at < nearest->count && !config_equal(config, &nearest->configs[at]))
        at++;
    if (at < nearest->count && distance >= nearest->distances[at])
        return;
    if (at == nearest->count)
        at = nearest->count < MOST_HINTS ? nearest->count++ : MOST_HINTS - 1;
    for (; at > 0 && nearest->distances[at - 1] > distance; at--) {
        nearest->configs[at] = nearest->configs[at - 1];
        nearest->distances[at] = nearest->distances[at - 1];
    }
    nearest->configs[at] = *config;
    nearest->distances[at] = distance;
}

int warm_start_nearest(WarmStart *start, const Site *site, Config configs[MOST_HINTS]) {
    Nearest nearest = {.configs = configs};
    pthread_mutex_lock(&start->lock);
    size_t first = start->added_count < LATEST_WINNERS ? 0 : start->count - LATEST_WINNERS;
    for (size_t i = first; i < start->count; i++) {
        const Hint *hint = &start->hints[i];
        if (hint->op->name == site->op->name) /* a recording has a copy of the op */
            offer(&nearest, &hint->config,
                  bucket_distance(site->op, &site->bucket, &hint->bucket) +
                      (hint->gpu == site->gpu ? 0 : OTHER_MODEL_DISTANCE));
    }
    pthread_mutex_unlock(&start->lock);
    return nearest.count;
}
