/* Finding the source and the options of a kernel that nvcc compiled. */
#include "tests/support/testing.h"
#include "tuner/capture/draft.h"

#include <stdlib.h>
#include <string.h>

#define KERNEL                                                                                     \
    "template <int N> __global__ void scale(float *__restrict__ y, Pair<int, 2> pair, float by = " \
    "2) { *y /= by * N * FACTOR; }\n"
#define HEADER                                                                                     \
    "template <class, int> struct Pair { int a, b; };\n#ifndef FACTOR\n#define FACTOR 3\n#endif\n"
#define INSTANCE "template __global__ void scale<4>(float *, Pair<int, 2>, float);\n"

static const char *root;
static Draft draft;

/* The program lies in bin/, far from its source. */
static int make_project(void **state) {
    static int count;
    (void)state;
    const char *name = format_text("my project %d", count++);
    root = temp_path(name);
    temp_file(format_text("%s/inc/scale.cuh", name), HEADER KERNEL);
    temp_file(format_text("%s/src/main.cu", name),
              "#include <cstdio>\n#include \"../inc/scale.cuh\"\n" INSTANCE);
    temp_file(format_text("%s/src/other.cu", name), "__global__ void other() {}\n");
    temp_file(format_text("%s/bin/flags.rsp", name), "-I\"../inc\" -DFACTOR=5\n");
    return 0;
}

static int keep_kernel(const KernelInfo *kernel, void *unused) {
    (void)unused;
    draft.kernel = *kernel;
    return SEGOPS_OK;
}

static void find(void *unused) {
    (void)unused;
    draft.name = name_of_kernel(&draft.reading, draft.kernel.symbol);
    draft.own_name = name_without_scope(&draft.reading, draft.name);
    sources_find(&draft);
}

/* What the space would say of the first source, or the error. */
static const char *found_after(const char *options, SourceHints hints) {
    static SavedLaunch launch;
    require_tool("nvcc");
    assert_int_equal(
        run_shell("cd '%s/bin' && nvcc -cubin -arch=sm_90 %s ../src/main.cu", root, options).status,
        0);
    launch = (SavedLaunch){
        .binary = format_text("%s/bin/program", root), .working_folder = "/", .param_count = 3};
    reading_free(&draft.reading);
    file_unmap(&draft.cubin);
    draft = (Draft){.reading.file = "test", .launch = &launch, .hints = &hints};
    assert_ok(gpu_by_name("h100", &launch.gpu));
    assert_ok(file_map(format_text("%s/bin/main.cubin", root), &draft.cubin));
    assert_ok(cubin_each_kernel(draft.cubin.bytes, draft.cubin.length, keep_kernel, NULL));
    if (reading_try(&draft.reading, find, NULL))
        return segops_last_error();
    Buffer text = {0};
    text_of_compiling(&draft.reading, draft.sources, &text);
    const char *kept =
        format_text("%s%s", text.data, draft.sources->is_same_code ? "same code" : "other code");
    buffer_free(&text);
    return kept;
}

static void line_information_names_the_file(void **state) {
    (void)state;
    assert_contains(found_after("", (SourceHints){0}), "its source was not found");
    assert_contains(found_after("-lineinfo --use_fast_math", (SourceHints){0}),
                    "scale.cuh\"\noptions:\n  - \"--use_fast_math\"\nsame code");
    assert_string_equal(draft.name, "scale<4>");
    Texts names = draft.sources->param_names;
    assert_int_equal(names.count, 3);
    assert_string_equal(format_text("%s %s %s", names.items[0], names.items[1], names.items[2]),
                        "y pair by");
    assert_contains(found_after("-lineinfo -DFACTOR=7", (SourceHints){0}), "other code");
    assert_contains(found_after("-lineinfo -DFACTOR=7", (SourceHints){.flags = "-D FACTOR=7"}),
                    "same code");
}

static void compile_commands_give_the_file_and_its_options(void **state) {
    (void)state;
    run_shell("cd '%s/bin' && printf '\\357\\273\\277%%s\\r\\n' '[{\"directory\": \".\", \"file\": "
              "\"../src/other.cu\", \"arguments\": [\"nvcc\"]}, "
              "{\"directory\": \".\", \"file\": \"../src/main.cu\", \"command\": \"nvcc -ccbin g++ "
              "-forward-unknown-to-host-compiler --options-file flags.rsp "
              "-Xcompiler -DHOST -D\\\"TEXT=a b\\\" -MD -MT main.o -x cu -c ../src/main.cu -o "
              "main.o\"}]' >compile_commands.json",
              root);
    assert_string_equal(
        found_after("-DFACTOR=5", (SourceHints){0}),
        format_text("source: \"%s/src/main.cu\"\ncompiler: nvcc\noptions:\n  - \"-I%s/inc\"\n  - "
                    "\"-DFACTOR=5\"\n  - \"-DTEXT=a b\"\nsame code",
                    root, root));
    run_shell("echo '[{' >'%s/bin/compile_commands.json'", root);
    assert_contains(found_after("", (SourceHints){.build = format_text("%s/bin", root)}),
                    "/bin, line 2");
}

/* Its headers are too many to be read as the kernel's own. */
static void ninja_gives_the_options_of_a_pytorch_extension(void **state) {
    (void)state;
    require_tool("ninja");
    run_shell("cd '%s' && mkdir -p temp include/torch && touch include/torch/extension.h && "
              "printf 'rule cuda\\n  command = nvcc -I../include -DFACTOR=9 -c $in\\nbuild main.o: "
              "cuda ../src/main.cu\\n' >temp/build.ninja",
              root);
    assert_contains(found_after("-DFACTOR=9", (SourceHints){.build = format_text("%s/temp", root)}),
                    format_text("\"-isystem=%s/include\"\n  - \"-DFACTOR=9\"\nsame code", root));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(line_information_names_the_file, make_project),
        cmocka_unit_test_setup(compile_commands_give_the_file_and_its_options, make_project),
        cmocka_unit_test_setup(ninja_gives_the_options_of_a_pytorch_extension, make_project),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
