/* make pretune and make release-check. */
#include "tests/support/cache_samples.h"
#include "tests/support/release.h"

static const char *faults_of(const SpaceList *spaces, const Record *record) {
    Gpu gpu;
    Buffer faults = {0};
    assert_ok(gpu_by_name("h100", &gpu));
    assert_ok(release_find_faults(spaces, &gpu, record, 1, &faults));
    const char *text = format_text("%s", buffer_text(&faults));
    buffer_free(&faults);
    return text;
}

static void each_kind_of_unfit_record_is_found(void **state) {
    (void)state;
    temp_file("k.cu", "extern \"C\" __global__ void k(float *y) {}\n");
    Space *space;
    assert_ok(
        space_read(temp_file("k.yaml", "op: k\nsource: k.cu\n"
                                       "shape: {n: {up_to: [100, 1000, 10000]}}\n"
                                       "params: {size: [64, 128]}\n"
                                       "constraints: [size < 128]\n"
                                       "args: {y: {out: f32, count: n}}\n"
                                       "launch: [{kernel: k, args: [y], block: size, grid: 1}]\n"),
                   NULL, &space));
    SpaceList spaces = {&(NamedSpace){.name = "k.yaml", .space = space}, 1};
    Record fit = sample_record("k", 0);
    fit.exact = false;
    fit.bucket = "n=101..1000";
    fit.tuned_at = "n=1000";
    fit.params = &(Setting){"size", "64"};
    fit.param_count = 1;
    fit.warning = "";
    fit.fingerprint = space->ops->fingerprint;
    assert_string_equal(faults_of(&spaces, &fit), "");

    Record unfit[] = {fit, fit, fit, fit, fit, fit, fit, fit};
    const char *const causes[] = {"stale",      "retired", "no record",  "no such bucket",
                                  "size < 128", "96",      "a real run", "GPU was shared"};
    unfit[0].fingerprint++;
    unfit[1].space_version--;
    unfit[2].gpu = "NVIDIA H200";
    unfit[3].bucket = "n=201..1000";
    unfit[4].params = &(Setting){"size", "128"};
    unfit[5].params = &(Setting){"size", "96"};
    unfit[6].timer = "replay";
    unfit[7].warning = "shared";
    for (size_t i = 0; i < COUNT_OF(unfit); i++)
        assert_contains(faults_of(&spaces, &unfit[i]), causes[i]);
    space_free(space);
}

static void pretune_writes_a_file_for_each_gpu(void **state) {
    (void)state;
    Record records[] = {sample_record("op", 0), sample_record("op", 1), sample_record("op", 2)};
    records[2].gpu = "NVIDIA GeForce RTX 4090/D";
    const char *cache = store_records("tuned", records, COUNT_OF(records));
    temp_file("shipped/h100.jsonl", record_line(&records[0]));
    const char *tuner =
        temp_file("tuner", "#!/bin/sh\n[ \"$1\" = --space ] && echo \"$2\" || segtune \"$@\"\n");
    Ran ran = run_shell("chmod +x '%s' && sh scripts/pretune.sh '%s' '%s' '%s'", tuner, tuner,
                        cache, temp_path("shipped"));
    assert_int_equal(ran.status, 0);
    assert_contains(ran.out,
                    "histogram\nsegment\nconcat\naccuracy\nscores\nsoftmax\ngroup\ngather\n");
    assert_string_equal(expect_status(0, "cd shipped && grep -c . *").out,
                        "geforce-rtx-4090-d-132sm.jsonl:1\nh100.jsonl:2\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_unfit_record_is_found),
        cmocka_unit_test(pretune_writes_a_file_for_each_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
