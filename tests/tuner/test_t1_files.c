/* T1 files, and what else published kernels need, from the file to a checked winner. */
#include "tests/tuner/tuning.h"

#define VECTOR(name, type, fill)                                                                   \
    "{Name: " name ", Type: " type ", MemoryType: Vector, Size: 64, " fill "}"
#define OUTPUT VECTOR("y", "float", "FillType: Constant, FillValue: 0")
#define KERNEL(parameters, body)                                                                   \
    "extern \"C\" __global__ void k(" parameters ") {\n"                                           \
    "int i = blockIdx.x * blockDim.x + threadIdx.x;\n" body "\n}\n"

/* `more` adds keys to its KernelSpecification. */
static const char *t1_file(const char *name, const char *source, const char *arguments,
                           const char *more) {
    temp_file(format_text("%s.cu", name), source);
    return temp_file(
        format_text("%s.json", name),
        format_text("{ConfigurationSpace: {TuningParameters: [{Name: block_size_x, Values: '32, "
                    "64'}]}, KernelSpecification: {Language: CUDA, KernelName: k, KernelFile: "
                    "%s.cu, ProblemSize: 64, Arguments: [%s], %s}}",
                    name, arguments, more));
}

static void assert_tunes(const char *space) {
    json_t *run = tune(space, PATIENT);
    assert_json_text(run, "buckets.0.status", "tuned");
    assert_int_equal(json_array_size(json_at(run, "rejected")), 0);
}

/* A kernel that writes nothing cannot be tuned, so these write only if they get the right values.
 */
static void a_vector_scalar_has_its_value_in_the_first_lane(void **state) {
    (void)state;
    assert_tunes(
        t1_file("lanes",
                KERNEL("float2 a, double2 b, float *y",
                       "if (a.x == -1.5f && a.y == 0 && b.x == 0.1 && b.y == 0) y[i] = i;"),
                "{Type: float2, MemoryType: Scalar, FillValue: -1.5},"
                "{Type: double2, MemoryType: Scalar, FillValue: 0.1}," OUTPUT,
                ""));
}

static void random_truth_values_are_both(void **state) {
    (void)state;
    assert_tunes(t1_file("truth",
                         KERNEL("const unsigned char *x, float *y",
                                "if (x[i] > 1) __trap(); if (x[i] != x[0]) y[i] = 1;"),
                         VECTOR("x", "bool", "AccessType: ReadOnly, FillType: Random") "," OUTPUT,
                         ""));
}

static const char *adding(const char *name, const char *expected) {
    return t1_file(
        name, KERNEL("const short *a, const unsigned char *b, float *y", "y[i] = a[i] + b[i];"),
        VECTOR("a", "int16", "FillType: Generator, DataSource: '-2.5 * i'") "," VECTOR(
            "b", "uint8", "FillType: BinaryRaw, DataSource: b.bin") "," OUTPUT,
        format_text("ReferenceArguments: [{TargetName: y, FillType: Generator, DataSource: '%s', "
                    "ValidationThreshold: 0.1}]",
                    expected));
}

static void data_and_references_come_from_formulas_and_files(void **state) {
    (void)state;
    temp_file("b.bin", format_text("%064d", 1));
    assert_tunes(adding("sum", "48.05 + (i == 63) - int(2.5 * i)"));
    assert_fails(try_tuning(adding("off", "48.05 - int(2.5 * i)"), PATIENT), 1, "wrong result");
    temp_file("b.bin", "short");
    assert_fails(run_shell("segtune check '%s'", adding("cut", "i")), 2, "b.bin has 5 bytes");
}

static void a_rare_nan_is_a_result(void **state) {
    (void)state;
    assert_tunes(t1_file("rare", KERNEL("float *y", "y[i] = sqrtf(i - 1.0f);"), OUTPUT, ""));
    assert_fails(
        try_tuning(t1_file("many", KERNEL("float *y", "y[i] = sqrtf(i - 9.0f);"), OUTPUT, ""),
                   PATIENT),
        1, "NaN in 9 elements");
}

static void a_budget_may_be_a_time(void **state) {
    (void)state;
    const char *space = t1_file("timed", KERNEL("float *y", "y[i] = i;"), OUTPUT,
                                "}, Budget: [{Type: TuningDuration, BudgetValue: 90}], General: {");
    assert_json_int(tune(space, PATIENT), "buckets.0.record.budget_ms", 90000);
    assert_json_int(tune(space, "--budget 2 --force"), "buckets.0.record.budget_ms", 0);
}

static void a_constant_may_lie_in_a_namespace(void **state) {
    (void)state;
    temp_file("named.cu", "namespace a { namespace b { __constant__ float taps[4]; } }\n"
                          "namespace c { __constant__ float taps[4]; }\n" KERNEL(
                              "float *y", "y[i] = a::b::taps[i % 4] + 0 * c::taps[i % 4];"));
    static const char *const symbols[] = {"a::b::taps", "b::taps", "taps"};
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        const char *space = temp_file(
            format_text("named%zu.yaml", i),
            format_text("{op: k, source: named.cu, params: {block: [32, 64]}, args: {y: {out: f32, "
                        "count: 64}, w: {constant: f32, count: 4, symbol: '%s'}}, launch: {kernel: "
                        "k, args: [y], block: block, grid: 64 // block}}",
                        symbols[i]));
        if (i < 2)
            assert_tunes(space);
        else
            assert_fails(try_tuning(space, PATIENT), 1, "called taps, or several");
    }
}

static void an_array_that_is_too_small_is_named(void **state) {
    (void)state;
    const char *space = t1_file(
        "short", KERNEL("const float *x, float *y", "y[i] = x[i] + x[i + 2];"),
        VECTOR("x", "float", "AccessType: ReadOnly, FillType: Random, FillValue: 1") "," OUTPUT,
        "");
    Ran ran = try_tuning(space, PATIENT);
    assert_fails(ran, 1, "it reads past the end of x");
    assert_contains(ran.out, "each array is declared as large as the kernel needs");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        double_test(a_vector_scalar_has_its_value_in_the_first_lane),
        double_test(random_truth_values_are_both),
        double_test(data_and_references_come_from_formulas_and_files),
        double_test(a_rare_nan_is_a_result),
        double_test(a_budget_may_be_a_time),
        double_test(a_constant_may_lie_in_a_namespace),
        double_test(an_array_that_is_too_small_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
