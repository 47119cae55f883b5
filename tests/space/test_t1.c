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
        {"ConfigurationCount", "TuningDuration", "Budget Type TuningDuration is not supported"},
        {"\"Random\"", "\"Script\"", "FillType Script is not supported"},
        {"float2", "custom", "Type custom is not supported"},
        {"\"Symbol\"", "\"Local\"", "MemoryType Local is not supported"},
        {"\"Size\": 7", "\"MemType\": \"Texture\"", "MemType Texture is not supported"},
        {"\"Stream\": null", "\"ReferenceArguments\": [{}]", "ReferenceArguments is not supported"},
        {"ProblemSize[1]", "ProblemSize[2]", "ProblemSize has no such dimension"},
        {"threads * tile", "threads * tiel",
         "s.yaml:12:79: unknown name 'tiel'; did you mean 'tile'?"},
        {"\"Default\": 64", "\"Default\": 65", "'65' is not a value of threads"},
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
        cmocka_unit_test(free_text_names_no_op),
        cmocka_unit_test(standard_headers_need_nvcc),
        cmocka_unit_test(what_is_not_supported_is_named),
        cmocka_unit_test(published_examples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
