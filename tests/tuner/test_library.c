/* What segtune.h does with bad input, a stop, a fault and a lack of memory. */
#include "tests/support/forked.h"
#include "tests/support/tuned_function.h"
#include "tests/tuner/tuning.h"

#include <errno.h>
#include <unistd.h>

/* The allocation that fails, counted from when it is set; 0 for none. */
static long failing_allocation;

static bool allocation_fails(void) {
    if (failing_allocation == 0 || --failing_allocation > 0)
        return false;
    errno = ENOMEM;
    return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void *__real_malloc(size_t size), *__real_calloc(size_t count, size_t size),
    *__real_realloc(void *old, size_t size);
void *__wrap_malloc(size_t size) { return allocation_fails() ? NULL : __real_malloc(size); }
void *__wrap_calloc(size_t count, size_t size) {
    return allocation_fails() ? NULL : __real_calloc(count, size);
}
void *__wrap_realloc(void *old, size_t size) {
    return allocation_fails() ? NULL : __real_realloc(old, size);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void assert_refused(const TunedFunction *function, int error, const char *part) {
    char *json = &(char){0};
    assert_int_equal(segtune_function(&function->options, &function->callbacks, &json), error);
    assert_contains(segtune_last_error(), part);
    segtune_free(json);
}

static void bad_input_is_named(void **state) {
    (void)state;
    TunedFunction good, bad;
    function_open(FUNCTION_SPACE(""), "bad.lmdb", &good);
    bad = good, bad.callbacks.check = NULL;
    assert_refused(&bad, SEGOPS_ERR_ARGUMENT, "the check callback is not set");
    bad = good, bad.callbacks.axes = 0;
    assert_refused(&bad, SEGOPS_ERR_ARGUMENT, "affine");
    bad = good, bad.callbacks.op = "other";
    assert_refused(&bad, SEGOPS_ERR_NOT_FOUND, "other");
    bad = good, bad.callbacks.array_count = 1;
    assert_refused(&bad, SEGOPS_ERR_ARGUMENT, "arrays is a null pointer");
    bad.callbacks.arrays = &(segtune_array){.size = sizeof(segtune_array), .name = "x", .count = 5};
    assert_refused(&bad, SEGOPS_ERR_ARGUMENT, "x has no valid type, count or address");
    bad = good, bad.callbacks.listed = (const uint16_t[]){0};
    assert_refused(&bad, SEGOPS_ERR_ARGUMENT, "listed_params");
    bad = good, bad.options.call = &SEGOPS_INIT(segtune_call);
    assert_refused(&bad, SEGOPS_ERR_ARGUMENT, "takes no call");
    bad = good, bad.options.trials = -1;
    assert_refused(&bad, SEGOPS_ERR_ARGUMENT, "budget");
    bad = good, bad.options.size = 0;
    assert_refused(&bad, SEGOPS_ERR_ARGUMENT, "SEGOPS_INIT");
    bad = good, bad.options.space_text = FUNCTION_SPACE("") "source: k.cu\n";
    assert_refused(&bad, SEGOPS_ERR_SPACE, "so it takes no 'source'");
    bad = good, bad.options.space_text = NULL, bad.options.space = paced_space("kernels", "");
    assert_refused(&bad, SEGOPS_ERR_ARGUMENT, "code");
    assert_int_equal(good.launches, 0);

    assert_int_equal(segtune_space(&good.options, NULL), SEGOPS_ERR_ARGUMENT);
    assert_contains(segtune_last_error(), "segtune_function");
    bad.options.worker = temp_path("no such program");
    assert_int_not_equal(segtune_space(&bad.options, NULL), SEGOPS_OK);
    assert_contains(segtune_last_error(), "no such program");
}

static const char *accept_all(void *user) {
    (void)user;
    return NULL;
}

static void a_check_that_cannot_fail_is_refused(void **state) {
    (void)state;
    TunedFunction function;
    function_open(FUNCTION_SPACE(", idle"), "lax.lmdb", &function);
    function.callbacks.check = accept_all;
    assert_refused(&function, SEGOPS_ERR_DATA, "a function that does nothing would pass");
}

static int stop_after_two_trials(void *user, const segtune_progress *progress) {
    (void)user;
    usleep(150000); /* so that the next trial is reported too */
    return progress->trials >= 2;
}

static void a_stopped_call_goes_on_where_it_was(void **state) {
    (void)state;
    TunedFunction function;
    function_open(FUNCTION_SPACE(", wrong"), "stopped.lmdb", &function);
    function.options.progress = stop_after_two_trials;
    assert_int_equal(segtune_function(&function.options, &function.callbacks, NULL),
                     SEGTUNE_STOPPED);
    function.options.progress = NULL;
    json_t *run = function_tune(&function);
    assert_string_equal(winner_of(run), "us=100 flaw=none");
    assert_true(int_at(run, "trials") <= 2);
}

static void meet_a_fault(void) {
    TunedFunction function;
    function_open(FUNCTION_SPACE(", faults"), "fault.lmdb", &function);
    assert_refused(&function, SEGOPS_ERR_CUDA, "a candidate faulted");
}

static void go_on_after_the_fault(void) {
    TunedFunction function;
    function_open(FUNCTION_SPACE(", faults"), "fault.lmdb", &function);
    json_t *run = function_tune(&function);
    assert_string_equal(winner_of(run), "us=100 flaw=none");
    assert_contains(verdict_on(run, "us=100 flaw=faults"), "fault: ");
}

/* Must run before this process uses the driver. */
static void a_fault_is_skipped_by_the_next_process(void **state) {
    (void)state;
    run_forked(meet_a_fault);
    run_forked(go_on_after_the_fault);
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    TunedFunction function;
    function_open(FUNCTION_SPACE(", wrong"), "memory.lmdb", &function);
    function.options.force = true;
    function_tune(&function);
    int failures = 0;
    for (long which = 1; failing_allocation == 0; which++) {
        char *json;
        failing_allocation = which;
        int error = segtune_function(&function.options, &function.callbacks, &json);
        if (error)
            assert_contains(segtune_last_error(), "memory");
        else
            assert_contains(json, "us=100 flaw=none");
        failures += error != 0;
        segtune_free(json);
    }
    failing_allocation = 0;
    assert_true(failures > 10);
}

static void the_callers_context_is_no_stranger(void **state) {
    (void)state;
    use_double("shared_gpu");
    require_device();
    segtune_options options = SEGOPS_INIT(segtune_options);
    options.space = paced_space("own", "");
    options.cache = temp_path("own.lmdb");
    options.worker = build_path("segtune");
    options.timeout = 120;
    char *json;
    assert_ok(segtune_space(&options, &json));
    assert_null(strstr(json, "\"shared\""));
    segtune_free(json);
    assert_contains(try_tuning(options.space, "--json").out, "\"shared\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        double_test(a_fault_is_skipped_by_the_next_process),
        double_test(bad_input_is_named),
        double_test(a_check_that_cannot_fail_is_refused),
        double_test(a_stopped_call_goes_on_where_it_was),
        double_test(any_allocation_may_fail),
        double_test(the_callers_context_is_no_stranger),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
