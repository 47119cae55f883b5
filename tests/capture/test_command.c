/* segtune capture on stored launches, bad input and a machine that lacks something. */
#include "tests/tuner/tuning.h"

#define SOURCE "--source tests/capture/data/kernels.cu"

/* The test double ran this launch. */
static Ran after_editing(const char *edit) {
    const char *folder = temp_path("sample");
    return run_shell("F='%s'; rm -rf \"$F\"; cp -R tests/capture/data/version1 \"$F\" && (cd "
                     "\"$F/gather\" && %s) && "
                     "segtune capture -o \"$F\" " SOURCE " && cat \"$F/gather.yaml\"",
                     folder, edit);
}

static void version_1_gives_its_space(void **state) {
    (void)state;
    Ran ran = after_editing("true");
    assert_contains(ran.out, "job_32: {out: u8, count: 3984, align: 256}");
    assert_contains(ran.out,
                    "e4030000 00000000 00000000 00000000 00000000 00000000 00004040 00000000\n");
}

static void damage_is_named(void **state) {
    (void)state;
    assert_fails(after_editing("sed -i 's/\"version\": 1/\"version\": 2/' launch.json"), 1,
                 "version 2, which needs a later segtune");
    assert_fails(after_editing("sed -i 's/\"at\": 32/\"at\": 33/' launch.json"), 1,
                 "damaged: a pointer");
    assert_fails(after_editing("sed -i 's/\"e4030000 /\"/; s/\"at\": 32/\"at\": 0/' launch.json"),
                 1, "its kernel has other parameters");
    assert_fails(after_editing("truncate -s 100 launch.json"), 1, "launch.json");
    assert_fails(after_editing("truncate -s 100 3.after"), 1, "3.after does not have the size");
    assert_fails(after_editing("truncate -s 100 module.cubin"), 1, "the cubin is damaged");
    assert_fails(after_editing("printf x | dd of=3.after bs=1 seek=16400 conv=notrunc"), 1,
                 "it gives another");
}

static void bad_usage_runs_nothing(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"", "name a folder with -o"},
        {"-o $F --kernel '('", "--kernel takes a regular expression"},
        {"-o $F --memory 0", "--memory takes a whole number"},
        {"-o $F --skip -1", "--skip takes a whole number"},
        {"-o $F --source none.cu", "cannot read none.cu"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Ran ran =
            run_shell("F='%s'; segtune capture %s -- echo ran", temp_path("unused"), cases[i][0]);
        assert_fails(ran, 2, cases[i][1]);
        assert_string_equal(ran.out, "");
    }
    assert_fails(run_shell("segtune capture -o '%s' -- ./none", temp_path("unused")), 2,
                 "cannot run ./none");
    assert_fails(run_shell("CUDA_INJECTION64_PATH=other.so segtune capture -o '%s' -- true",
                           temp_path("unused")),
                 2, "another tool");
    assert_string_equal(run_shell("ls -A '%s'", temp_path("unused")).out, "");
}

static void a_program_without_cuda_runs(void **state) {
    (void)state;
    Ran ran =
        run_shell("segtune capture -o '%s' -- printf '%%s|' --json 'a b' -o", temp_path("plain"));
    assert_string_equal(ran.out, "--json|a b|-o|");
    assert_fails(ran, 0, "the program did not start CUDA");
}

static void a_stop_reaches_the_program(void **state) {
    (void)state;
    assert_int_equal(run_shell("segtune capture -o '%s' -- sh -c 'trap \"exit 5\" TERM; kill "
                               "$PPID; for i in $(seq 100); do sleep 0.1; done'",
                               temp_path("stopped"))
                         .status,
                     5);
}

static void a_program_runs_where_cupti_does_not(void **state) {
    (void)state;
    use_double("cupti_refused");
    Ran ran = run_shell("cd tests/capture/data && segtune capture -o '%s' -- '%s' axpy",
                        temp_path("refused"), build_path("tests/capture/program"));
    assert_string_equal(ran.out, "1298.7\n");
    assert_fails(ran, 0, "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        double_test(version_1_gives_its_space),
        double_test(damage_is_named),
        double_test(bad_usage_runs_nothing),
        double_test(a_program_without_cuda_runs),
        double_test(a_stop_reaches_the_program),
        cmocka_unit_test(a_program_runs_where_cupti_does_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
