#include "tuner/run/warm_start.h"

#include "tuner/process/system.h"

#include <math.h>
#include <string.h>

/* Another model's winner for a bucket is as good a hint as this model's for the next bucket. */
static const double OTHER_MODEL_DISTANCE = 1;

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
    pthread_mutex_unlock(&start->lock);
    return error;
}

static bool is_among(const Config *config, const Config *configs, int count) {
    for (int i = 0; i < count; i++)
        if (config_equal(config, &configs[i]))
            return true;
    return false;
}

static const Hint *find_nearest(const WarmStart *start, const Site *site, const Config *taken,
                                int taken_count) {
    const Hint *nearest = NULL;
    double least = INFINITY;
    for (size_t i = 0; i < start->count; i++) {
        const Hint *hint = &start->hints[i];
        if (hint->op != site->op || is_among(&hint->config, taken, taken_count))
            continue;
        double distance = bucket_distance(site->op, &site->bucket, &hint->bucket) +
                          (hint->gpu == site->gpu ? 0 : OTHER_MODEL_DISTANCE);
        if (distance < least) {
            least = distance;
            nearest = hint;
        }
    }
    return nearest;
}

int warm_start_nearest(WarmStart *start, const Site *site, Config *configs, int most) {
    int count = 0;
    pthread_mutex_lock(&start->lock);
    for (const Hint *hint; count < most && (hint = find_nearest(start, site, configs, count));)
        configs[count++] = hint->config;
    pthread_mutex_unlock(&start->lock);
    return count;
}
