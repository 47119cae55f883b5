/* Tuning kernels as they are really written. */
#include "tests/support/device.h"
#include "tests/tuner/tuning.h"

#define OUTPUTS "tests/gpu/data/outputs.yaml"

static json_t *tune_op(const char *name) {
    require_driver();
    return tune(OUTPUTS, format_text(PATIENT " --only \"op == '%s'\"", name));
}

static void padding_is_ignored(void **state) {
    (void)state;
    json_t *run = tune_op("padded");
    assert_string_equal(verdict_on(run, "flaw=1"), "accepted");
    assert_contains(verdict_on(run, "flaw=2"), "; 1 of 384 elements differ");
    assert_contains(verdict_on(run, "flaw=3"), "it wrote past the end of y");
}

static void an_outputs_size_may_depend_on_a_parameter(void **state) {
    (void)state;
    json_t *run = tune_op("pitched");
    assert_string_equal(verdict_on(run, "tile=64 flaw=0"), "accepted");
    assert_contains(verdict_on(run, "tile=64 flaw=2"), "wrong result: y[");
    assert_contains(verdict_on(run, "tile=16 flaw=3"), "it wrote past the end of y");
}

static void partial_results_are_reduced_before_they_are_compared(void **state) {
    (void)state;
    json_t *run = tune_op("partial");
    assert_string_equal(verdict_on(run, "parts=16 flaw=0"), "accepted");
    assert_contains(verdict_on(run, "parts=16 flaw=1"), "wrong result: total[0] is ");
}

static void each_output_has_its_tolerance(void **state) {
    (void)state;
    json_t *run = tune_op("tolerances");
    assert_contains(verdict_on(run, "flaw=1"), "wrong result: exact[");
    assert_string_equal(verdict_on(run, "flaw=2"), "accepted");
    assert_contains(verdict_on(run, "flaw=3"), "wrong result: rough[");
}

static void time_is_for_a_unit_of_work(void **state) {
    (void)state;
    json_t *run = tune_op("steps");
    assert_string_equal(winner_of(run), "count=4");
    assert_contains(verdict_on(run, "count=8"), "wrong result");
    assert_in_range(int_at(run, "buckets.0.time_us"), 175, 180);
    assert_int_equal(int_at(run, "buckets.0.gflop_per_s"), 5);
    assert_json_int(run, "buckets.0.record.bytes", 2 * 400 / 4);
    assert_true(int_at(run, "buckets.0.record.registers") > 0);
}

static void fp8_may_be_one_step_off(void **state) {
    (void)state;
    json_t *run = tune_op("small_types");
    assert_string_equal(verdict_on(run, "flaw=1"), "accepted");
    assert_contains(verdict_on(run, "flaw=4"), "wrong result: y[");
}

static void the_struct_example_tunes(void **state) {
    (void)state;
    require_driver();
    json_t *run = tune("examples/struct/dot.yaml", PATIENT " --only 'n <= 2**16' --budget 2");
    assert_json_int(run, "trials", 2);
    assert_int_equal(json_array_size(json_at(run, "rejected")), 0);
}

static void a_call_is_timed_on_every_stream(void **state) {
    (void)state;
    require_real_gpu();
    json_t *run = tune("tests/gpu/data/streams.yaml", "");
    assert_string_equal(winner_of(run), "second=2 threads=64");
    assert_in_range(int_at(run, "buckets.0.time_us"), 200, 300);
    assert_in_range(int_at(run, "buckets.0.record.default_us"), 450, 500);
    assert_string_equal(verdict_on(run, "second=1 threads=64"), "accepted");
    assert_contains(verdict_on(run, "second=0 threads=2048"),
                    "out of resources: the call of run failed: invalid");
    assert_true(int_at(run, "buckets.0.record.registers") > 0);
}

static void the_launcher_example_is_judged_by_cublas(void **state) {
    (void)state;
    require_real_gpu();
    json_t *run = tune("examples/launcher/transpose.yaml", "");
    assert_json_int(run, "tuned", 1);
    assert_int_equal(json_array_size(json_at(run, "rejected")), 1);
    assert_contains(verdict_on(run, "tile=64 rows_at_once=32"), "out of resources");
}

static void the_tensor_map_example_tunes(void **state) {
    (void)state;
    require_real_gpu();
    json_t *run = tune("examples/tensor_map/scale.yaml", "--tune-compiler");
    assert_json_int(run, "tuned", 1);
    assert_null(json_object_get(json_at(run, "rejections"), "wrong result"));
    assert_null(json_object_get(json_at(run, "rejections"), "fault"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(padding_is_ignored),
        cmocka_unit_test(an_outputs_size_may_depend_on_a_parameter),
        cmocka_unit_test(partial_results_are_reduced_before_they_are_compared),
        cmocka_unit_test(each_output_has_its_tolerance),
        cmocka_unit_test(time_is_for_a_unit_of_work),
        cmocka_unit_test(fp8_may_be_one_step_off),
        cmocka_unit_test(the_struct_example_tunes),
        cmocka_unit_test(a_call_is_timed_on_every_stream),
        cmocka_unit_test(the_launcher_example_is_judged_by_cublas),
        cmocka_unit_test(the_tensor_map_example_tunes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
