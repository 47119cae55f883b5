/* Each way to a header or a flag counts for the hash, and is what the compiler then reads: on the
 * disk, and from the space's bundle alone. A kernel shows SIZE by its shared memory. */
#include "base/file.h"
#include "runtime/plan/unit.h"
#include "tests/compile/compiling.h"

#include <stdlib.h>
#include <unistd.h>

#define KERNEL                                                                                     \
    "\nextern \"C\" __global__ void k(int *x) { __shared__ char s[SIZE]; s[x[0]] = 1; "            \
    "__syncthreads(); x[1] = s[x[2]]; }\n"
#define STR "#define STR_(x) #x\n#define STR(x) STR_(x)\n"
#define CAT "#define CAT_(a, b) a##b\n#define CAT(a, b) CAT_(a, b)\n"

/* '@' stands for the project's folder. Its inc/size.h is the header that is edited. */
typedef struct {
    const char *opening, *keys;
    const char *variable, *value;
} Route;

static const char *project;

static const char *placed(const char *text) {
    const char *at = text ? strchr(text, '@') : NULL;
    return at ? format_text("%.*s%s%s", (int)(at - text), text, temp_path(project), placed(at + 1))
              : (text ? text : "");
}

static const char *put(const char *name, const char *text) {
    return temp_file(format_text("%s/%s", project, name), text);
}

static Space *read_route(const char *compiler, const Route *route, int size) {
    put("inc/size.h", format_text("#pragma once\n#define SIZE %d\n", size));
    put("inc/other.h", "#define SIZE 1\n");
    put("inc/outer.h", "#include \"size.h\"\n");
    put("inc/by_macro.h", "#define INNER <size.h>\n#include INNER\n");
    put("inc/arch_900.h", "#include \"size.h\"\n");
    put("first/size.h", "#include_next <size.h>\n");
    put("flags.txt", "--include-path inc\n\"-DUNUSED=a b\"\n");
    put("src/k.cu", format_text("%s%s", placed(route->opening), KERNEL));
    const char *path = put("s.yaml", format_text("op: o\nsource: src/k.cu\ncompiler: %s\n%s\n"
                                                 "args: {x: {out: i32, count: 3}}\n"
                                                 "launch: {kernel: k, args: x, grid: 1, block: 1}",
                                                 compiler, placed(route->keys)));
    Space *space;
    if (route->variable)
        setenv(route->variable, placed(route->value), 1);
    assert_ok(space_read(path, NULL, &space));
    if (route->variable)
        unsetenv(route->variable);
    return space;
}

static uint64_t fingerprint_of(const char *compiler, const Route *route, int size) {
    Space *space = read_route(compiler, route, size);
    uint64_t fingerprint = space->ops->fingerprint;
    space_free(space);
    return fingerprint;
}

/* In the default configuration. */
static int compiled_size(const Space *space) {
    static Plan plan;
    static Gpu gpu;
    Arena arena = {0};
    CompileRequest request;
    Config config = space->ops->defaults->config;
    assert_ok(gpu_by_name("h100", &gpu));
    plan.env = (Env){.gpu = &gpu, .axes = {value_int(9)}};
    assert_ok(plan_arguments(space->ops, &plan) || plan_config(&config, &plan));
    assert_ok(unit_request(&plan, plan.steps->step, &arena, &request));
    int size = compile_kernel(request, "k").static_shared;
    arena_free(&arena);
    return size;
}

static void check_route(const char *compiler, const Route *route) {
    project = "here";
    uint64_t before = fingerprint_of(compiler, route, 8);
    Space *space = read_route(compiler, route, 12), *bundled;
    if (space->ops->fingerprint == before)
        fail_msg("an edit goes unseen by '%s' '%s'", route->opening, placed(route->keys));
    project = "moved \xc3\xa9";
    if (!route->variable || !strstr(route->variable, "FLAGS")) /* where a blank needs quotes */
        assert_int_equal(fingerprint_of(compiler, route, 12), space->ops->fingerprint);
    assert_int_equal(run_shell("rm -rf '%s' '%s'", temp_path("here"), temp_path(project)).status,
                     0);
    SpaceOptions options = {.bundle = &space->files, .on_demand = true};
    assert_ok(space_read(space->files.files[0].path, &options, &bundled));
    assert_ok(space_load_op(bundled, 0));
    assert_int_equal(bundled->ops->fingerprint, space->ops->fingerprint);
    assert_int_equal(compiled_size(bundled), 12);
    if (strcmp(compiler, "nvrtc") == 0)
        assert_int_equal(compiled_size(space), 12);
    space_free(bundled);
    space_free(space);
}

static void routes_of_both_compilers(void **state) {
    static const Route routes[] = {
        {.opening = "#include CONFIG", .keys = "include: inc\noptions: '-DCONFIG=\"size.h\"'"},
        {.opening = "#define H \"../inc/outer.h\"\n#include H"},
        {.opening = "#include <by_macro.h>", .keys = "include: inc"},
        {.opening = "#if TUNE_P == 1\n#define H \"other.h\"\n#else\n#define H \"size.h\"\n#endif\n"
                    "#include H",
         .keys = "include: inc\nparams: {p: [2, 1]}"},
        {.opening = STR "#include STR(TUNE_P.h)",
         .keys = "include: inc\nparams: {p: [size, other]}"},
        {.opening = STR CAT "#include STR(CAT(arch_, TUNE_N).h)",
         .keys = "include: inc\nparams: {p: [9, 8]}\nlet: {n: p * 100}"},
        {.opening = STR CAT "#include STR(CAT(arch_, __CUDA_ARCH__).h)", .keys = "include: inc"},
        {.opening = STR CAT "#include STR(CAT(arch_, TUNE_ARCH).h)",
         .keys = "include: inc\nlet: {arch: gpu.cc * 10}"},
        {.opening = STR CAT "#include STR(CAT(arch_, TUNE_M).h)",
         .keys = "include: inc\nshape: {n: 9}\nlet: {m: n * 100}"},
        {.opening = "#/**/include \\\n\"../inc/size.h\""},
        {.opening = "#if __has_include(<size.h>)\n#include <size.h>\n#endif",
         .keys = "include: inc"},
        {.opening = "#include <size.h>", .keys = "include: [first, inc]"},
        {.opening = "#include \"outer.h\"", .keys = "options: '--include-path=@/inc'"},
        {.opening = "#include <size.h>", .keys = "options: [--include-path, inc]"},
        {.opening = "", .keys = "include: inc\noptions: --pre-include=outer.h"},
        {.opening = "", .keys = "options: [-include, '@/inc/size.h']"},
    };
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        check_route(*state, &routes[i]);
}

static void routes_of_nvcc(void **state) {
    (void)state;
    static const Route routes[] = {
        {.opening = "#include <outer.h>", .keys = "options: [-isystem, '@/inc']"},
        {.opening = "#include <size.h>", .keys = "options: [-Xcompiler, '-O2,-I@/inc']"},
        {.opening = "", .keys = "options: [-Xcompiler=-include, -Xcompiler=inc/size.h]"},
        {.opening = "#include <size.h>", .keys = "options: [--options-file, flags.txt]"},
        {.opening = "#include <size.h>", .keys = "options: [-Xcompiler, -Iinc, -DA]"},
        {.opening = "#include __STRING(size.h)", .keys = "include: inc"},
        {"#include <outer.h>", NULL, "CPATH", "/nowhere:@/inc"},
        {"#include \"size.h\"", NULL, "CPLUS_INCLUDE_PATH", "@/inc"},
        {"#include H", NULL, "NVCC_PREPEND_FLAGS", "-I @/inc -DH=\"size.h\""},
        {"", NULL, "NVCC_APPEND_FLAGS", "-include @/inc/outer.h"},
    };
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        check_route("nvcc", &routes[i]);
}

static void one_spelling_may_mean_two_files(void **state) {
    project = "two";
    put("a/in.h", "#include NAME\n");
    put("a/n.h", "constexpr int a = 3;\n");
    put("b/in.h", "#include NAME\n");
    put("b/n.h", "constexpr int b = 40;\n");
    Route route = {.opening = "#define NAME \"n.h\"\n#include \"../a/in.h\"\n"
                              "#include \"../b/in.h\"\n#define SIZE (a + b)"};
    Space *space = read_route(*state, &route, 1);
    assert_int_equal(compiled_size(space), 43);
    space_free(space);
}

static void every_value_of_a_parameter_counts_in_any_order(void **state) {
    (void)state;
    project = "values";
    Route route = {.opening = STR "#include STR(TUNE_P.h)",
                   .keys = "include: inc\nparams: {p: [other, size]}"};
    uint64_t before = fingerprint_of("nvrtc", &route, 8);
    assert_int_not_equal(fingerprint_of("nvrtc", &route, 12), before);
    route.keys = "include: inc\nparams: {p: [size, other]}";
    assert_int_equal(fingerprint_of("nvrtc", &route, 8), before);
}

static void only_variables_that_change_something_count(void **state) {
    (void)state;
    static const struct {
        const char *variable, *value;
        bool counts;
    } cases[] = {
        {"CPATH", "@/first", false},
        {"CPATH", "/usr/include:/usr/local/cuda/include", false},
        {"NVCC_APPEND_FLAGS", " ", false},
        {"NVCC_APPEND_FLAGS", "-I@/first", false},
        {"NVCC_APPEND_FLAGS", "-DX=1", true},
        {"NVCC_PREPEND_FLAGS", "--use_fast_math", true},
        {"PTXAS_FLAGS", "-O1", true},
        {"NVCC_CCBIN", "g++", true},
    };
    project = "variables";
    Route plain = {.opening = "#include <cuda_fp16.h>\n#include <stdint.h>\n#include <size.h>",
                   .keys = "include: inc"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Route route = {plain.opening, plain.keys, cases[i].variable, cases[i].value};
        assert_int_equal(fingerprint_of("nvcc", &route, 8) != fingerprint_of("nvcc", &plain, 8),
                         cases[i].counts);
        assert_int_equal(fingerprint_of("nvrtc", &route, 8), fingerprint_of("nvrtc", &plain, 8));
    }
}

static void the_environment_is_read_once_with_the_space(void **state) {
    (void)state;
    project = "once";
    Route route = {"#ifdef LATER\n#error\n#endif", "params: {p: [24]}", "NVCC_APPEND_FLAGS",
                   "-DSIZE=TUNE_P"};
    Space *space = read_route("nvcc", &route, 1);
    setenv("NVCC_APPEND_FLAGS", "-DLATER", 1);
    int size = compiled_size(space);
    unsetenv("NVCC_APPEND_FLAGS");
    assert_int_equal(size, 24);
    space_free(space);
}

static void macros_that_are_named_indirectly_are_defined(void **state) {
    static const Route routes[] = {
        {.opening = "#define KNOB(x) TUNE_##x\n#define SIZE KNOB(TILE_X)"},
        {.opening = CAT "#define DIM X\n#define SIZE CAT(TUNE_TILE_, DIM)"},
        {.opening = CAT "#define SIZE CAT(tile_, x)", .keys = "macros: bare"},
        {.opening = "#define SIZE KNOB(TILE_X)", .keys = "options: '-DKNOB(x)=TUNE_##x'"},
        {.opening = "", .keys = "options: --pre-include=knobs.h"},
    };
    project = "indirect";
    put("knobs.h", "constexpr int SIZE = TUNE_TILE_X;");
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        Route route = routes[i];
        route.keys = format_text("%s\nparams: {tile_x: [20, 28], tile_y: [1]}", placed(route.keys));
        Space *space = read_route(*state, &route, 1);
        assert_ok(space_check_params(space));
        assert_int_equal(space->ops->launch.macro_count, 1);
        assert_int_equal(compiled_size(space), 20);
        space_free(space);
    }
}

/* The toolkit's and the system's headers are in no source's hash, so the binary notes them. */
static void a_changed_installed_header_is_compiled_again(void **state) {
    (void)state;
    project = "installed";
    setenv("XDG_CACHE_HOME", temp_path("xdg"), 1);
    put("inc/cuda.h", "");
    put("inc/cuda_runtime.h", "#error the compiler's own comes first");
    Route route = {"#include <size.h>", NULL, "CPATH", "@/inc"};
    Space *space = read_route("nvcc", &route, 8);
    CompileRequest request = {.source = space->ops->launch.source, .cc = 90};
    for (int round = 0; round < 3; round++) {
        Buffer binary = {0};
        KernelInfo kernel;
        bool reused;
        if (round == 2)
            put("inc/size.h", "#define SIZE 120\n");
        assert_ok(compile_cached(&request, 1, &binary, &reused));
        assert_ok(binary_find_kernel(binary.data, binary.length, "k", &kernel));
        assert_int_equal(reused, round == 1);
        assert_int_equal(kernel.static_shared, round == 2 ? 120 : 8);
        buffer_free(&binary);
    }
    space_free(space);
}

/* Release 0.1.0 computed these. */
static void a_source_with_nothing_hidden_keeps_its_fingerprint(void **state) {
    (void)state;
    project = "plain";
    Route route = {.opening = CAT "#if __has_include(\"size.h\")\n#include \"size.h\"\n#endif\n"
                                  "#ifdef EXTRA\n#include EXTRA\n#endif\nint CAT(a, b);",
                   .keys = "options: [-Iinc, -D, A=1, --include-path=/nowhere, --use_fast_math]"};
    assert_int_equal(fingerprint_of("nvrtc", &route, 8), 0x7db9f0e8012fd55b);
    assert_int_equal(fingerprint_of("nvcc", &route, 8), 0x7f33f60768309ceb);
}

#define WITH_BOTH(test)                                                                            \
    {#test " (NVRTC)", test, NULL, NULL, "nvrtc"}, { #test " (nvcc)", test, NULL, NULL, "nvcc" }

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_BOTH(routes_of_both_compilers),
        cmocka_unit_test(routes_of_nvcc),
        WITH_BOTH(one_spelling_may_mean_two_files),
        cmocka_unit_test(every_value_of_a_parameter_counts_in_any_order),
        cmocka_unit_test(only_variables_that_change_something_count),
        cmocka_unit_test(the_environment_is_read_once_with_the_space),
        WITH_BOTH(macros_that_are_named_indirectly_are_defined),
        cmocka_unit_test(a_changed_installed_header_is_compiled_again),
        cmocka_unit_test(a_source_with_nothing_hidden_keeps_its_fingerprint),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
