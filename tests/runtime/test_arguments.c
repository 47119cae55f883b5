/* Bad calls are refused, with the cause, before anything is queued. */
#include "tests/support/double.h"
#include "tests/support/sample_ops.h"

static int *x, *y;
static DoubleCounters before;

static int set_up(void **state) {
    (void)state;
    require_device();
    x = device_counting(100);
    y = device_alloc(400, 0);
    before = double_counters();
    return 0;
}

static int check_nothing_was_queued(void **state) {
    DoubleCounters after = double_counters();
    assert_int_equal(after.launches, before.launches);
    assert_int_equal(after.memsets, before.memsets);
    assert_int_equal(after.pool_allocations - before.pool_allocations,
                     after.pool_frees - before.pool_frees);
    device_free_all();
    return sample_close_all(state);
}

#define assert_bad(call, part) assert_refused(call, SEGOPS_ERR_ARGUMENT, part)

static void test_null_pointers(void **state) {
    (void)state;
    segops_op *op = sample_open("total", NULL, NULL);
    int scale = 1;
    char *json;
    assert_bad(segops_launch(NULL, SHAPE(100), ARGS(x, &scale, y), NULL, NULL), "op is a null");
    assert_bad(segops_launch(op, NULL, 1, ARGS(x, &scale, y), NULL, NULL), "shape is a null");
    assert_bad(segops_launch(op, SHAPE(100), NULL, 3, NULL, NULL), "args is a null");
    assert_bad(segops_launch(op, SHAPE(100), ARGS(NULL, &scale, y), NULL, NULL), "x is a null");
    assert_bad(segops_launch(op, SHAPE(100), ARGS(x, NULL, y), NULL, NULL), "scale must be");
    assert_bad(segops_launch(op, SHAPE(100), ARGS(x, &scale, NULL), NULL, NULL), "sum is a null");
    assert_bad(segops_open(NULL, NULL), "null");
    assert_bad(segops_find(NULL, NULL, &op), "null");
    assert_bad(segops_find(NULL, "total", NULL), "null");
    assert_bad(segops_lookup(op, SHAPE(100), NULL), "null");
    assert_bad(segops_warm(NULL, SHAPE(100)), "null");
    assert_bad(segops_scratch_size(op, SHAPE(100), NULL), "null");
    assert_bad(segops_explain(op, SHAPE(100), NULL), "null");
    assert_bad(segops_explain(op, NULL, 1, &json), "null");
    assert_bad(segops_describe(NULL, NULL, 0, &json), "null");
    assert_bad(segops_list_ops(NULL, NULL), "null");
    assert_bad(segops_choice_int(NULL, "block_size", &(int64_t){0}), "segops_lookup");
    segops_close(NULL);
    segops_free(NULL);
}

static void test_wrong_counts(void **state) {
    (void)state;
    segops_op *op = sample_open("stamp", NULL, NULL);
    assert_bad(segops_launch(op, SHAPE(SEGOPS_I32, 100), ARGS(x), NULL, NULL), "takes 2");
    assert_bad(segops_launch(op, SHAPE(SEGOPS_I32, 100), ARGS(x, y, y), NULL, NULL), "takes 2");
    assert_bad(segops_launch(op, SHAPE(100), ARGS(x, y), NULL, NULL), "has 2 axes");
    assert_bad(segops_launch(op, (int64_t[]){0}, SIZE_MAX, ARGS(x, y), NULL, NULL), "has 2 axes");
}

static void test_negative_and_overflowing_sizes(void **state) {
    (void)state;
    segops_op *op = sample_open("stamp", NULL, NULL);
    assert_bad(segops_launch(op, SHAPE(SEGOPS_I32, -1), ARGS(x, y), NULL, NULL), "n is -1");
    assert_bad(segops_launch(op, SHAPE(SEGOPS_I32, INT64_MIN), ARGS(x, y), NULL, NULL), "least 0");
    for (int bits = 56; bits < 63; bits++)
        assert_bad(segops_warm(op, SHAPE(SEGOPS_I64, INT64_C(1) << bits)), "beyond any GPU");
    assert_bad(segops_warm(op, SHAPE(SEGOPS_U8, INT64_MAX)), "beyond any GPU");
    assert_refused(segops_warm(sample_open("total", NULL, NULL), SHAPE(INT64_C(1) << 31)),
                   SEGOPS_ERR_RESOURCES,
                   "2147483648, but the kernel's parameter 1 is int, which cannot hold");
}

static void test_types_that_the_op_lacks(void **state) {
    (void)state;
    segops_op *op = sample_open("stamp", NULL, NULL);
    assert_bad(segops_warm(op, SHAPE(SEGOPS_F32, 1)), "f32, but must be one of u8, i32, u32, i64");
    assert_bad(segops_warm(op, SHAPE(-1, 1)), "dtype is -1");
    assert_bad(segops_warm(op, SHAPE((INT64_C(1) << 32) + SEGOPS_I32, 1)), "must be one of");
}

static void test_overlap_and_alignment(void **state) {
    (void)state;
    segops_op *op = sample_open("stamp", NULL, NULL);
    assert_bad(segops_launch(op, SHAPE(SEGOPS_I32, 50), ARGS(x, x + 49), NULL, NULL), "overlaps x");
    assert_bad(segops_launch(op, SHAPE(SEGOPS_I32, 50), ARGS(x + 49, x), NULL, NULL), "overlaps x");
    assert_bad(segops_launch(op, SHAPE(SEGOPS_I64, 5), ARGS(x + 1, y), NULL, NULL), "aligned to 8");
}

static void test_an_empty_call_needs_no_pointers(void **state) {
    (void)state;
    segops_op *op = sample_open("stamp", NULL, NULL);
    assert_ok(segops_launch(op, SHAPE(SEGOPS_I32, 0), ARGS(NULL, NULL), NULL, NULL));
}

static int join(int64_t items, int64_t n, const segops_list *list) {
    return segops_launch(sample_open("join", NULL, NULL), SHAPE(items, n), ARGS(list, y), NULL,
                         NULL);
}

static void test_lists_that_contradict_the_shape(void **state) {
    (void)state;
    const void *data[] = {x, x};
    int64_t lengths[] = {4, 6};
    segops_list list = {sizeof list, data, lengths, 2};
    assert_bad(join(2, 10, NULL), "needs a segops_list");
    assert_bad(join(3, 10, &list), "has 2 items");
    assert_bad(join(2, 11, &list), "do not add up to 11");
    lengths[1] = INT64_MAX;
    assert_bad(join(2, 10, &list), "do not add up to 10");
    lengths[1] = -1;
    assert_bad(join(2, 10, &list), "negative");
    lengths[1] = 6;
    data[1] = NULL;
    assert_bad(join(2, 10, &list), "null");
    data[1] = y + 9;
    assert_bad(join(2, 10, &list), "overlaps");
}

static void *refuse(void *user, size_t bytes) {
    (void)user, (void)bytes;
    return NULL;
}

static void test_scratch_that_will_not_do(void **state) {
    (void)state;
    segops_op *op = sample_open("total", NULL, NULL);
    int scale = 1;
    segops_scratch scratch = {.data = x, .bytes = 511};
#define LAUNCH segops_launch(op, SHAPE(100), ARGS(x, &scale, y), &scratch, NULL)
    assert_bad(LAUNCH, "SEGOPS_INIT");
    scratch.size = sizeof scratch;
    assert_refused(LAUNCH, SEGOPS_ERR_SCRATCH, "needs 512 bytes of scratch, but got 511");
    scratch.allocate = refuse;
    assert_refused(LAUNCH, SEGOPS_ERR_MEMORY, "refused 512 bytes");
    scratch = (segops_scratch){sizeof scratch, .data = x + 1, .bytes = 512};
    assert_bad(LAUNCH, "aligned to 256");
    scratch = SEGOPS_INIT(segops_scratch);
    use_double("out_of_memory");
    assert_refused(LAUNCH, SEGOPS_ERR_MEMORY, "out of memory");
    use_double("");
#undef LAUNCH
}

static void test_a_call_that_fits_no_configuration(void **state) {
    (void)state;
    assert_refused(
        segops_launch(sample_open("look_up", NULL, NULL), SHAPE(60000), ARGS(x, y), NULL, NULL),
        SEGOPS_ERR_RESOURCES, "240000 bytes of shared memory > 232448");
}

static void test_a_misspelt_op(void **state) {
    (void)state;
    segops *handle;
    segops_op *op;
    segops_options options = {.spaces = (const char *[]){SAMPLE_SPACE, NULL}};
    assert_bad(segops_open(&options, &handle), "SEGOPS_INIT");
    options.size = sizeof options;
    assert_ok(segops_open(&options, &handle));
    assert_refused(segops_find(handle, "stmap", &op), SEGOPS_ERR_NOT_FOUND, "did you mean 'stamp'");
    segops_close(handle);
}

/* Warms a one-step op of this source. */
static int warm_step(const char *source, const char *step, int times) {
    const char *text = format_text("op: own\nsource: %s\nparams: {threads: [32]}\n"
                                   "args: {x: {inout: i32, count: 96}}\n"
                                   "launch: [{%s, block: threads, grid: 1}]\n",
                                   source, step);
    segops *handle;
    segops_op *op;
    assert_ok(segops_open(&(segops_options){sizeof(segops_options), .space_text = text}, &handle));
    assert_ok(segops_find(handle, "own", &op));
    int error = 0;
    while (times--)
        error = segops_warm(op, NULL, 0);
    segops_close(handle);
    return error;
}

static void test_a_step_that_does_not_match_its_kernel(void **state) {
    (void)state;
    const char *source = "tests/runtime/data/ops.cu";
    assert_refused(warm_step(source, "kernel: hungry, args: [x, 1]", 1), SEGOPS_ERR_COMPILE,
                   "passes 2 arguments, but its kernel takes 1");
    assert_refused(warm_step(source, "kernel: look_up, args: [x, x]", 1), SEGOPS_ERR_COMPILE,
                   "x is an array of i32, but the kernel's parameter 1 is int");
    assert_refused(warm_step(source, "kernel: absent, args: [x]", 1), SEGOPS_ERR_COMPILE, "hungry");
}

static void test_a_broken_source_is_compiled_only_once(void **state) {
    (void)state;
    const char *source = temp_file("broken.cu", "__global__ void run(int *x) { *x = oops; }\n");
    assert_refused(warm_step(source, "kernel: run, args: [x]", 10), SEGOPS_ERR_COMPILE, "oops");
    assert_in_range(double_counters().compiles - before.compiles, 1, 2); /* with one retry */
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, check_nothing_was_queued)

int main(void) {
    use_double("");
    const struct CMUnitTest tests[] = {
        TEST(test_null_pointers),
        TEST(test_wrong_counts),
        TEST(test_negative_and_overflowing_sizes),
        TEST(test_types_that_the_op_lacks),
        TEST(test_overlap_and_alignment),
        TEST(test_an_empty_call_needs_no_pointers),
        TEST(test_lists_that_contradict_the_shape),
        TEST(test_scratch_that_will_not_do),
        TEST(test_a_call_that_fits_no_configuration),
        TEST(test_a_misspelt_op),
        TEST(test_a_step_that_does_not_match_its_kernel),
        TEST(test_a_broken_source_is_compiled_only_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
