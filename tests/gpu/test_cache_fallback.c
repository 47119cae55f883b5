/* The runtime goes past a cache that it cannot read, and says why. */
#include "runtime/cuda/gpu.h"
#include "tests/support/cache_samples.h"
#include "tests/support/device.h"

static const char space_text[] = "op: k\nsource: k.cu\nshape: {n: {up_to: [100, 1000]}}\n"
                                 "params: {size: [32, 64, 128]}\nargs: {y: {out: f32, count: n}}\n"
                                 "launch: [{kernel: k, args: [y], block: size, grid: 1}]\n";

static void store_winner(const char *name, const char *size) {
    Gpu gpu;
    assert_ok(gpu_query(0, &gpu));
    Record record = {.op = "k",
                     .gpu = gpu.name,
                     .cc = gpu.cc,
                     .sms = gpu.sms,
                     .bucket = "n=50",
                     .exact = true,
                     .params = &(Setting){"size", size},
                     .param_count = 1,
                     .space_version = 1};
    store_records(name, &record, 1);
}

/* With the caches "front" and "back". */
static void check_served(unsigned size, segops_match match, const char *explained) {
    temp_file("k.cu", "extern \"C\" __global__ void k(float *y) {}\n");
    segops_options options = SEGOPS_INIT(segops_options);
    options.spaces = (const char *[]){temp_file("k.yaml", space_text), NULL};
    options.caches = (const char *[]){temp_path("front"), temp_path("back"), NULL};
    segops *handle;
    segops_op *op;
    segops_choice choice = SEGOPS_INIT(segops_choice);
    const int64_t n = 50;
    char *explanation;
    assert_ok(segops_open(&options, &handle));
    assert_ok(segops_find(handle, "k", &op));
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
