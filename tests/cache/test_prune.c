/* segtune prune and show, on records of every age. */
#include "tests/support/cache_samples.h"
#include "tuner/store/origins.h"

#include <string.h>

enum { AGES = 4 };

/* Stores a fresh, a stale, a retired and a newer record of the space's first op. */
static void store_all_ages(const char *name, const char *space_name) {
    SpaceList spaces = {0};
    assert_ok(spaces_add(&spaces, space_name));
    const Space *space = spaces.all->space;
    Record records[AGES];
    for (int i = 0; i < AGES; i++) {
        records[i] = sample_record(space->ops->name, i);
        records[i].bucket = format_text("%s=%d,", space->ops->axes->name, i);
        records[i].fingerprint = space->ops->fingerprint;
        records[i].space_version = space->ops->version;
    }
    records[1].fingerprint++;
    records[2].space_version--;
    records[3].space_version++;
    records[3].fingerprint++;
    store_records(name, records, AGES);
    spaces_free(&spaces);
}

static const char *own_space(void) {
    temp_file("own.cu", "extern \"C\" __global__ void own(float *y) { *y = 1; }\n");
    return temp_file("own.yaml", "op: own\nversion: 3\nsource: own.cu\nshape: {n: 4}\n"
                                 "args: {y: {out: f32, count: 1}}\n"
                                 "launch: [{kernel: own, args: [y], block: 1, grid: 1}]\n");
}

static void prune_judges_only_the_ops_that_it_knows(void **state) {
    (void)state;
    store_all_ages("mixed", "accuracy");
    store_all_ages("mixed", own_space());
    const char *path = temp_path("mixed");

    const json_t *plan =
        run_json("segtune prune '%s' --cache '%s' --dry-run --json", own_space(), path);
    assert_int_equal(json_array_size(json_object_get(plan, "pruned")), 4);
    expect_status(2, "segtune prune absent.yaml --cache mixed");
    assert_int_equal(count_records(path), 2 * AGES);

    Ran ran = expect_status(0, "segtune prune --cache mixed");
    assert_contains(ran.out, "Removed 2 records");
    assert_contains(ran.out, "the 4 records of other ops");
    assert_int_equal(count_records(path), 2 + AGES);
    assert_contains(expect_status(0, "segtune prune own.yaml --cache mixed").out, "stale: own on");
    assert_int_equal(count_records(path), 4);
    assert_null(strstr(cache_lines(path), "=1,"));
    assert_null(strstr(cache_lines(path), "=2,"));
}

static void prune_makes_no_file(void **state) {
    (void)state;
    expect_status(2, "segtune prune --cache absent");
    expect_status(2, "ls absent*");
}

static void show_marks_each_age(void **state) {
    (void)state;
    static const char *const statuses[] = {"fresh", "stale", "retired", "newer", "unknown"};
    store_all_ages("ages", "accuracy");
    const char *path = temp_path("ages");
    assert_ok(store_samples(path, "unshipped", 0, 1));
    const json_t *records =
        json_object_get(run_json("segtune show --cache '%s' --json", path), "records");
    assert_int_equal(json_array_size(records), COUNT_OF(statuses));
    for (size_t i = 0; i < COUNT_OF(statuses); i++) {
        const json_t *record = json_array_get(records, i);
        assert_string_equal(json_string_value(json_object_get(record, "status")), statuses[i]);
        assert_string_equal(json_string_value(json_object_get(record, "file")), path);
    }
    assert_contains(expect_status(0, "segtune show --cache ages | grep =1,").out, "[stale]");
}

static void show_sorts_by_size_and_keeps_names_inert(void **state) {
    (void)state;
    Record records[] = {sample_record("op", 1000), sample_record("op", 20), sample_record("op", 1)};
    records[2].gpu = "\033[2Jx\xc2\x9by";
    store_records("table", records, COUNT_OF(records));
    const char *table = expect_status(0, "segtune show --cache table | tr -s ' '").out;
    assert_contains(table, "op on ?[2Jx?y (sm_90, 132 SMs)");
    assert_contains(strstr(table, "n=20,"), "n=1000,bins=512 10.50 476190 192.50 block_size=256");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(prune_judges_only_the_ops_that_it_knows),
        cmocka_unit_test(prune_makes_no_file),
        cmocka_unit_test(show_marks_each_age),
        cmocka_unit_test(show_sorts_by_size_and_keeps_names_inert),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
