#include "tests/space/spaces.h"

static const char *grid_of(const char *text) {
    Space *space;
    assert_ok(read_texts(text, "", &space));
    Env env = env_at_default(space->ops);
    const Expr *const *grid = space->ops->launch.steps->grid;
    const char *sizes =
        format_text("%s %s %s", shown(grid[0], &env), shown(grid[1], &env), shown(grid[2], &env));
    space_free(space);
    return sizes;
}

static void a_problem_becomes_an_op(void **state) {
    (void)state;
    Space *space;
    assert_ok(read_texts(fixture("scale.json"),
                         "#ifndef kernel_tuner\n#endif\nreal a[tile + cached];", &space));
    const Op *op = space->ops;
    Env env = env_at_default(op);
    assert_string_equal(op->name, "scale_rows");
    assert_true(op->budget == 12 && op->axis_count == 0 && op->constraint_count == 1);
    assert_string_equal(shown_macros(&op->launch, &env),
                        "cached=1 kernel_tuner=1 real=float tile=2 ");
    assert_int_equal(op->launch.source->compiler, COMPILER_NVRTC);
    assert_string_equal(op->launch.source->options[0], "-std=c++17");

    const Arg *args = op->args;
    assert_true(args[0].role == ARG_INOUT && args[1].role == ARG_IN && args[3].role == ARG_SCALAR);
    assert_string_equal(shown(args[0].count, &env), "30000");
    assert_string_equal(shown(args[1].count, &env), "2008");
    assert_string_equal(args[2].symbol, "weights");
    assert_string_equal(shown(args[3].type, &env), "i32");
    assert_int_equal(op->data->fills[0].kind, FILL_CONSTANT);
    assert_string_equal(shown(op->data->fills[1].second, &env), "3.0");
    const Step *step = op->launch.steps;
    assert_true(step->arg_count == 3 && step->args[2].arg == 3);
    assert_string_equal(shown(step->block[0], &env), "64");
    space_free(space);
}

static void grids(void **state) {
    (void)state;
    const char *text = fixture("scale.json");
    assert_string_equal(grid_of(text), "8 30 1");
    assert_string_equal(grid_of(edited(text, "GridDivX", "GridDivY")), "16 1 1");
    text = edited(edited(edited(text, "\"ProblemSize\": [1000, 30],", ""),
                         "ProblemSize[0] * ProblemSize[1]", "1"),
                  "ProblemSize[0]", "1");
    assert_string_equal(grid_of(text), "64 1 1");
    assert_string_equal(grid_of(edited(text, "\"Stream\": null", "\"GlobalSizeType\": \"OpenCL\"")),
                        "1 1 1");
}

static void standard_headers_need_nvcc(void **state) {
    (void)state;
    Space *space;
    assert_ok(read_texts(fixture("scale.json"), "#include <stdio.h>\n", &space));
    assert_int_equal(space->ops->launch.source->compiler, COMPILER_NVCC);
    space_free(space);
}

static const char *default_of(const char *text) {
    Space *space;
    assert_ok(read_texts(text, "int a[threads + tile + cached]; real b;", &space));
    Env env = env_at_default(space->ops);
    const char *macros = shown_macros(&space->ops->launch, &env);
    space_free(space);
    return macros;
}

static void a_default_is_only_advice(void **state) {
    (void)state;
    const char *text = fixture("scale.json");
    assert_string_equal(default_of(text), "cached=1 real=float threads=64 tile=2 ");
    assert_contains(default_of(edited(text, "\"Default\": 64", "\"Default\": 65")), "threads=32");
    assert_contains(default_of(edited(text, "\"Default\": 64", "\"Default\": 96.0")), "threads=96");
    assert_contains(default_of(edited(text, "'double']\"", "'double']\", \"Default\": \"double\"")),
                    "real=double");
    assert_string_equal(default_of(edited(text, "threads * tile <= 256", "threads > 64")),
                        "cached=1 real=float threads=96 tile=2 ");
    assert_contains(default_of(edited(text, "threads * tile <= 256", "threads * tile == 512")),
                    "threads=128 tile=4");
    assert_contains(default_of(edited(text, "{\"X\": \"threads\"}", "{\"X\": \"threads * 32\"}")),
                    "threads=32");
}

static void kernel_tuners_names_are_defined(void **state) {
    (void)state;
    const char *source = "int a[block_size_x + block_size_y + grid_size_x + grid_size_y];";
    const char *text = edited(fixture("scale.json"), "\"Stream\"", "\"GridDivY\": [], \"Stream\"");
    const char *const cases[][2] = {
        {"\"LocalSize\": {\"X\": \"threads\", \"Y\": 4},",
         "block_size_x=64 block_size_y=4 grid_size_x=8 grid_size_y=8 "},
        {"\"LocalSize\": {\"X\": \"threads\", \"Y\": \"block_size_y\"},",
         "block_size_x=64 block_size_y=1 grid_size_x=8 grid_size_y=30 "},
        {"", "block_size_x=256 block_size_y=1 grid_size_x=8 grid_size_y=30 "}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Space *space;
        assert_ok(read_texts(edited(text, "\"LocalSize\": {\"X\": \"threads\"},", cases[i][0]),
                             source, &space));
        Env env = env_at_default(space->ops);
        assert_string_equal(shown_macros(&space->ops->launch, &env), cases[i][1]);
        space_free(space);
    }
}

static void a_files_own_identifier_is_no_macro(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"int f(int threads, int b) { return threads * b * tile; }", "tile=2 "},
        {"#ifndef H\n#define H\nstruct S { int threads; };\n#endif", ""},
        {"#ifdef ALONE\nconst int threads = 8;\n#endif\nint a[threads];", "threads=64 "},
        {"int a[threads];\n#undef threads\nint threads;", "threads=64 "},
        {"int f() { return threads; }", "threads=64 "}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Space *space;
        assert_ok(read_texts(fixture("scale.json"), cases[i][0], &space));
        Env env = env_at_default(space->ops);
        assert_string_equal(shown_macros(&space->ops->launch, &env), cases[i][1]);
        space_free(space);
    }
}

static void options_choose_the_compiler(void **state) {
    (void)state;
    static const struct {
        const char *options;
        Compiler compiler;
        size_t count;
    } cases[] = {{"", COMPILER_NVRTC, 0},
                 {"--use_fast_math  -DA=1 -maxrregcount=64", COMPILER_NVRTC, 3},
                 {"-O3", COMPILER_NVCC, 1},
                 {"-std=c++17 --expt-relaxed-constexpr", COMPILER_NVCC, 2}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Space *space;
        assert_ok(
            read_texts(edited(fixture("scale.json"), "-std=c++17", cases[i].options), "", &space));
        assert_int_equal(space->ops->launch.source->compiler, cases[i].compiler);
        assert_int_equal(space->ops->launch.source->option_count, cases[i].count);
        space_free(space);
    }
}

static void a_parameter_may_only_steer_others(void **state) {
    (void)state;
    const char *source = "real a[cached];";
    Space *space;
    assert_ok(read_texts(fixture("scale.json"), source, &space));
    assert_int_equal(space_check_params(space), SEGOPS_ERR_SPACE);
    assert_contains(segops_last_error(), "'taps'");
    space_free(space);
    assert_ok(
        read_texts(edited(fixture("scale.json"), "<= 256", "<= 256 or taps == 3"), source, &space));
    assert_ok(space_check_params(space));
    space_free(space);
}

static void the_source_may_lie_one_folder_up(void **state) {
    (void)state;
    Space *space;
    temp_file("up/k.cu", "int above;");
    assert_ok(space_read(temp_file("up/t1/s.json", fixture("scale.json")), NULL, &space));
    assert_string_equal(space->ops->launch.source->file.text, "int above;");
    space_free(space);
}

static void free_text_names_no_op(void **state) {
    (void)state;
    Space *space;
    const char *text = edited(fixture("scale.json"), "scale_rows", "rows \\ud83d\\ude00 \\\\ud83d");
    text = edited(edited(text, "\"scale\"", "\"lib::scale<tile>\""), "c++17", "\\uD83D\\uDE00");
    assert_ok(read_texts(text, "", &space));
    assert_string_equal(space->ops->name, "scale");
    assert_string_equal(space->ops->launch.source->options[0], "-std=\xf0\x9f\x98\x80");
    assert_string_equal(space->ops->launch.macros[0].name, "tile");
    space_free(space);
}

static void what_is_not_supported_is_named(void **state) {
    (void)state;
    static const Mistake mistakes[] = {
        {"\"CUDA\"", "\"OpenCL\"", "s.yaml:15:16: T1's Language OpenCL is not supported"},
        {"ConfigurationCount", "ConfigurationFraction", "ConfigurationFraction is not supported"},
        {"\"Random\"", "\"Script\"", "FillType Script is not supported"},
        {"float2", "custom", "Type custom is not supported"},
        {"\"Symbol\"", "\"Local\"", "MemoryType Local is not supported"},
        {"\"Size\": 7", "\"MemType\": \"Texture\"", "MemType Texture is not supported"},
        {"\"Stream\": null", "\"ReferenceArguments\": [{}]", "a reference needs 'FillType'"},
        {"ProblemSize[1]", "ProblemSize[2]", "ProblemSize has no such dimension"},
        {"threads * tile", "threads * tiel",
         "s.yaml:12:79: unknown name 'tiel'; did you mean 'tile'?"},
        {"\"KernelName\"", "\"Kernel\"", "KernelSpecification needs 'KernelName'"},
        {"\"Conditions\"", "\"Condition\"", "did you mean 'Conditions'?"},
    };
    check_mistakes(fixture("scale.json"), mistakes, COUNT_OF(mistakes));
}

static int count_legal(const Op *op, Env *env, int assigned) {
    int count = 0;
    if (assigned < op->param_count) {
        for (int i = 0; i < op->params[assigned].value_count; i++) {
            env->params[assigned] = op->params[assigned].values[i];
            count += count_legal(op, env, assigned + 1);
        }
        return count;
    }
    bool holds = true;
    env_changed(env);
    for (int i = 0; holds && i < op->constraint_count; i++)
        assert_ok(expr_holds(op->constraints[i], env, &holds));
    return holds;
}

static void published_examples(void **state) {
    (void)state;
    static const struct {
        const char *name;
        int legal;
    } examples[] = {{"convolution", 4362}, {"pnpoly", 4 * 31 * 11 * 3}};
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        const char *path = format_text("../shared/formats/T1-example-%s.json", examples[i].name);
        require_data(path);
        Space *space;
        assert_ok(space_read(path, &(SpaceOptions){.missing_source_ok = true}, &space));
        assert_int_equal(count_legal(space->ops, &(Env){0}, 0), examples[i].legal);
        space_free(space);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_problem_becomes_an_op),
        cmocka_unit_test(grids),
        cmocka_unit_test(a_default_is_only_advice),
        cmocka_unit_test(kernel_tuners_names_are_defined),
        cmocka_unit_test(a_files_own_identifier_is_no_macro),
        cmocka_unit_test(options_choose_the_compiler),
        cmocka_unit_test(a_parameter_may_only_steer_others),
        cmocka_unit_test(the_source_may_lie_one_folder_up),
        cmocka_unit_test(free_text_names_no_op),
        cmocka_unit_test(standard_headers_need_nvcc),
        cmocka_unit_test(what_is_not_supported_is_named),
        cmocka_unit_test(published_examples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
