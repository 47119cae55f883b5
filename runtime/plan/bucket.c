#include "runtime/plan/bucket.h"

#include "base/text.h"
#include "base/types.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { UNKNOWN_BOUND = -1 };

static int evaluate_edges(const Axis *axis, Env *env, int64_t *edges, int *count) {
    *count = 0;
    for (int i = 0; i < axis->edge_count; i++) {
        int64_t edge;
        TRY(expr_int(axis->edges[i], env, &edge));
        edge = edge < axis->max ? edge : axis->max;
        if (*count ? edge > edges[*count - 1] : edge >= axis->min)
            edges[(*count)++] = edge;
    }
    if (*count == 0)
        edges[(*count)++] = axis->min;
    return SEGOPS_OK;
}

int buckets_make(const Op *op, const Gpu *gpu, Buckets *buckets) {
    Env env = {.gpu = gpu};
    buckets->op = op;
    buckets->count = 1;
    for (int i = 0; i < op->axis_count; i++) {
        const Axis *axis = &op->axes[i];
        buckets->parts[i] = axis->keyed && axis->values ? axis->value_count : 1;
        if (axis->keyed && !axis->values)
            TRY(evaluate_edges(axis, &env, buckets->edges[i], &buckets->parts[i]));
        buckets->count *= (size_t)buckets->parts[i];
        if (buckets->count > MAX_BUCKETS)
            return FAIL(SEGOPS_ERR_SPACE, "%s has over %d buckets", op->name, MAX_BUCKETS);
    }
    return SEGOPS_OK;
}

size_t buckets_locate(const Buckets *buckets, const Env *env) {
    size_t index = 0;
    for (int i = 0; i < buckets->op->axis_count; i++) {
        const Axis *axis = &buckets->op->axes[i];
        int part = axis->keyed && axis->values ? axis_position(axis, env->axes[i]) : 0;
        while (!axis->values && part + 1 < buckets->parts[i] &&
               env->axes[i].integer > buckets->edges[i][part])
            part++;
        index = index * (size_t)buckets->parts[i] + (size_t)part;
    }
    return index;
}

void buckets_parts(const Buckets *buckets, size_t index, int parts[MAX_AXES]) {
    for (int i = buckets->op->axis_count - 1; i >= 0; i--) {
        parts[i] = (int)(index % (size_t)buckets->parts[i]);
        index /= (size_t)buckets->parts[i];
    }
}

Bucket buckets_get(const Buckets *buckets, size_t index) {
    Bucket bucket = {0};
    int parts[MAX_AXES] = {0};
    buckets_parts(buckets, index, parts);
    for (int i = 0; i < buckets->op->axis_count; i++) {
        const Axis *axis = &buckets->op->axes[i];
        int part = parts[i];
        bucket.low[i] = bucket.high[i] = part;
        if (axis->keyed && !axis->values) {
            bucket.low[i] = part ? buckets->edges[i][part - 1] + 1 : axis->min;
            bucket.high[i] = part + 1 < buckets->parts[i] ? buckets->edges[i][part] : INT64_MAX;
        }
    }
    return bucket;
}

Bucket bucket_around(const Op *op, const Env *env) {
    Bucket bucket = {0};
    for (int i = 0; i < op->axis_count; i++)
        if (op->axes[i].keyed)
            bucket.low[i] = bucket.high[i] = op->axes[i].values
                                                 ? axis_position(&op->axes[i], env->axes[i])
                                                 : env->axes[i].integer;
    return bucket;
}

void bucket_print(const Op *op, const Bucket *bucket, Buffer *text) {
    buffer_extend(text, 0);
    for (int i = 0, printed = 0; i < op->axis_count; i++) {
        const Axis *axis = &op->axes[i];
        if (!axis->keyed)
            continue;
        buffer_printf(text, "%s%s=", printed++ ? "," : "", axis->name);
        if (axis->values)
            value_print(axis->values[bucket->low[i]], text);
        else if (bucket->high[i] == INT64_MAX)
            buffer_printf(text, "%" PRId64 "..", bucket->low[i]);
        else
            buffer_printf(text, "%" PRId64 "..%" PRId64, bucket->low[i], bucket->high[i]);
    }
}

static bool parse_bounds(const Axis *axis, char *text, int64_t *low, int64_t *high) {
    if (axis->values) {
        *low = *high = axis_position_of_text(axis, text);
        return *low >= 0;
    }
    char *dots = strstr(text, "..");
    if (!dots)
        return false;
    *dots = '\0';
    *high = INT64_MAX;
    return text_to_int(text, low) && (!dots[2] || text_to_int(dots + 2, high)) && *low <= *high;
}

bool bucket_parse(const Op *op, const char *text, Bucket *bucket) {
    for (int i = 0; i < MAX_AXES; i++)
        bucket->low[i] = bucket->high[i] = UNKNOWN_BOUND;
    while (*text) {
        Pair pair;
        if (!pair_take(&text, &pair))
            return false;
        int i = op_find_axis(op, pair.name);
        if (i >= 0 && op->axes[i].keyed &&
            !parse_bounds(&op->axes[i], pair.value, &bucket->low[i], &bucket->high[i]))
            return false;
    }
    return true;
}

bool bucket_equal(const Op *op, const Bucket *a, const Bucket *b) {
    for (int i = 0; i < op->axis_count; i++)
        if (op->axes[i].keyed && (a->low[i] != b->low[i] || a->high[i] != b->high[i]))
            return false;
    return true;
}

static double doublings(int64_t size) { return log2(size > 1 ? (double)size : 1); }

/* The middle on a log scale. The first and the last bucket count as three doublings wide. */
static double middle(int64_t low, int64_t high) {
    if (high == INT64_MAX)
        return doublings(low) + 1.5;
    if (low <= 1 && high > 8)
        return doublings(high) - 1.5;
    return (doublings(low) + doublings(high)) / 2;
}

static double choice_distance(Value a, Value b) {
    if (a.kind == VALUE_INT)
        return 1 + fabs(doublings(a.integer) - doublings(b.integer));
    if (a.kind != VALUE_TYPE)
        return 4;
    const TypeInfo *x = &type_info[a.integer], *y = &type_info[b.integer];
    double gap = doublings(x->bytes) - doublings(y->bytes);
    /* Between a wider and a narrower type, the wider one's limits are the safer. */
    return 0.25 + 0.25 * (x->is_float != y->is_float) + 2 * fabs(gap) + 0.125 * (gap > 0);
}

double bucket_axis_distance(const Op *op, int i, const Bucket *a, const Bucket *b) {
    const Axis *axis = &op->axes[i];
    if (!axis->keyed || (a->low[i] == b->low[i] && a->high[i] == b->high[i]))
        return 0;
    if (a->high[i] == UNKNOWN_BOUND || b->high[i] == UNKNOWN_BOUND)
        return 1;
    if (axis->values)
        return choice_distance(axis->values[a->low[i]], axis->values[b->low[i]]);
    return fabs(middle(a->low[i], a->high[i]) - middle(b->low[i], b->high[i]));
}

double bucket_distance(const Op *op, const Bucket *a, const Bucket *b) {
    double distance = 0;
    for (int i = 0; i < op->axis_count; i++)
        distance += bucket_axis_distance(op, i, a, b);
    return distance;
}
