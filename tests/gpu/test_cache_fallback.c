/* The runtime goes past a cache that it cannot read, and says why. */
#include "runtime/cuda/gpu.h"
#include "tests/support/cache_samples.h"
#include "tests/support/device.h"

static void store_winner(const char *name, const char *size) {
    Gpu gpu;
    assert_ok(gpu_query(0, &gpu));
    Record record = sample_exact_winner(&gpu, 50, &(Setting){"size", size});
    store_records(name, &record, 1);
}

/* With the caches "front" and "back". */
static void check_served(unsigned size, segops_match match, const char *explained) {
    segops *handle;
    segops_op *op =
        open_sample_op((const char *[]){temp_path("front"), temp_path("back"), NULL}, &handle);
    segops_choice choice = SEGOPS_INIT(segops_choice);
    const int64_t n = 50;
    char *explanation;
    assert_ok(segops_lookup(op, &n, 1, &choice));
    assert_int_equal(choice.block[0], size);
    assert_int_equal(choice.match, match);
    assert_ok(segops_explain(op, &n, 1, &explanation));
    assert_contains(explanation, explained);
    segops_free(explanation);
    segops_close(handle);
}

static void lookups_fall_back_layer_by_layer(void **state) {
    (void)state;
    require_device();
    store_winner("front", "128");
    store_winner("back", "64");
    check_served(128, SEGOPS_MATCH_SHAPE, "front");
    expect_status(0, "sed -i 's/\"128\"/ \"32\"/' front");
    check_served(64, SEGOPS_MATCH_SHAPE, "front is damaged: its checksum does not match");
    expect_status(0, "truncate -s 8192 back");
    check_served(32, SEGOPS_MATCH_DEFAULT, "back is damaged or not a segops cache");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(lookups_fall_back_layer_by_layer)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
