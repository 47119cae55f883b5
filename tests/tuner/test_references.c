/* What candidates are compared with: tolerances, .npy files, or the default. */
#include "base/file.h"
#include "tests/tuner/tuning.h"

enum { COUNT = 64 };
#define VECTOR "{'descr': '<f4', 'fortran_order': False, 'shape': (64,), }"

/* Holds first, first + step, ... */
static void write_npy(const char *name, const char *header, int count, float first, float step) {
    Buffer bytes = {0};
    buffer_append(&bytes, "\x93NUMPY\1\0\x76\0", 10);
    buffer_printf(&bytes, "%-117s\n", header);
    for (int i = 0; i < count; i++)
        buffer_append(&bytes, &(float){first + step * (float)i}, sizeof(float));
    assert_ok(file_replace(temp_path(name), bytes.data, bytes.length));
    buffer_free(&bytes);
}

/* The faster a candidate is, the larger its error. */
static const char *const SLOPPY =
    "params: {us: [400, 300, 200, 100]}\n"
    "let: {error: '0.0 if us == 400 else 1e-6 if us == 300 else 1e-3 if us == 200 else 0.25'}\n"
    "launch: {kernel: affine_plus, args: [n, x, y, us, error], block: 64, grid: 1}\n";

static void test_the_tolerance_decides_what_is_right(void **state) {
    (void)state;
    static const char *const cases[][2] = {{"", "us=300"},
                                           {"tolerance: {abs: 0}", "us=400"},
                                           {"tolerance: {abs: 1e-2}", "us=200"},
                                           {"tolerance: {rel: 0.1}", "us=200"},
                                           {"tolerance: {rel: 0.1, abs: 0.2}", "us=100"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(
            winner_of(tune(paced_space("sloppy", format_text("%s%s", SLOPPY, cases[i][0])), "")),
            cases[i][1]);
}

static void test_a_near_miss_names_a_tolerance_that_passes(void **state) {
    (void)state;
    json_t *run = tune(paced_space("near", SLOPPY), "");
    assert_null(strstr(verdict_on(run, "us=100"), "tolerance"));
    assert_contains(verdict_on(run, "us=200"), "a near miss, which would pass with tolerance: {");
    const char *advice = strstr(verdict_on(run, "us=200"), "tolerance: {");
    const char *keys = format_text("%s%.*s}", SLOPPY, (int)strcspn(advice, "}"), advice);
    assert_string_equal(winner_of(tune(paced_space("advised", keys), "")), "us=200");
}

/* The outputs are between 1 and 3, and some are near 1. */
static void test_the_summary_gives_the_winners_largest_error(void **state) {
    (void)state;
    const char *space = paced_space("error", format_text("%stolerance: {rel: 1e-2}", SLOPPY));
    tune(space, "--budget 3 --strategy exhaustive");
    for (int run = 0; run < 2; run++) { /* the winner comes from the log, and then is fresh */
        double error = json_number_value(json_at(tune(space, ""), "buckets.0.largest_error"));
        assert_true(error > 0.9e-3 && error < 1.01e-3);
    }
    Ran ran = try_tuning(space, "");
    assert_contains(ran.out, "relative to the output's scale: 0.00099\n");
    assert_contains(ran.out, "us=200 (fresh) (error 0.00099)");
    json_t *exact = json_at(tune(paced_space("exact", ""), ""), "buckets.0.largest_error");
    assert_true(json_is_real(exact) && json_real_value(exact) == 0);
}

static void test_the_lack_of_a_reference_is_stated(void **state) {
    (void)state;
    const char *space = paced_space("alone", "");
    assert_fails(try_tuning(space, ""), 0,
                 "affine has no reference: candidates were checked against its default");
    assert_string_equal(json_text_at(tune(space, ""), "buckets.0.record.checked"), "default");
    assert_fails(run_shell("segtune check %s", space), 0, "It has no reference");
}

static const char *space_on_files(void) {
    return paced_space("files", format_text("%sdata: {saved: {x: {file: x.npy}}}\n"
                                            "reference: {files: {y: y.npy}}",
                                            SLOPPY));
}

static void test_inputs_and_expected_outputs_come_from_npy_files(void **state) {
    (void)state;
    write_npy("x.npy", "{'descr': '<f4', 'fortran_order': False, 'shape': (8, 8), }", COUNT, 0, 1);
    write_npy("y.npy", VECTOR, COUNT, 1.25F, 2);
    json_t *run = tune(space_on_files(), "");
    assert_string_equal(winner_of(run), "us=100");
    assert_contains(verdict_on(run, "us=400"), "wrong result: y[0] is 1, not 1.25; 64 of 64");
    assert_string_equal(json_text_at(run, "buckets.0.record.checked"), "files");
    write_npy("y.npy", VECTOR, COUNT, 1, 2);
    assert_string_equal(winner_of(tune(space_on_files(), "")), "us=300");
}

static void test_a_sum_near_zero_may_differ_from_a_file_by_rounding(void **state) {
    (void)state;
    write_npy("x.npy", VECTOR, COUNT, -0.5F, 0.125F);
    write_npy("y.npy", VECTOR, COUNT, 0, 0.25F);
    assert_string_equal(winner_of(tune(space_on_files(), "")), "us=300");
}

/* With files as the reference, only the candidates need nvcc. */
static void test_a_killed_compiler_is_the_machines_failure(void **state) {
    (void)state;
    write_npy("x.npy", VECTOR, COUNT, 0, 1);
    write_npy("y.npy", VECTOR, COUNT, 1, 2);
    const char *space = paced_space("killed", "compiler: nvcc\ndata: {saved: {x: {file: x.npy}}}\n"
                                              "reference: {files: {y: y.npy}}");
    if (run_shell("command -v nvcc").status)
        skip();
    const char *nvcc = temp_file(
        "nvcc",
        "#!/bin/sh\ncase $1 in --version|--list*) ;; *) kill -9 $$ ;; esac\nexec nvcc \"$@\"\n");
    Ran ran = run_shell("chmod +x '%s' && NVCC='%s' XDG_CACHE_HOME='%s' %s", nvcc, nvcc,
                        temp_path("xdg"), tune_command(space, ""));
    assert_fails(ran, 1, "all 3 candidates were rejected; the first (machine failure): ");
}

static void test_a_bad_npy_file_is_named_with_its_fault(void **state) {
    (void)state;
    static const struct {
        const char *header;
        int count;
        const char *cause;
    } cases[] = {
        {"{'descr': '<f8', 'fortran_order': False, 'shape': (64,), }", 128,
         "y.npy holds <f8, but the argument is f32"},
        {"{'descr': '>f4', 'fortran_order': False, 'shape': (64,), }", 64, "y.npy holds >f4"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (63,), }", 63,
         "y.npy has 63 elements, but the argument has 64"},
        {"{'descr': '<f4', 'fortran_order': True, 'shape': (8, 8), }", 64,
         "y.npy is in Fortran order"},
        {VECTOR, 63, "y.npy is cut short"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (64", 64, "y.npy is not a .npy file"},
        {"1,2,3", 64, "y.npy is not a .npy file"}};
    write_npy("x.npy", VECTOR, COUNT, 0, 1);
    const char *space = space_on_files();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_npy("y.npy", cases[i].header, cases[i].count, 1, 2);
        assert_fails(run_shell("segtune check %s", space), 2, cases[i].cause);
        assert_fails(try_tuning(space, ""), 2, cases[i].cause);
    }
    remove(temp_path("y.npy"));
    assert_fails(run_shell("segtune check %s", space), 2, "y.npy");
    assert_fails(try_tuning(space, ""), 2, "y.npy");
}

static void test_inputs_from_files_are_also_tried_unaligned(void **state) {
    (void)state;
    write_npy("x.npy", VECTOR, COUNT, 0, 1);
    const char *keys =
        "data: {saved: {x: {file: x.npy}}}\n"
        "launch:\n"
        "  - {kernel: affine, args: [n, x, y, us], block: 64, grid: 1, when: us > 100}\n"
        "  - {kernel: affine_by_pairs, args: [n, x, y], block: 64, grid: 1, when: us == 100}";
    json_t *run = tune(paced_space("unaligned", keys), "");
    assert_contains(verdict_on(run, "us=100"), "fault: misaligned address");
    assert_string_equal(winner_of(run), "us=200");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        double_test(test_the_tolerance_decides_what_is_right),
        double_test(test_a_near_miss_names_a_tolerance_that_passes),
        double_test(test_the_summary_gives_the_winners_largest_error),
        double_test(test_the_lack_of_a_reference_is_stated),
        double_test(test_inputs_and_expected_outputs_come_from_npy_files),
        double_test(test_a_sum_near_zero_may_differ_from_a_file_by_rounding),
        double_test(test_a_killed_compiler_is_the_machines_failure),
        double_test(test_a_bad_npy_file_is_named_with_its_fault),
        double_test(test_inputs_from_files_are_also_tried_unaligned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
