/* segtune capture, from a program to a tuned space. An argument chooses tests by their names. */
#include "tests/support/device.h"
#include "tests/tuner/tuning.h"

static const char *folder;

#define IN_FOLDER(format, ...) run_shell("cd '%s' && " format, folder, ##__VA_ARGS__)

/* Each test has a folder with the source. */
static void enter_folder(const char *source) {
    static int count;
    require_driver();
    folder = temp_path(format_text("program %d", count++));
    assert_int_equal(run_shell("mkdir '%s' && cp %s '%s'", folder, source, folder).status, 0);
}

static Ran capture_again(const char *options, const char *actions) {
    return IN_FOLDER("segtune capture -o out %s -- '%s' %s", options,
                     build_path("tests/capture/program"), actions);
}

static Ran capture(const char *options, const char *actions) {
    enter_folder("tests/capture/data/kernels.cu");
    return capture_again(options, actions);
}

static const char *space_of(Ran ran, const char *name) {
    assert_contains(ran.err, format_text("Wrote out/%s.yaml", name));
    return IN_FOLDER("cat out/%s.yaml", name).out;
}

static void assert_refused(Ran ran, const char *cause) {
    assert_contains(ran.err, cause);
    assert_int_equal(ran.status, 0);
    assert_string_equal(IN_FOLDER("ls out/*.yaml").out, "");
}

/* `edit` is a script for sed. */
static json_t *tune_edited(const char *name, const char *edit) {
    assert_int_equal(IN_FOLDER("sed -i '/^tune_compiler/d; %s' out/%s.yaml", edit, name).status, 0);
    return run_json("cd / && segtune --space '%s/out/%s.yaml' --cache '%s/cache' --json " PATIENT,
                    folder, name, folder);
}

static void a_space_tunes_as_it_stands(void **state) {
    (void)state;
    Ran ran = capture("", "axpy forks");
    assert_string_equal(ran.out, "1298.7\n");
    assert_int_equal(ran.status, 0);
    assert_contains(ran.err, "100.0%         3 ");
    assert_contains(ran.err, "compiles to the machine code that the program ran");
    const char *space = space_of(ran, "axpy");
    assert_contains(space, "let:\n  n: 1000\n  a: 0.1\n");
    assert_contains(
        space, "x: {in: f32, count: 1000, align: 256}\n  y: {inout: f32, count: 1000, align: 256}");
    assert_contains(space, "tune_compiler: true");
    assert_string_equal(IN_FOLDER("find out -perm /077; ls -A out").out, "axpy\naxpy.yaml\n");
    json_t *run = run_json(
        "cd '%s' && mv out moved && segtune --space moved/axpy.yaml --cache cache --json " PATIENT,
        folder);
    assert_contains(winner_of(run), "block_x=64");
}

static void an_opened_space_is_checked_against_the_program(void **state) {
    (void)state;
    space_of(capture("", "fixed_block"), "fixed_block");
    json_t *run = tune_edited("fixed_block", "s/block_x: .64./block_x: [64, 32, 128]/");
    assert_string_equal(verdict_on(run, "block_x=32"), "accepted");
    assert_contains(verdict_on(run, "block_x=128"), "wrong result: out[64]");
}

static void the_comments_open_a_macro(void **state) {
    (void)state;
    assert_contains(space_of(capture("", "in_place"), "add_step"),
                    "in_2: {inout: i32, count: 1000");
    json_t *run = tune_edited(
        "add_step", "s/# setting/setting/; s/^    args:/    defines: {STEP: setting}\\n&/");
    assert_contains(verdict_on(run, "block_x=64 setting=1"), "wrong result");
}

static void the_costliest_kernel_is_saved_whenever_it_runs(void **state) {
    (void)state;
    Ran ran = capture("", "axpy one_long fixed_block");
    assert_contains(space_of(ran, "pause"), "microseconds: 900");
    assert_string_equal(IN_FOLDER("ls out").out, "pause\npause.yaml\n");
    space_of(capture("", "one_long repeated"), "add_step");
}

static void a_warm_up_gives_way_to_a_real_launch(void **state) {
    (void)state;
    assert_contains(space_of(capture("", "warm_up"), "pause"), "n: 1000");
    assert_contains(space_of(capture("--skip 0", "warm_up"), "pause"), "n: 1\n");
}

static void a_pattern_chooses_kernels(void **state) {
    (void)state;
    Ran ran = capture("--kernel '^ax|fixed'", "axpy one_long fixed_block");
    assert_string_equal(IN_FOLDER("ls out/*.yaml").out, "out/axpy.yaml\nout/fixed_block.yaml\n");
    assert_contains(ran.err, "  pause\n");
    assert_refused(capture("--kernel none", "axpy"), "--kernel matches no kernel");
}

static void pointers_in_a_struct_lead_into_one_allocation(void **state) {
    (void)state;
    const char *space = space_of(capture("", "pooled"), "gather");
    assert_contains(space, "kernel: \"lib::gather\"");
    assert_contains(space, "job_8: {in: u8, count: 8176, align: 16}");
    assert_contains(space, "job_32: {out: u8, count: 3984, align: 256}");
    assert_contains(space,
                    "pointers:\n          8: job_8\n          16: job_16\n          32: job_32\n");
}

static void interleaved_arrays_stay_one(void **state) {
    (void)state;
    assert_contains(space_of(capture("", "interleaved"), "sum_pairs"),
                    "- even\n      - even + 1\n");
}

static void an_output_that_held_its_result_is_still_checked(void **state) {
    (void)state;
    assert_contains(space_of(capture("--skip 9", "repeated"), "add_step"),
                    "out: {out: i32, count: 1000");
    assert_contains(space_of(capture("--skip 1", "every_other"), "every_other"),
                    "out: {inout: i32, count: 2000");
    json_t *run = tune_edited("every_other",
                              "s/^  n: 1000/  n: 1000 - less/; s/^params:/&\\n  less: [0, 1]/");
    assert_contains(verdict_on(run, "less=1 block_x=64"), "wrong result: out[1998]");
}

static void an_output_that_is_read_to_no_effect_is_restored(void **state) {
    (void)state;
    assert_contains(space_of(capture("", "zero_beta"), "scale"), "y: {inout: f32");
}

static void float_atomics_may_round_otherwise(void **state) {
    (void)state;
    assert_contains(space_of(capture("", "atomics"), "total"), "sum: {inout: ");
}

static void constants_that_matter_are_passed(void **state) {
    (void)state;
    const char *space = space_of(capture("", "constants"), "filter");
    assert_contains(space, "taps: {constant: u8, count: 8, symbol: \"taps\"}");
    assert_null(strstr(space, "others_taps"));
}

static void what_cannot_be_captured_is_refused(void **state) {
    (void)state;
    assert_refused(capture("", "table"), "table holds pointers");
    assert_refused(capture("", "variable"), "it changes the __device__ variable calls");
    assert_refused(capture("", "stamp"), "out differs from run to run");
}

static void graphs_run_and_are_listed(void **state) {
    (void)state;
    Ran ran = capture("", "graph");
    assert_string_equal(ran.out, "4\n");
    assert_contains(ran.err, "100.0%         5 ");
    assert_refused(ran, "it ran only in CUDA graphs");
    space_of(capture("", "graph in_place"), "add_step");
}

static void the_cap_holds(void **state) {
    (void)state;
    space_of(capture("--memory 1", "small_part"), "add_step");
    assert_in_range(strtol(IN_FOLDER("cat out/add_step/[0-9]*.before | wc -c").out, NULL, 10), 1,
                    1 << 20);
    assert_refused(capture("--memory 1", "large"), "raise --memory");
}

static void the_programs_end_is_passed_on(void **state) {
    (void)state;
    Ran ran = capture("", "fixed_block crash");
    assert_int_equal(ran.status, 128 + 9);
    space_of(ran, "fixed_block");
    ran = IN_FOLDER("echo in | segtune capture -o out --force -- sh -c 'cat; \"$0\" axpy; \"$0\" "
                    "axpy; exit 7' '%s'",
                    build_path("tests/capture/program"));
    assert_string_equal(ran.out, "in\n1298.7\n1298.7\n");
    assert_int_equal(ran.status, 7);
    assert_contains(ran.err, "100.0%         6 ");
    assert_fails(capture_again("", "axpy"), 2, "out is not empty");
}

static void short_kernels_are_sampled_but_all_counted(void **state) {
    (void)state;
    assert_contains(capture("--kernel none", "many_short").err, "100.0%     20000 ");
    Ran ran = capture("--kernel none", "many_graphs");
    assert_contains(ran.err, "100.0%      3000 ");
    assert_contains(ran.err, "~");
    /* They take 10 us each. A pause in timing that was counted would give over 1000 ms. */
    assert_in_range(strtol(strchr(ran.err, '~') + 1, NULL, 10), 25, 500);
}

static void a_missing_source_is_given_later(void **state) {
    (void)state;
    enter_folder("tests/capture/data/kernels.cu");
    Ran ran = IN_FOLDER("segtune capture -o out -- sh -c '\"$0\" in_place; mkdir src; sed \"s/STEP "
                        "3/STEP 4/\" kernels.cu >src/a.cu; rm kernels.cu' '%s'",
                        build_path("tests/capture/program"));
    assert_refused(ran, "its source was not found");
    assert_contains(ran.err, "segtune capture -o out [--source FILE.cu]");
    assert_fails(IN_FOLDER("segtune capture -o out --source src/a.cu"), 1,
                 "is not what the program ran");
    assert_contains(space_of(IN_FOLDER("segtune capture -o out --source src/a.cu --flags -DSTEP=3"),
                             "add_step"),
                    "- \"-DSTEP=3\"");
    assert_fails(IN_FOLDER("segtune capture -o out"), 2, "no saved launch that lacks a space");
}

static void launches_of_the_runtime_are_captured(void **state) {
    (void)state;
    Gpu gpu;
    require_real_gpu();
    assert_ok(gpu_query(0, &gpu));
    if (gpu.cc < 90)
        skip_without("a GPU with clusters");
    enter_folder("tests/capture/data/runtime.cu");
    Ran plain = IN_FOLDER("mkdir a b && mv runtime.cu a && nvcc -arch=native -lineinfo -lcuda -o "
                          "b/main a/runtime.cu && b/main");
    assert_contains(plain.out, "cudaSuccess");
    Ran ran = IN_FOLDER("segtune capture -o out --kernel . -- b/main");
    assert_string_equal(ran.out, plain.out);
    assert_contains(space_of(ran, "times"), "kernel: \"times<int, 3, true>\"");
    assert_contains(space_of(ran, "ranks"), "cluster: [2, 1, 1]");
    assert_contains(space_of(ran, "mirror"), "cooperative: true");
    assert_contains(space_of(ran, "packed"), "step: 3");
    assert_contains(space_of(ran, "mapped"), "{out: i32, count: 1048576");
    assert_contains(ran.err, "no space for textured: it uses something that capture cannot save");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_space_tunes_as_it_stands),
        cmocka_unit_test(an_opened_space_is_checked_against_the_program),
        cmocka_unit_test(the_comments_open_a_macro),
        cmocka_unit_test(the_costliest_kernel_is_saved_whenever_it_runs),
        cmocka_unit_test(a_warm_up_gives_way_to_a_real_launch),
        cmocka_unit_test(a_pattern_chooses_kernels),
        cmocka_unit_test(pointers_in_a_struct_lead_into_one_allocation),
        cmocka_unit_test(interleaved_arrays_stay_one),
        cmocka_unit_test(an_output_that_held_its_result_is_still_checked),
        cmocka_unit_test(an_output_that_is_read_to_no_effect_is_restored),
        cmocka_unit_test(float_atomics_may_round_otherwise),
        cmocka_unit_test(constants_that_matter_are_passed),
        cmocka_unit_test(what_cannot_be_captured_is_refused),
        cmocka_unit_test(graphs_run_and_are_listed),
        cmocka_unit_test(the_cap_holds),
        cmocka_unit_test(the_programs_end_is_passed_on),
        cmocka_unit_test(short_kernels_are_sampled_but_all_counted),
        cmocka_unit_test(a_missing_source_is_given_later),
        cmocka_unit_test(launches_of_the_runtime_are_captured),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
