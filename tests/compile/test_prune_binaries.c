/* Which files of the cache of binaries are dead. */
#include "runtime/space/space.h"
#include "tests/compile/compiling.h"

#include <stdio.h>
#include <stdlib.h>

#define KERNEL "#include \"h.h\"\nextern \"C\" __global__ void k() {}\n"

static const char *folder;

static int use_new_home(void **state) {
    (void)state;
    static int homes;
    const char *home = temp_path(format_text("home%d", ++homes));
    folder = format_text("%s/segops/binaries", home);
    return setenv("XDG_CACHE_HOME", home, 1);
}

static bool is_reused(const Source *source) {
    Buffer binary = {0};
    bool reused;
    assert_ok(compile_cached(&(CompileRequest){.source = source, .cc = 90}, source->hash, &binary,
                             &reused));
    buffer_free(&binary);
    return reused;
}

static bool project_is_reused(void) {
    Space *space;
    assert_ok(space_read(temp_file("s.yaml", "{op: o, source: k.cu, launch: {zero: y}, "
                                             "args: {y: {out: u8, count: 1}}}"),
                         NULL, &space));
    bool reused = is_reused(space->ops->launch.source);
    space_free(space);
    return reused;
}

static size_t pruned(bool dry_run) {
    size_t count, bytes;
    assert_ok(binaries_prune(dry_run, &count, &bytes));
    assert_int_equal(count > 0, bytes > 0);
    return count;
}

static void a_binary_lives_as_long_as_its_source(void **state) {
    (void)state;
    assert_int_equal(pruned(false), 0);
    temp_file("k.cu", KERNEL);
    temp_file("h.h", "int first();");
    assert_false(project_is_reused());
    temp_file("h.h", "int first(); // a comment");
    assert_int_equal(pruned(false), 0);
    temp_file("h.h", "int second();");
    assert_false(project_is_reused());
    assert_int_equal(pruned(true), 1);
    assert_int_equal(pruned(false), 1);
    assert_true(project_is_reused());
    assert_int_equal(remove(temp_path("k.cu")), 0);
    assert_int_equal(pruned(false), 1);
    assert_string_equal(run_shell("ls %s", folder).out, "");
}

static void shipped_and_baked_binaries_stay(void **state) {
    (void)state;
    Space *space;
    assert_ok(
        space_read("spaces/accuracy.yaml", &(SpaceOptions){.bundle = &shipped_files}, &space));
    Source baked = source_of(COMPILER_NVRTC, "__global__ void k() {}");
    assert_false(is_reused(space->ops->reference.program.source) || is_reused(&baked));
    assert_int_equal(pruned(false), 0);
    space_free(space);
}

static void old_damaged_and_unfinished_files_go(void **state) {
    (void)state;
    Source source = source_of(COMPILER_NVRTC, "__global__ void k() {}");
    assert_false(is_reused(&source));
    assert_int_equal(run_shell("cd %s && f=$(ls) && k=0123456789abcdef && for to in $k.v1 $k.v2 "
                               "$f.a1B2c3 $k.v3 mine.txt; do cp $f $to; done",
                               folder)
                         .status,
                     0);
    assert_int_equal(pruned(false), 3);
    assert_string_equal(run_shell("ls %s | grep -v v2", folder).out,
                        "0123456789abcdef.v3\nmine.txt\n");
    assert_true(is_reused(&source));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_binary_lives_as_long_as_its_source, use_new_home),
        cmocka_unit_test_setup(shipped_and_baked_binaries_stay, use_new_home),
        cmocka_unit_test_setup(old_damaged_and_unfinished_files_go, use_new_home),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
