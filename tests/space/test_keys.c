/* What `try_if` and an array's `shape` do to searching, serving and stored winners. */
#include "runtime/plan/assumptions.h"
#include "runtime/plan/plan.h"
#include "runtime/plan/shape.h"
#include "runtime/serve/handle.h"
#include "tests/space/spaces.h"
#include "tests/support/double.h"
#include "tests/support/sample_ops.h"

static const char SPACE[] = "op: o\n"
                            "source: tests/space/data/every_key.cu\n"
                            "shape: {m: 4, n: 4}\n"
                            "params: {size: [1, 2, 3]}\n"
                            "let: {last: n - 1}\n"
                            "constraints: size != 3\n"
                            "try_if: size >= n\n"
                            "defaults: [{size: 1}, {size: 3}, {size: 2}]\n"
                            "args:\n"
                            "  a: {scalar: f64, value: 1}\n"
                            "  x: {in: u8, count: m * n, when: m > 1}\n"
                            "  y: {out: f32, shape: [m - 1, last]}\n"
                            "  z: {out: i64, shape: []}\n"
                            "launch: [{zero: y}, {zero: z}]\n";

static segops_op *open_text(const char *text) {
    static segops *handle;
    segops_op *op;
    segops_close(handle);
    assert_ok(segops_open(&(segops_options){sizeof(segops_options), .space_text = text}, &handle));
    assert_ok(segops_find(handle, "o", &op));
    return op;
}

static void bind(const Op *op, int64_t n, Plan *plan) {
    static const Gpu gpu = {.cc = 90};
    plan->env.gpu = &gpu;
    assert_ok(shape_bind(op, SHAPE(4, n), &plan->env) || plan_arguments(op, plan));
}

static void a_search_skips_what_is_still_legal(void **state) {
    (void)state;
    const Op *op = open_text(SPACE)->op;
    static Plan plan;
    const Expr *broken;
    bind(op, 2, &plan);
    assert_ok(plan_config(&(Config){.at = {0}}, &plan));
    assert_ok(config_find_broken(op, &plan.env, 1, &broken));
    assert_string_equal(broken->text, "size >= n");
    assert_refused(plan_config(&(Config){.at = {2}}, &plan), SEGOPS_ERR_ARGUMENT, "size != 3");
}

static void a_default_yields_only_to_one_that_is_worth_trying(void **state) {
    (void)state;
    segops_op *op = open_text(SPACE);
    static const int64_t size_for_n[] = {[1] = 1, [2] = 2, [3] = 1};
    for (int64_t n = 1; n <= 3; n++) {
        segops_choice choice = SEGOPS_INIT(segops_choice);
        int64_t served;
        assert_ok(segops_lookup(op, SHAPE(4, n), &choice));
        assert_ok(segops_choice_int(&choice, "size", &served));
        assert_int_equal(served, size_for_n[n]);
        static Plan plan;
        Config tuned_against;
        bind(op->op, n, &plan);
        assert_true(plan_preset(op->op->defaults, op->op->default_count, &plan, &tuned_against));
        assert_int_equal(tuned_against.at[0] + 1, size_for_n[n]);
    }
}

static const char *assumed(const char *text) {
    const Op *op = open_text(text)->op;
    Buffer hashes = {0};
    assumptions_print(op, &hashes);
    const char *kept = format_text("%lx %s", op->fingerprint, hashes.data);
    buffer_free(&hashes);
    return kept;
}

static void neither_key_makes_a_winner_stale(void **state) {
    (void)state;
    assert_string_equal(assumed(edited(SPACE, "count: m * n", "shape: [m, n]")), assumed(SPACE));
    assert_string_equal(assumed(edited(SPACE, "shape: []", "count: 1")), assumed(SPACE));
    assert_string_equal(assumed(edited(SPACE, "try_if: size >= n", "")), assumed(SPACE));
    assert_string_not_equal(assumed(edited(SPACE, "count: m * n", "shape: [m]")), assumed(SPACE));
}

static void a_caller_learns_each_argument(void **state) {
    (void)state;
    segops_op *op = open_text(SPACE);
    segops_argument args[4] = {{.size = sizeof *args}};
    assert_ok(segops_arguments(op, SHAPE(3, 6), args, 4));
    assert_true(args[0].type == SEGOPS_F64 && args[0].rank == 0 && args[0].count == 1);
    assert_true(args[1].present && args[1].rank == 1 && args[1].dims[0] == 18);
    assert_true(args[2].rank == 2 && args[2].dims[0] == 2 && args[2].dims[1] == 5);
    assert_true(args[2].count == 10 && args[3].rank == 0 && args[3].count == 1);
    assert_ok(segops_arguments(op, SHAPE(1, 6), args, 4));
    assert_false(args[1].present);
    assert_refused(segops_arguments(op, SHAPE(0, 0), args, 4), SEGOPS_ERR_ARGUMENT, "negative");
    assert_refused(segops_arguments(op, SHAPE(3, 6), args, 3), SEGOPS_ERR_ARGUMENT, "takes 4");
    args->size = 0;
    assert_refused(segops_arguments(op, SHAPE(3, 6), args, 4), SEGOPS_ERR_ARGUMENT, "size field");
}

static void a_shape_of_one_axis_is_described_as_its_count(void **state) {
    (void)state;
    char *json;
    assert_ok(
        segops_describe(open_text(edited(SPACE, "count: m * n", "shape: [n]")), NULL, 0, &json));
    assert_contains(json, "count_axis");
    segops_free(json);
}

int main(void) {
    use_double("record");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_search_skips_what_is_still_legal),
        cmocka_unit_test(a_default_yields_only_to_one_that_is_worth_trying),
        cmocka_unit_test(neither_key_makes_a_winner_stale),
        cmocka_unit_test(a_caller_learns_each_argument),
        cmocka_unit_test(a_shape_of_one_axis_is_described_as_its_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
