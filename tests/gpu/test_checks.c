/* What the tuner's checks let pass: the default tolerance, and reads outside an input. */
#include "tests/support/device.h"
#include "tests/tuner/tuning.h"

static json_t *tune_on_device(const char *space) {
    require_driver();
    return tune(space, PATIENT);
}

/* "KIND: REASON", or "accepted". */
static const char *verdict_in(json_t *run, json_t *bucket, const char *params) {
    size_t i;
    json_t *rejection;
    json_array_foreach(json_at(run, "rejected"), i, rejection) {
        if (json_equal(json_at(rejection, "op"), json_at(bucket, "op")) &&
            json_equal(json_at(rejection, "bucket"), json_at(bucket, "bucket")) &&
            strcmp(json_text_at(rejection, "params"), params) == 0)
            return format_text("%s: %s", json_text_at(rejection, "kind"),
                               json_text_at(rejection, "reason"));
    }
    return "accepted";
}

static void test_right_orders_pass_and_wrong_variants_do_not(void **state) {
    (void)state;
    json_t *run = tune_on_device(DATA "rounding.yaml");
    Trial *trials;
    size_t count = logged_trials(DATA "rounding.yaml", &trials);
    assert_int_equal(count, int_at(run, "trials"));
    assert_true(count > 200);
    for (const Trial *trial = trials; trial < trials + count; trial++) {
        bool is_right = strtol(trial->params[0].value, NULL, 10) < 10;
        bool passed = trial->verdict == VERDICT_OK || trial->verdict == VERDICT_SCREENED;
        if (is_right ? !passed : trial->verdict != VERDICT_WRONG_RESULT)
            fail_msg("%s %s v=%s: %s %s", trial->op, trial->bucket, trial->params[0].value,
                     verdict_name(trial->verdict), trial->reason);
    }
}

static void test_a_read_outside_an_input_is_rejected_by_name(void **state) {
    (void)state;
    static const char *const reasons[][3] = {
        {"fold", "beyond=1", "wrong result: it reads past the end of x"},
        {"fold", "beyond=-1", "wrong result: it reads before the start of x"},
        {"look_ahead", "beyond=20000", "wrong result: it reads past the end of x"},
        {"smooth", "beyond=1", "wrong result: it reads past the end of y"},
        {"gather", "beyond=1", "fault: it reads outside at, "},
        {"item_maxima", "beyond=1", "it reads past the end of an item of x"},
        {"item_maxima", "beyond=-1", "it reads before the start of an item of x"},
        {"by_vectors", "beyond=1", "it reads past the end of x"}};
    json_t *run = tune_on_device(DATA "reads.yaml"), *bucket;
    size_t i, named = 0;
    json_array_foreach(json_at(run, "buckets"), i, bucket) {
        assert_string_equal(json_text_at(bucket, "winner"), "beyond=0");
        for (size_t r = 0; r < COUNT_OF(reasons); r++)
            if (strcmp(json_text_at(bucket, "op"), reasons[r][0]) == 0) {
                assert_contains(verdict_in(run, bucket, reasons[r][1]), reasons[r][2]);
                named++;
            }
    }
    assert_int_equal(named, 2 * 13 + 6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_right_orders_pass_and_wrong_variants_do_not),
        cmocka_unit_test(test_a_read_outside_an_input_is_rejected_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
