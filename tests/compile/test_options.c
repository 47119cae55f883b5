/* Options stay text, and a failure of the machine is told from one of the source. */
#include "runtime/space/space.h"
#include "tests/compile/compiling.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define KERNEL                                                                                     \
    "extern \"C\" __global__ void k(int *x) { __shared__ char s[SIZE]; s[x[0]] = 1; "              \
    "__syncthreads(); x[1] = s[x[2]]; }\n"

static int read_with(const char *compiler, const char *options, Space **space) {
    temp_file("k.cu",
              "#define STR_(...) #__VA_ARGS__\n#define STR(...) STR_(__VA_ARGS__)\n" KERNEL);
    return space_read(temp_file("s.yaml", format_text("op: o\nsource: k.cu\ncompiler: %s\n"
                                                      "options: [%s]\nlaunch: {zero: x}\n"
                                                      "args: {x: {out: i32, count: 3}}",
                                                      compiler, options)),
                      NULL, space);
}

static int size_with(const char *compiler, const char *options) {
    Space *space;
    assert_ok(read_with(compiler, options, &space));
    int size =
        compile_kernel((CompileRequest){.source = space->ops->launch.source, .kernel = "k"}, "k")
            .static_shared;
    space_free(space);
    return size;
}

static void macros_mean_what_they_say(void **state) {
    assert_int_equal(size_with(*state, "'-DF(x,y)=(x)*(y)', -D, 'SIZE=F(3,4)'"), 12);
    assert_int_equal(size_with(*state, "'--define-macro=SIZE=sizeof(\"a,b ''c''\\n\")'"), 9);
    assert_int_equal(size_with(*state, "'-DL=1,2;3', '-DSIZE=sizeof(STR(L))'"), 6);
}

static void nvcc_takes_several_values_in_one_option(void **state) {
    (void)state;
    assert_int_equal(size_with("nvcc", "'-DA=2,B,SIZE=A+B+C', '-Xcompiler=-O2,-DC=(4)', -Xptxas, "
                                       "'-O2,-v', -maxrregcount, 32, -x, cu"),
                     7);
}

static void commands_in_macros_and_paths_never_run(void **state) {
    (void)state;
    const char *run = format_text("touch %s", temp_path("ran"));
    const char *options = format_text(
        "'-DA=$(%s)', '-DB=`%s`', '-DC=\";%s;\"', '-U$(%s)', '-Xcompiler=-DD=$(%s)', '-I$(%s)', "
        "'-isystem=`%s`', '-Xcompiler=-W;%s'",
        run, run, run, run, run, run, run, run);
    Space *space;
    Buffer binary = {0};
    assert_ok(read_with("nvcc", options, &space));
    assert_int_equal(
        compile_binary(&(CompileRequest){.source = space->ops->launch.source, .cc = 90}, &binary),
        SEGOPS_ERR_COMPILE);
    space_free(space);
    assert_int_equal(size_with("nvcc", format_text("'-DSIZE=sizeof(\"$(%s)`%s`\")'", run, run)),
                     2 * strlen(run) + 6);

    Source source = source_of(COMPILER_NVCC, "");
    source.options = (const char *[]){format_text("-Xptxas=-v;%s", run)};
    source.option_count = 1;
    assert_contains(compile_failure((CompileRequest){.source = &source}, "k", SEGOPS_ERR_COMPILE),
                    "is refused");
    assert_int_not_equal(access(temp_path("ran"), F_OK), 0);
}

static void options_that_could_run_something_are_refused_by_name(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"-ccbin, ./mine", "-ccbin is refused: it lets the file choose a program"},
        {"--compiler-bindir=mine", "NVCC_CCBIN"},
        {"--cicc-prefix=mine", "--cicc-prefix=mine"},
        {"--run", "--run is"},
        {"-forward-unknown-to-host-compiler", "-forward-unknown"},
        {"'-Xcompiler=-O2,-wrapper,mine'", "-wrapper is"},
        {"-Xcompiler, -Bmine", "-Bmine"},
        {"-Xcompiler=-fplugin=mine.so", "-fplugin"},
        {"-Xcompiler=--prefix=mine", "--prefix=mine"},
        {"-Xcompiler=@more", "@more"},
        {"'-Xcompiler=$(mine)'", "$(mine)"},
        {"'-Xptxas=-v;mine'", "-Xptxas=-v;mine is refused: nvcc would hand it to a shell"},
        {"-Xptxas, '`mine`'", "`mine`"},
        {"'-maxrregcount=$(mine)'", "$(mine)"},
        {"-optf, nested.txt", "-ccbin=mine"},
        {"-optf, loop.txt", "nested over the limit"},
        {"-optf, none.txt", "none.txt"},
        {"-D", "-D needs a value"},
    };
    temp_file("nested.txt", "-O3 -ccbin=mine");
    temp_file("loop.txt", "-optf loop.txt");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Space *space;
        assert_int_equal(read_with("nvcc", cases[i][0], &space), SEGOPS_ERR_SPACE);
        assert_contains(segops_last_error(), cases[i][1]);
    }
}

/* The error from a host compiler that runs `script` in place of preprocessing the source. */
static int error_with_host(const char *script) {
    const char *path = temp_file(
        "bin/g++",
        format_text("#!/bin/sh\ncase $* in *unit.cu*) %s;; esac\nexec g++ \"$@\"\n", script));
    assert_int_equal(chmod(path, 0700), 0);
    setenv("NVCC_CCBIN", path, 1);
    Source source = source_of(COMPILER_NVCC, "__global__ void k() {}");
    Buffer binary = {0};
    int error = compile_binary(&(CompileRequest){.source = &source, .cc = 90}, &binary);
    buffer_free(&binary);
    unsetenv("NVCC_CCBIN");
    return error;
}

static void failures_of_the_machine_are_not_the_sources(void **state) {
    (void)state;
    assert_int_equal(error_with_host(":"), SEGOPS_OK);
    assert_int_equal(error_with_host("echo 'src/my.cu:1:1: fatal error: error writing to x: "
                                     "No space left on device'; exit 1"),
                     SEGOPS_ERR_IO);
    assert_int_equal(error_with_host("echo 'virtual memory exhausted'; exit 1"), SEGOPS_ERR_MEMORY);
    assert_int_equal(error_with_host("kill -9 $$"), SEGOPS_ERR_NO_COMPILER);
    assert_int_equal(error_with_host("exit 1"), SEGOPS_ERR_NO_COMPILER);
    assert_int_equal(error_with_host("echo '/usr/x.h:1:2: error: #error too new'; exit 1"),
                     SEGOPS_ERR_NO_COMPILER);
}

static void faults_of_the_source_stay_its_own(void **state) {
    static const char *const texts[] = {
        "#error No space left on device",
        "__global__ void k() { printf(\"out of memory\", oops); }",
        "#include <missing.h>",
        "__global__ void k() { asm(\"nonsense;\"); }",
        "__device__ void f(); __global__ void k() { f(); }",
        "#define __half int\n#include <cuda_fp16.h>",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        Source source =
            source_of(strcmp(*state, "nvcc") ? COMPILER_NVRTC : COMPILER_NVCC, texts[i]);
        Buffer binary = {0};
        if (compile_binary(&(CompileRequest){.source = &source, .cc = 90, .kernel = "k"},
                           &binary) != SEGOPS_ERR_COMPILE)
            fail_msg("%s: %s", texts[i], segops_last_error());
    }
    static const char *const options[] = {"--no-such", "-Xptxas=--no-such", "-maxrregcount=x",
                                          "-std=c++1", "stray"};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        Source source = source_of(strcmp(*state, "nvcc") ? COMPILER_NVRTC : COMPILER_NVCC, "");
        Buffer binary = {0};
        source.options = &options[i];
        source.option_count = 1;
        if (compile_binary(&(CompileRequest){.source = &source, .cc = 90}, &binary) !=
            SEGOPS_ERR_COMPILE)
            fail_msg("%s: %s", options[i], segops_last_error());
    }
}

#define WITH_BOTH(test)                                                                            \
    {#test " (NVRTC)", test, NULL, NULL, "nvrtc"}, { #test " (nvcc)", test, NULL, NULL, "nvcc" }

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_BOTH(macros_mean_what_they_say),
        cmocka_unit_test(nvcc_takes_several_values_in_one_option),
        cmocka_unit_test(commands_in_macros_and_paths_never_run),
        cmocka_unit_test(options_that_could_run_something_are_refused_by_name),
        cmocka_unit_test(failures_of_the_machine_are_not_the_sources),
        WITH_BOTH(faults_of_the_source_stay_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
