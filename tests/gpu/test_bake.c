/* segtune bake. With arguments, this program is the one that runs from a baked file:
 *   test_bake path|memory CACHE walk|accuracy [SPACE] */
#include "base/file.h"
#include "tests/support/project.h"
#include "tests/support/sample_ops.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TUNE "segtune --space baked/walk.yaml --only n==64 "
#define SERVED "bucket 6\ndefault 100\nbucket -6\ndefault -100\n"

/* On the test double, only hiding NVRTC's file shows that it is not needed. */
static void empty_environment(void) {
    static const char *const for_double[] = {"SEGOPS_DRIVER", "SEGOPS_DOUBLE_CACHE", "PATH"};
    const char *kept[COUNT_OF(for_double)] = {0};
    bool emulated = device_is_emulated();
    for (size_t i = 0; emulated && i < COUNT_OF(for_double); i++)
        kept[i] = getenv(for_double[i]);
    clearenv();
    for (size_t i = 0; i < COUNT_OF(for_double); i++)
        if (kept[i])
            setenv(for_double[i], kept[i], 1);
    if (emulated)
        setenv("SEGOPS_NVRTC", "/no/such/libnvrtc.so", 1);
}

static int serve_walk(segops *handle) {
    static const int64_t shapes[][4] = {
        {6, 0, 0, 100}, {100, 0, 0, 100}, {6, 1, 1, 2}, {100, 1, 1, 2}};
    segops_op *op;
    TRY(segops_find(handle, "walk", &op));
    int *x = device_counting(100), *y = device_counting(100);
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        segops_choice choice = SEGOPS_INIT(segops_choice);
        TRY(segops_launch(op, shapes[i], COUNT_OF(shapes[i]), ARGS(x, y), NULL, NULL));
        TRY(segops_lookup(op, shapes[i], COUNT_OF(shapes[i]), &choice));
        printf("%s %d\n",
               choice.match == SEGOPS_MATCH_BUCKET    ? "bucket"
               : choice.match == SEGOPS_MATCH_DEFAULT ? "default"
                                                      : "other",
               device_int(y + shapes[i][0] - 1));
    }
    return SEGOPS_OK;
}

static int serve_accuracy(segops *handle) {
    segops_call call = SEGOPS_INIT(segops_call);
    call.handle = handle;
    int *indices = device_counting(50);
    int64_t *counts = device_alloc(2 * sizeof *counts, 0);
    TRY(segops_accuracy(indices, SEGOPS_I32, 50, 1, indices, SEGOPS_I32, 50, counts,
                        device_alloc(sizeof(float), 0), &call));
    printf("%d correct\n", device_int((const int *)counts));
    return SEGOPS_OK;
}

static bool has_loaded_nvrtc(void) {
    Buffer maps = {0};
    assert_ok(file_read("/proc/self/maps", SIZE_MAX, &maps));
    assert_contains(maps.data, "libcuda");
    bool found = strstr(maps.data, "libnvrtc");
    buffer_free(&maps);
    return found;
}

static int serve(char **words) {
    bool from_memory = strcmp(words[0], "memory") == 0, has_source = words[3];
    if (!has_source)
        empty_environment();
    require_device();
    Buffer bytes = {0};
    if (from_memory)
        assert_ok(file_read(words[1], SIZE_MAX, &bytes));
    segops_options options = {.size = sizeof options,
                              .spaces = (const char *[]){words[3], NULL},
                              .caches = (const char *[]){from_memory ? NULL : words[1], NULL},
                              .cache_data = bytes.data,
                              .cache_bytes = bytes.length};
    segops *handle;
    assert_ok(segops_open(&options, &handle));
    buffer_free(&bytes);
    int error = strcmp(words[2], "walk") == 0 ? serve_walk(handle) : serve_accuracy(handle);
    if (error)
        fprintf(stderr, "%s\n", segops_last_error());
    else if (!has_source && has_loaded_nvrtc())
        printf("NVRTC was loaded\n");
    device_free_all();
    segops_close(handle);
    return error != 0;
}

static const char *served(const char *arguments) {
    return project_run(0, "'%s' %s", build_path("tests/gpu/test_bake"), arguments).out;
}

static void baked_file_needs_nothing_else(void **state) {
    (void)state;
    require_device();
    project_run(0, TUNE "--cache c");
    assert_json_int(project_json(0, "mkdir far && cd far && segtune bake --cache ../c --json"),
                    "binaries", 10);
    project_run(0, "segtune bake --cache c -o first && segtune bake --cache c -o copy && segtune "
                   "bake --cache c -o copy && cmp first copy && ! grep -q origin/walk copy");
    project_run(0, "rm -r baked && chmod -R a-w .");
    assert_string_equal(served("path c walk"), SERVED);
    assert_string_equal(served("memory copy walk"), SERVED);
    project_run(
        0,
        "chmod -R u+w . && segtune bake --cache copy && cmp first copy"); /* from its own source */
}

static void stale_binary_is_never_used(void **state) {
    (void)state;
    require_device();
    project_run(0, TUNE "--cache c && segtune bake --cache c -o old");
    project_edit("baked/include/step.cuh", "1", "3");
    const char *edited = "default 8\ndefault 102\ndefault -8\ndefault -102\n";
    assert_string_equal(served("path old walk baked/walk.yaml"), edited);
    if (device_is_emulated())
        project_run(1, "SEGOPS_NVRTC=/no/such/file '%s' path old walk baked/walk.yaml",
                    build_path("tests/gpu/test_bake"));
    assert_contains(project_run(0, "segtune merge old --cache c && segtune bake --cache c").err,
                    "stale records: 1");
    assert_string_equal(served("path c walk"), edited);
    assert_string_equal(served("path old walk"), SERVED);
    assert_contains(project_run(0, "segtune --refresh --cache c; true").err, "bake it again");
}

static void merged_shards_bake_after_a_move(void **state) {
    (void)state;
    require_device();
    project_run(0, "for i in 0 1; do " TUNE
                   "--shard $i/2 --cache s$i || exit; done; segtune merge s0 s1 --cache baked/c");
    project_run(0, "mv baked moved && segtune bake --cache moved/c");
    assert_string_equal(served("path moved/c walk"), SERVED);
    assert_contains(project_run(2, "segtune bake --cache s0").err, "baked/walk.yaml: name it");
    assert_contains(project_run(2, "segtune bake --cache moved/c -o s0").err, "would replace");
    assert_contains(project_run(2, "segtune bake --cache s1").err, "has no records");
    assert_contains(project_run(2, "segtune bake --cache moved/c --only m==1").err, "'m'");
    assert_contains(project_run(2, "segtune bake --cache moved/c --only n==3").err, "no bucket");
}

static void shipped_op_bakes_too(void **state) {
    (void)state;
    require_device();
    const char *only = "--only 'index_type == i32 and k == 1 and elements == 2**13'";
    project_run(0, "segtune --space accuracy --budget 1 --cache c %s", only);
    assert_json_text(project_json(0, "segtune bake --cache c --json %s", only), "spaces.0",
                     "accuracy");
    assert_string_equal(served("memory c accuracy"), "50 correct\n");
}

static void code_for_each_size_is_pointed_out(void **state) {
    (void)state;
    require_device();
    project_edit("baked/walk.yaml",
                 "{way}, {turn_x}, {turn_step}, {turn_x and turn_step and width < 4}",
                 "{n}, 0, 0, 0");
    Ran ran = project_run(0, "segtune bake baked/walk.yaml --gpu h100 --cache new");
    assert_contains(ran.err, "walk is compiled for each value of n");
    assert_contains(ran.out, "0 records and 2 binaries");
}

int main(int argc, char **argv) {
    if (argc > 3)
        return serve(argv + 1);
    const struct CMUnitTest tests[] = {
        project_test(baked_file_needs_nothing_else),     project_test(stale_binary_is_never_used),
        project_test(merged_shards_bake_after_a_move),   project_test(shipped_op_bakes_too),
        project_test(code_for_each_size_is_pointed_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
