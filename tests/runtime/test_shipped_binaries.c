/* segtune archive, and serving what it wrote. Each call runs in a child, since loaded code stays.
 */
#include "base/file.h"
#include "cache/archive.h"
#include "runtime/compile/shipped.h"
#include "runtime/cuda/toolkit.h"
#include "tests/support/device.h"
#include "tests/support/double.h"
#include "tests/support/forked.h"
#include "tests/support/project.h"
#include "tuner/bake/call_list.h"

#include <stdlib.h>

/* An op with no parameters, so that no tuning changes what it needs. */
#define OP "segment_largest"
#define SHIPPED "SEGOPS_SHIPPED=shipped "

static const char *space, *settings;
static segops_type index_type;

static int ship(void **state) {
    use_double("");
    project_create(state);
    space = NULL, settings = "", index_type = SEGOPS_I32;
    setenv("SEGOPS_SHIPPED", project_path("shipped"), 1);
    project_run(0,
                "cp -R '%s' shipped && echo '" OP " index == i32 # only' >list && " SHIPPED
                "XDG_CACHE_HOME='%s' segtune archive list -o shipped/binaries.bin",
                build_path("pretuned"), temp_path("store of the build"));
    setenv("SEGOPS_LOG", "1", 1);
    return 0;
}

static void launch(void) {
    use_double(settings);
    setenv("XDG_CACHE_HOME", "/dev/null", 1);
    require_device();
    segops_options options = SEGOPS_INIT(segops_options);
    options.spaces = (const char *[]){space, NULL};
    segops *handle;
    segops_op *op;
    assert_ok(segops_open(&options, &handle));
    assert_ok(segops_find(handle, OP, &op));
    const void *ids = index_type == SEGOPS_I32 ? device_counting(8)
                                               : device_upload(&(int64_t){7}, sizeof(int64_t), 0);
    const void *args[] = {ids, device_alloc(sizeof(int64_t), 0)};
    int64_t shape[] = {index_type, index_type == SEGOPS_I32 ? 8 : 1, 1};
    assert_ok(segops_launch(op, shape, COUNT_OF(shape), args, COUNT_OF(args), NULL, NULL));
    assert_int_equal(device_int(args[1]), 7);
    segops_close(handle);
}

static void launch_without_a_compile(void) {
    launch();
    assert_int_equal(double_counters().compiles, 0);
}

static void launch_with_a_compile(void) {
    launch();
    assert_int_equal(double_counters().compiles, 1);
}

static void only_listed_calls_need_no_compile(void **state) {
    (void)state;
    run_forked(launch_without_a_compile);
    index_type = SEGOPS_I64;
    run_forked(launch_with_a_compile);
}

static void other_source_or_options_are_compiled(void **state) {
    (void)state;
    assert_int_equal(run_shell("cp -R spaces kernels '%s'", project_path("")).status, 0);
    space = project_path("spaces/segment.yaml");
    run_forked(launch_without_a_compile);
    project_run(0, "echo 'options: [-DOTHER]' | cat spaces/segment.yaml - >spaces/other.yaml");
    project_run(0, "cp kernels/common.cuh kept && echo 'using other = int;' >>kernels/common.cuh");
    run_forked(launch_with_a_compile);
    project_run(0, "mv kept kernels/common.cuh");
    space = project_path("spaces/other.yaml");
    run_forked(launch_with_a_compile);
}

static void another_kind_of_gpu_compiles(void **state) {
    (void)state;
    settings = "cc=80";
    run_forked(launch_with_a_compile);
}

static void what_the_driver_refuses_is_compiled(void **state) {
    (void)state;
    settings = "refused_code=1";
    assert_contains(run_forked(launch_with_a_compile), "a shipped binary is not used");
}

static void a_damaged_binary_is_compiled(void **state) {
    (void)state;
    project_run(0, "printf damage | dd of=shipped/binaries.bin bs=1 seek=999 conv=notrunc");
    assert_contains(run_forked(launch_with_a_compile), "binaries.bin is damaged");
}

static void code_of_a_later_cuda_is_passed_over(void **state) {
    (void)state;
    Buffer binary = {0};
    int version;
    assert_ok(archive_write(project_path("shipped/binaries.bin"),
                            &(Archived){shipped_binary_key(5), 13000, "code", 4}, 1));
    toolkit_limit_major(13);
    assert_ok(shipped_binary_read(5, &binary, &version));
    buffer_clear(&binary);
    toolkit_limit_major(12);
    assert_int_not_equal(shipped_binary_read(5, &binary, &version), SEGOPS_OK);
    assert_contains(segops_last_error(), "this driver is too old");
    toolkit_limit_major(0);
    buffer_free(&binary);
}

static void compiling_ahead_needs_no_compiler_for_them(void **state) {
    (void)state;
    project_run(0, SHIPPED "SEGOPS_NVRTC=/absent segtune archive list -o again && "
                           "cmp again shipped/binaries.bin");
    json_t *totals =
        project_json(0, SHIPPED "XDG_CACHE_HOME=$PWD/empty segtune compile segment --json "
                                "--only 'op == \"" OP "\"'");
    assert_json_int(totals, "binaries", 2);
    assert_json_int(totals, "compiled", 1);
}

static void a_bad_list_is_refused_by_its_line(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"\\nconcatenate", "list:2: no shipped op is called 'concatenate'"},
        {"concat\\nconcat", "list:2: concat has a line already"},
        {"concat dtipe == u8", "dtipe"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(
            project_run(2, "printf '%s' >list && segtune archive list -o out", cases[i][0]).err,
            cases[i][1]);
}

static void the_default_list_has_every_shipped_op(void **state) {
    (void)state;
    SpaceList spaces = {0};
    CallList list = {0};
    assert_ok(spaces_add_all_shipped(&spaces));
    assert_ok(call_list_read("packaging/binaries.txt", &spaces, &list));
    for (const NamedSpace *named = spaces.all; named < spaces.all + spaces.count; named++)
        for (int i = 0; i < named->space->op_count; i++)
            if (!call_list_find(&list, named->space->ops[i].name))
                fail_msg("packaging/binaries.txt lacks %s", named->space->ops[i].name);
    call_list_free(&list);
    spaces_free(&spaces);
}

#define shipping_test(name) cmocka_unit_test_setup(name, ship)

int main(void) {
    const struct CMUnitTest tests[] = {
        shipping_test(only_listed_calls_need_no_compile),
        shipping_test(other_source_or_options_are_compiled),
        shipping_test(another_kind_of_gpu_compiles),
        shipping_test(what_the_driver_refuses_is_compiled),
        shipping_test(a_damaged_binary_is_compiled),
        shipping_test(code_of_a_later_cuda_is_passed_over),
        shipping_test(compiling_ahead_needs_no_compiler_for_them),
        project_test(a_bad_list_is_refused_by_its_line),
        cmocka_unit_test(the_default_list_has_every_shipped_op),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
