/* Seeded properties: every shape lands in exactly one bucket, and a served choice is legal. */
#include "base/hash.h"
#include "runtime/plan/bucket.h"
#include "tests/support/double.h"
#include "tests/support/sample_ops.h"

#include <inttypes.h>

static uint64_t draws;

static int64_t below(int64_t bound) { return (int64_t)(hash_word(1, draws++) % (uint64_t)bound); }

/* Even on a log scale, and often at or beside a power of two. */
static int64_t any_size(int most_bits) {
    int64_t power = INT64_C(1) << below(most_bits);
    return below(2) ? power - 1 + below(3) : below(power);
}

/* Edges rise, but those that depend on the GPU fall anywhere among them. */
static void append_size_axis(const char *name, const char *keys, Buffer *text) {
    buffer_printf(text, "  %s: {%sup_to: [", name, keys);
    for (int64_t edge = 1 + below(8), left = 1 + below(5); left--; edge += 1 + any_size(12)) {
        buffer_printf(text, "%" PRId64 ", ", edge);
        if (!below(4))
            buffer_printf(text, "gpu.sms * %" PRId64 ", ", 1 + any_size(6));
    }
    buffer_printf(text, "]}\n");
}

static Space *any_space(void) {
    Buffer text = {0};
    buffer_printf(&text, "op: random\nsource: ops.cu\nparams: {threads: [32]}\n"
                         "args: {x: {inout: i32, count: 96}}\n"
                         "launch: [{kernel: hungry, args: [x], block: threads, grid: 1}]\n"
                         "shape:\n  dtype: [u8, f16, i64]\n  how: {values: [a, b], key: false}\n");
    append_size_axis("n", below(2) ? "min: 1, " : "", &text);
    append_size_axis("d", below(2) ? "max: 1000, " : "", &text);
    append_size_axis("bytes", "from: \"d * sizeof(dtype)\", ", &text);
    Space *space;
    assert_ok(space_read("tests/runtime/data/x.yaml", &(SpaceOptions){.text = text.data}, &space));
    buffer_free(&text);
    return space;
}

static bool holds(const Op *op, const Bucket *bucket, const Env *env) {
    bool inside = true;
    for (int i = 0; i < op->axis_count; i++) {
        const Axis *axis = &op->axes[i];
        int64_t at = axis->values ? axis_position(axis, env->axes[i]) : env->axes[i].integer;
        inside = inside && (!axis->keyed || (bucket->low[i] <= at && at <= bucket->high[i]));
    }
    return inside;
}

static void check_one_bucket_holds(const Buckets *buckets, const Env *env) {
    size_t located = buckets_locate(buckets, env);
    assert_true(located < buckets->count);
    for (size_t i = 0; i < buckets->count; i++) {
        Bucket bucket = buckets_get(buckets, i);
        assert_int_equal(holds(buckets->op, &bucket, env), i == located);
    }
    Bucket bucket = buckets_get(buckets, located), parsed;
    Buffer key = {0};
    bucket_print(buckets->op, &bucket, &key);
    assert_true(bucket_parse(buckets->op, key.data, &parsed));
    assert_true(bucket_equal(buckets->op, &bucket, &parsed));
    buffer_free(&key);
}

/* Half of the time at an edge of that axis, or just past one. */
static int64_t size_for(const Buckets *buckets, int axis) {
    return below(2) ? any_size(16) : buckets->edges[axis][below(buckets->parts[axis])] + below(2);
}

static void test_every_shape_lands_in_exactly_one_bucket(void **state) {
    (void)state;
    static const segops_type types[] = {SEGOPS_U8, SEGOPS_F16, SEGOPS_I64};
    int accepted = 0;
    for (int round = 0; round < 100; round++) {
        Space *space = any_space();
        Gpu gpu;
        Buckets buckets;
        assert_ok(gpu_by_name(round % 2 ? "h100" : "t4", &gpu));
        assert_ok(buckets_make(space->ops, &gpu, &buckets));
        for (int i = 0; i < 100; i++) {
            Env env = {.gpu = &gpu};
            int64_t n = size_for(&buckets, 2), d = size_for(&buckets, 3);
            int error = shape_bind(space->ops, SHAPE(types[i % 3], i % 2, n, d), &env);
            bool allowed = n >= space->ops->axes[2].min && d <= space->ops->axes[3].max;
            assert_int_equal(error, allowed ? SEGOPS_OK : SEGOPS_ERR_ARGUMENT);
            if (allowed)
                check_one_bucket_holds(&buckets, &env);
            accepted += allowed;
        }
        space_free(space);
    }
    assert_true(accepted > 5000);
}

static const char *const type_names[] = {"u8", "i32", "u32", "i64"};
static const segops_type stamp_types[] = {SEGOPS_U8, SEGOPS_I32, SEGOPS_U32, SEGOPS_I64};

/* Nothing makes it legal for its own bucket, let alone for another. */
static Record any_record(void) {
    static const int blocks[] = {32, 128, 1024, 2048}, shared[] = {0, 1, 64};
    static const char *const buckets[] = {"0..100", "101..1000", "1001..10000", "7..77",
                                          "1000001.."};
    bool exact = !below(5);
    const char *n = exact ? format_text("%" PRId64, any_size(14)) : buckets[below(5)];
    const char *bucket = format_text("dtype=%s,n=%s", type_names[below(4)], n);
    int mark = 12 + (int)below(3), block = blocks[below(4)];
    Record record = sample_winner(
        "stamp", bucket,
        format_text("mark=%d,block_size=%d,shared_per_item=%d", mark, block, shared[below(3)]));
    record.exact = exact;
    record.fingerprint += !below(3);
    record.sms += below(3) ? 0 : (int)below(100);
    return record;
}

/* The rules of ops.yaml, written out again. The double refuses what a GPU could not launch. */
static int check_served(segops_op *op, segops_type type, int64_t n) {
    segops_choice choice = SEGOPS_INIT(segops_choice);
    int64_t mark, block, shared;
    assert_ok(segops_lookup(op, SHAPE(type, n), &choice));
    assert_ok(segops_choice_int(&choice, "mark", &mark));
    assert_ok(segops_choice_int(&choice, "block_size", &block));
    assert_ok(segops_choice_int(&choice, "shared_per_item", &shared));
    assert_true(mark != 13 || n <= 2000);
    assert_true(block < 1024 || (block == 1024 && type != SEGOPS_U8));
    assert_true(n * shared <= 227 * 1024);

    assert_ok(segops_launch(op, SHAPE(type, n), ARGS((void *)256, (void *)(1L << 40)), NULL, NULL));
    DoubleLaunch launch = double_last_launch();
    assert_int_equal(launch.params[1], mark);
    assert_int_equal(launch.block[0], block);
    assert_int_equal(launch.shared_bytes, n * shared);
    assert_int_equal(launch.grid[0], choice.grid[0]);
    return choice.match;
}

static void test_a_served_choice_is_always_legal(void **state) {
    int matches[SEGOPS_MATCH_DEFAULT + 1] = {0};
    for (int round = 0; round < 60; round++) {
        Record records[64];
        size_t count = 1 + any_size(6);
        for (size_t i = 0; i < count; i++)
            records[i] = any_record();
        segops_op *op = sample_open("stamp", sample_cache(records, count), NULL);
        for (int i = 0; i < 400; i++)
            matches[check_served(op, stamp_types[i % 4], 1 + any_size(24))]++;
        sample_close_all(state);
    }
    for (size_t i = 0; i < COUNT_OF(matches); i++)
        assert_true(matches[i] > 0);
}

int main(void) {
    use_double("record");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_shape_lands_in_exactly_one_bucket),
        cmocka_unit_test(test_a_served_choice_is_always_legal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
