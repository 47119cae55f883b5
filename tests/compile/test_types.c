/* The types of parameters as the compilers tell them, and the arguments that suit each. */
#include "runtime/plan/number.h"
#include "runtime/plan/unit.h"
#include "tests/compile/compiling.h"

#include <math.h>

static Compiler nvrtc = COMPILER_NVRTC, nvcc = COMPILER_NVCC;

static const char *types_of(const Buffer *binary, const char *name) {
    KernelInfo kernel;
    assert_ok(binary_find_kernel(binary->data, binary->length, name, &kernel));
    Buffer text = {0};
    for (int i = 0; kernel.param_types && i < kernel.param_count; i++) {
        param_type_print(kernel.param_types[i], kernel.param_bytes[i], &text);
        buffer_printf(&text, ";");
    }
    const char *kept = format_text("%s", kernel.param_types ? buffer_text(&text) : "unknown");
    buffer_free(&text);
    return kept;
}

static const char kernels[] =
    "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n"
    "typedef float real; enum class Way : short { a }; struct Opaque; struct Two { int a, b; };\n"
    "template <class U> struct Wide { typedef double type; };\n"
    "__device__ int first[4] = {1}, second[4];\n"
    "extern \"C\" __global__ void c(real, bool, Way, const real *__restrict__, unsigned long *p) {"
    " printf(\"%d\", first[*p] + second[*p]++); }\n"
    "namespace a { namespace { static __global__ void deep(__half, const __half2 *, "
    "__nv_bfloat16 *) {} } __global__ void none() {} }\n"
    "namespace b { extern \"C\" __global__ void c_inside(Two, Opaque *, volatile float4 *, "
    "const float (*)[3], const void *const *, void *) {} }\n"
    "__global__ void twin(int) {} __global__ void twin(float) {}\n"
    "__global__ void wrapped(float, Way) {} inline __device__ void wrapped(int, Way) {}\n"
    "extern \"C\" __global__ void both(double *) {} __global__ void both(int *) {}\n"
    "template <class U, class... More> __global__ void t(typename Wide<U>::type, const U *, "
    "More...) {}\n"
    "__global__ void user(void **p) { *p = (void *)a::deep; }\n#define T 1\n#define value 2\n";

static void the_compiler_tells_each_type(void **state) {
    Source source = source_of(*(Compiler *)*state, kernels);
    source.hash = source.compiler;
    CompileRequest request = {.source = &source, .cc = 90, .kernel = "deep"};
    Buffer binary = {0};
    for (int round = 0; round < 2; round++) { /* the second starts from what the first learnt */
        buffer_clear(&binary);
        assert_ok(compile_binary(&request, &binary));
        assert_string_equal(types_of(&binary, "c"),
                            "float;bool;enum : short;const float *;unsigned long long *;");
        assert_string_equal(types_of(&binary, "deep"), "__half;const __half2 *;__nv_bfloat16 *;");
        assert_string_equal(types_of(&binary, "none"), "");
        assert_string_equal(types_of(&binary, "wrapped"), "float;enum : short;");
        assert_string_equal(types_of(&binary, "both"), "double *;");
        assert_string_equal(types_of(&binary, "c_inside"),
                            "a struct of 8 bytes;struct *;float4 *;const float *;const pointer *;"
                            "void *;");
    }
    buffer_clear(&binary);
    request.kernel = request.instance = "t<__half, __nv_bfloat16, uchar2>";
    assert_ok(compile_binary(&request, &binary));
    assert_string_equal(types_of(&binary, "t"), "double;const __half *;__nv_bfloat16;uchar2;");
    buffer_free(&binary);
}

static void types_are_told_under_any_options(void **state) {
    static const char *const options[] = {"-std=c++11", "-std=c++20", "-G", "-lineinfo"};
    Source source = source_of(*(Compiler *)*state, "template <int> __global__ void k(float *) {}");
    source.option_count = 1;
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        source.options = &options[i];
        CompileRequest request = {.source = &source, .instance = "k<1>", .kernel = "k<1>"};
        if (!compile_kernel(request, "k").param_types)
            fail_msg("no types with %s", options[i]);
    }
}

static void asking_leaves_the_cubin_as_it_is(void **state) {
    Source source =
        source_of(*(Compiler *)*state, "__device__ int first[4] = {1}, second[4];\n"
                                       "extern \"C\" __global__ void k(int *p, float f) {"
                                       " *p = first[*p] * f + second[*p]++ / f; }");
    source.hash = 2 + source.compiler;
    Buffer plain = {0};
    assert_ok(compile_binary(&(CompileRequest){.source = &source, .cc = 90}, &plain));
    assert_string_equal(types_of(&plain, "k"), "unknown");
    KernelInfo typed = compile_kernel((CompileRequest){.source = &source, .kernel = "k"}, "k");
    assert_non_null(typed.param_types);
    assert_int_equal(typed.cubin_bytes, plain.length - BINARY_ALIGNMENT);
    assert_memory_equal(typed.cubin, plain.data + BINARY_ALIGNMENT, typed.cubin_bytes);
    buffer_free(&plain);
}

/* An argument, the type of its parameter, and the word that is passed or part of the refusal. */
typedef struct {
    const char *passed, *type;
    uint64_t word;
    const char *refusal;
} Match;

#define IN(type) "{in: " type ", count: 4}"
#define OUT(type) "{out: " type ", count: 4}"
#define SCALAR(type, value) "{scalar: " type ", value: " value "}"

static const Match matches[] = {
    {"2", "float", 0x40000000, NULL},
    {"n", "double", 0x408f400000000000, NULL},
    {"0.1", "float", 0x3dcccccd, NULL},
    {"float(2**24 + 1)", "float", 0x4b800000, NULL},
    {"2**24 + 1", "float", 0, "the integer 16777217, but the kernel's parameter 1 is float, which"},
    {"1e300", "float", 0, "cannot hold"},
    {"-2.5", "__half", 0xc100, NULL},
    {"0.1", "__half", 0, "the float 0.1, but the kernel's parameter 1 is __half"},
    {"3", "__nv_bfloat16", 0x4040, NULL},
    {"257", "__nv_bfloat16", 0, "cannot hold"},
    {"2.0", "int", 2, NULL},
    {"2.5", "int", 0, "the float 2.5, but the kernel's parameter 1 is int"},
    {"2**32 - 1", "unsigned", 0xffffffff, NULL},
    {"2**31", "int", 0, "cannot hold"},
    {"-1", "size_t", 0, "cannot hold"},
    {"200", "signed char", 0, "cannot hold"},
    {"n > 0", "bool", 1, NULL},
    {"2", "bool", 0, "is bool"},
    {"1", "Way", 1, NULL},
    {"0", "float *", 0, NULL},
    {"n", "float *", 0, "'n' is the integer 1000, but the kernel's parameter 1 is float *"},
    {"0.0", "float *", 0, "is float *"},
    {"n", "Two", 0, "a struct of 8 bytes"},
    {"n", "int2", 0, "is int2"},
    {SCALAR("i32", "-3"), "float", 0, NULL},
    {SCALAR("f32", "0.1"), "double", 0, NULL},
    {SCALAR("f64", "0.1"), "float", 0, "a is the f64 0.1, but the kernel's parameter 1 is float"},
    {SCALAR("i32", "-1"), "unsigned", 0, "a is the i32 -1"},
    {SCALAR("u8", "1"), "bool", 0, NULL},
    {SCALAR("b128", "0"), "float4", 0, NULL},
    {SCALAR("u64", "1"), "float *", 0, "a is a scalar of u64"},
    {SCALAR("f64", "1"), "float2", 0, "is float2"},
    {IN("f32"), "const float4 *", 0, NULL},
    {IN("f16"), "const __half2 *", 0, NULL},
    {IN("f32"), "const void *", 0, NULL},
    {IN("f32"), "const char *", 0, NULL},
    {IN("f32"), "const Two *", 0, NULL},
    {IN("f32"), "Span", 0, NULL},
    {IN("i64"), "const long *", 0, NULL},
    {IN("u8"), "const bool *", 0, NULL},
    {IN("bf16"), "const unsigned short *", 0, NULL},
    {IN("f16"), "const short *", 0, "is const short *"},
    {IN("i32"), "const Way *", 0, NULL},
    {IN("u64"), "float **", 0, NULL},
    {IN("b128"), "const double2 *", 0, NULL},
    {OUT("i32"), "unsigned *", 0, NULL},
    {OUT("f64"), "unsigned long long *", 0, NULL},
    {"{in: f32, count: 4, when: false}", "const int *", 0, NULL},
    {"scratch", "float *", 0, NULL},
    {"{in: f16, count: 8, align: 16}", "const uint4 *", 0, NULL},
    {"{in: f32, count: 8, align: 8}", "const unsigned *", 0, NULL},
    {"{in: f16, count: 8, align: 8}", "const uint4 *", 0, "is const uint4 *"},
    {"{in: f32, count: 8, align: 16}", "const int *", 0, "is const int *"},
    {"{in: f32, count: 8, align: 256}", "const unsigned *", 0, "is const unsigned int *"},
    {IN("f32"), "const int *", 0,
     "a is an array of f32, but the kernel's parameter 1 is const int *"},
    {IN("f32"), "__half *", 0, "is __half *"},
    {IN("f32"), "const __half2 *", 0, "is const __half2 *"},
    {IN("f32"), "const double *", 0, "is const double *"},
    {IN("bf16"), "const __half *", 0, "array of bf16"},
    {IN("i32"), "const unsigned *", 0, "is const unsigned int *"},
    {IN("i32"), "const long long *", 0, "is const long long *"},
    {IN("u8"), "const float *", 0, "array of u8"},
    {IN("b128"), "const float *", 0, "array of b128"},
    {OUT("f32"), "unsigned *", 0, "is unsigned int *"},
    {IN("f32"), "long long", 0, "is long long"},
    {IN("f32"), "Two", 0, "a struct of 8 bytes"},
    {IN("f32"), "Flag", 0, "a struct of 8 bytes"},
    {"scratch", "double", 0, "is double"},
    {"{in: f32, count: 4, when: false}", "size_t", 0, "a is an array, but"},
};

static int check_match(const Match *match, const KernelInfo *kernel, uint64_t *word) {
    bool is_declared = *match->passed == '{';
    const char *text =
        format_text("op: o\nsource: k.cu\nshape: {n: 1000}\nargs: {a: %s, y: " OUT(
                        "u8") "}\n"
                              "scratch: {scratch: {type: u8, count: 1}}\n"
                              "launch: [{kernel: k, args: [\"%s\"], grid: 1, block: 1}, {zero: y}]",
                    is_declared ? match->passed : IN("u8"), is_declared ? "a" : match->passed);
    static Plan plan;
    static Gpu gpu;
    Space *space;
    assert_ok(
        space_read("s.yaml", &(SpaceOptions){.text = text, .missing_source_ok = true}, &space));
    assert_ok(gpu_by_name("h100", &gpu));
    plan = (Plan){.env = {.gpu = &gpu, .axes = {value_int(1000)}}};
    assert_ok(plan_arguments(space->ops, &plan) || plan_config(&(Config){0}, &plan));
    int error = plan_check_kernel(&plan, plan.steps, kernel);
    error = error ? error : plan_check_tuning_values(&plan, plan.steps, kernel);
    *word = plan.steps->words[0];
    space_free(space);
    return error;
}

static void arguments_match_by_type(void **state) {
    const char *text = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\nenum Way { a, b };\n"
                       "struct Two { int a, b; }; struct Span { const float *data; };\n"
                       "struct Flag { bool is_set; int count; };\n";
    for (size_t i = 0; i < COUNT_OF(matches); i++)
        text = format_text("%s__global__ void k%zu(%s) {}\n", text, i, matches[i].type);
    Source source = source_of(*(Compiler *)*state, text);
    source.hash = 4 + source.compiler;
    Buffer binary = {0};
    assert_ok(
        compile_binary(&(CompileRequest){.source = &source, .cc = 90, .kernel = "k0"}, &binary));
    for (const Match *match = matches; match < matches + COUNT_OF(matches); match++) {
        KernelInfo kernel;
        uint64_t word;
        assert_ok(binary_find_kernel(binary.data, binary.length,
                                     format_text("k%td", match - matches), &kernel));
        int error = check_match(match, &kernel, &word);
        if (match->refusal ? !error || !strstr(segops_last_error(), match->refusal)
                           : error || word != match->word)
            fail_msg("%s into %s: %s", match->passed, match->type,
                     error ? segops_last_error() : format_text("%llx", (unsigned long long)word));
    }
    buffer_free(&binary);
}

static void every_16_bit_float_comes_back_as_it_was(void **state) {
    (void)state;
    ParamType half = param_type_of(SEGOPS_F16), bfloat = param_type_of(SEGOPS_BF16);
    for (uint64_t word = 0; word < 1 << 16; word++) {
        long double single = number_load(param_type_of(SEGOPS_F32), word << 16);
        assert_true(isnan(single) ? isnan(number_load(bfloat, word))
                                  : number_store(bfloat, single) == word);
        assert_true(isnan(number_load(half, word)) ||
                    number_store(half, number_load(half, word)) == word);
    }
    assert_true(number_load(half, 0x7bff) == 65504 && number_load(half, 1) == 0x1p-24);
    assert_false(number_is_exact(half, 65536) || number_is_exact(half, 0x1p-25));
    assert_true(number_is_exact(param_type_of(SEGOPS_U64), 0x1p64L - 1));
    assert_false(number_is_exact(param_type_of(SEGOPS_I64), 0x1p63L) ||
                 number_is_exact(param_type_of(SEGOPS_I64), NAN));
}

#define WITH_BOTH(test)                                                                            \
    {#test " (NVRTC)", test, NULL, NULL, &nvrtc}, { #test " (nvcc)", test, NULL, NULL, &nvcc }

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_BOTH(the_compiler_tells_each_type),
        WITH_BOTH(types_are_told_under_any_options),
        WITH_BOTH(asking_leaves_the_cubin_as_it_is),
        WITH_BOTH(arguments_match_by_type),
        cmocka_unit_test(every_16_bit_float_comes_back_as_it_was),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
