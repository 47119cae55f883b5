#include "runtime/plan/coverage.h"

#include "base/text.h"

#include <inttypes.h>
#include <string.h>

static const Range any_value = {0, INT64_MAX, 1, UINT64_MAX};

static bool is_derived_size(const Axis *axis) { return axis->from && !axis->values; }

void box_around(const Op *op, const Env *env, Range *box) {
    for (int i = 0; i < op->axis_count; i++) {
        const Axis *axis = &op->axes[i];
        box[i] = any_value;
        if (axis->values)
            box[i].values = UINT64_C(1) << axis_position(axis, env->axes[i]);
        else if (!axis->from)
            box[i] = (Range){env->axes[i].integer, env->axes[i].integer, axis->multiple_of, 0};
    }
}

bool box_holds(const Op *op, const Range *box, const Env *env) {
    for (int i = 0; i < op->axis_count; i++) {
        const Axis *axis = &op->axes[i];
        Value value = env->axes[i];
        if (axis->values ? !(box[i].values >> axis_position(axis, value) & 1)
                         : value.integer < box[i].low || value.integer > box[i].high ||
                               value.integer % box[i].multiple_of)
            return false;
    }
    return true;
}

static void print_range(const Axis *axis, const Range *range, Buffer *text) {
    for (int i = 0, printed = 0; i < axis->value_count; i++)
        if (range->values >> i & 1) {
            buffer_printf(text, "%s", printed++ ? "|" : "");
            value_print(axis->values[i], text);
        }
    if (!axis->values)
        buffer_printf(text, "%" PRId64 "..%" PRId64, range->low, range->high);
    if (!axis->values && range->multiple_of > 1)
        buffer_printf(text, "/%" PRId64, range->multiple_of);
}

void box_print(const Op *op, const Range *box, Buffer *text) {
    buffer_printf(text, "[");
    for (int i = 0, printed = 0; i < op->axis_count; i++)
        if (!is_derived_size(&op->axes[i])) {
            buffer_printf(text, "%s%s=", printed++ ? "," : "", op->axes[i].name);
            print_range(&op->axes[i], &box[i], text);
        }
    buffer_printf(text, "]");
}

static bool parse_range(const Axis *axis, char *text, Range *range) {
    *range = (Range){.multiple_of = 1};
    if (axis->values) {
        while (text) {
            int position = axis_position_of_text(axis, strsep(&text, "|"));
            range->values |= position < 0 ? 0 : UINT64_C(1) << position;
        }
        return true;
    }
    char *low = strsep(&text, "/"), *dots = strstr(low, "..");
    if (!dots)
        return false;
    *dots = '\0';
    return text_to_int(low, &range->low) && text_to_int(dots + 2, &range->high) &&
           (!text || (text_to_int(text, &range->multiple_of) && range->multiple_of > 0));
}

/* `text` is what stands between the brackets. */
static bool parse_box(const Op *op, char *text, Range *box) {
    uint32_t missing = 0;
    for (int i = 0; i < op->axis_count; i++) {
        box[i] = any_value;
        missing |= (uint32_t)!is_derived_size(&op->axes[i]) << i;
    }
    while (text && *text) {
        char *range = strsep(&text, ",");
        int axis = op_find_axis(op, strsep(&range, "="));
        if (axis < 0)
            continue;
        if (!range || !parse_range(&op->axes[axis], range, &box[axis]))
            return false;
        missing &= ~(1U << axis);
    }
    return !missing;
}

static bool box_of_format_1(const Buckets *buckets, const Gpu *gpu, const Record *record,
                            Range *box) {
    const Op *op = buckets->op;
    const char *timed = record->exact ? record->bucket : record->tuned_at;
    Env env = {.gpu = gpu};
    Bucket bucket;
    if (strcmp(record->timer, "replay") == 0 || (*timed && shape_parse(op, timed, &env)))
        return false;
    if (record->exact && *timed) {
        box_around(op, &env, box);
        return true;
    }
    if (!bucket_parse(op, record->bucket, &bucket))
        return false;
    for (int i = 0; i < op->axis_count; i++) {
        const Axis *axis = &op->axes[i];
        box[i] = any_value;
        if (axis->keyed && bucket.low[i] < 0)
            return false;
        if (axis->keyed)
            box[i] = (Range){bucket.low[i], bucket.high[i], 1,
                             axis->values ? UINT64_C(1) << bucket.low[i] : 0};
        if (axis->values || box[i].high < INT64_MAX)
            continue;
        if (*timed)
            box[i].high = env.axes[i].integer;
        else if (axis->keyed)
            box[i].high = buckets->edges[i][buckets->parts[i] - 1];
    }
    return true;
}

int coverage_read(const Buckets *buckets, const Gpu *gpu, const Record *record, Arena *arena,
                  Coverage *coverage) {
    const Op *op = buckets->op;
    size_t most = 1;
    for (const char *at = record->verified; *at; at++)
        most += *at == '[';
    *coverage = (Coverage){arena_alloc(arena, most * (size_t)op->axis_count + 1, sizeof(Range)), 0};
    char *rest = arena_string(arena, record->verified);
    if (!coverage->ranges || !rest)
        return FAIL_MEMORY();
    if (!*rest)
        coverage->box_count = box_of_format_1(buckets, gpu, record, coverage->ranges);
    for (Range *box = coverage->ranges; rest && (rest = strchr(rest, '['));) {
        rest++;
        if (parse_box(op, strsep(&rest, "]"), box)) {
            coverage->box_count++;
            box += op->axis_count;
        }
    }
    return SEGOPS_OK;
}

bool coverage_holds(const Op *op, const Coverage *coverage, const Env *env) {
    const Range *box = coverage->ranges;
    for (int i = 0; i < coverage->box_count; i++, box += op->axis_count)
        if (box_holds(op, box, env))
            return true;
    return false;
}
