#include "tests/support/release.h"

#include "runtime/plan/bucket.h"
#include "runtime/plan/plan.h"

#include <string.h>

static int check_bucket(const Op *op, const Record *record, const Env *tuned_at) {
    Buckets buckets;
    Bucket stored;
    TRY(buckets_make(op, tuned_at->gpu, &buckets));
    Bucket current = buckets_get(&buckets, buckets_locate(&buckets, tuned_at));
    if (!bucket_parse(op, record->bucket, &stored) || !bucket_equal(op, &stored, &current))
        return FAIL(SEGOPS_ERR_CACHE, "the space has no such bucket");
    return SEGOPS_OK;
}

static int check_record(const Op *op, const Gpu *gpu, const Record *record) {
    Freshness freshness = freshness_for(op, record);
    if (freshness != FRESHNESS_FRESH)
        return FAIL(SEGOPS_ERR_CACHE, "it is %s", freshness_name(freshness));
    if (!*record->driver || !*record->compiler || !*record->date ||
        !strcmp(record->timer, "replay"))
        return FAIL(SEGOPS_ERR_CACHE, "it lacks the driver, compiler and date of a real run");
    if (*record->warning)
        return FAIL(SEGOPS_ERR_CACHE, "the GPU was %s when it was tuned", record->warning);
    Config config;
    Plan plan = {.env.gpu = gpu};
    TRY(config_from_settings(op, record->params, record->param_count, &config));
    TRY(shape_parse(op, record->tuned_at, &plan.env));
    if (!record->exact)
        TRY(check_bucket(op, record, &plan.env));
    TRY(plan_arguments(op, &plan));
    return plan_config(&config, &plan);
}

static void check_op(const Op *op, const Gpu *gpu, const Record *records, size_t count,
                     Buffer *faults) {
    size_t found = 0, unfit = 0;
    for (const Record *record = records; count; record++, count--) {
        if (strcmp(record->op, op->name) != 0 || strcmp(record->gpu, gpu->name) != 0 ||
            record->cc != gpu->cc || record->sms != gpu->sms)
            continue;
        found++;
        if (check_record(op, gpu, record) && unfit++ == 0)
            buffer_printf(faults, "%s on %s, %s: %s", op->name, gpu->name, record->bucket,
                          segops_last_error());
    }
    if (unfit)
        buffer_printf(faults, " (%zu of %zu records are unfit)\n", unfit, found);
    if (!found && op->param_count)
        buffer_printf(faults, "%s on %s: no record\n", op->name, gpu->name);
}

int release_find_faults(const SpaceList *spaces, const Gpu *gpu, const Record *records,
                        size_t count, Buffer *faults) {
    for (int i = 0; i < spaces->count; i++)
        for (int j = 0; j < spaces->all[i].space->op_count; j++)
            check_op(&spaces->all[i].space->ops[j], gpu, records, count, faults);
    return buffer_check(faults);
}
