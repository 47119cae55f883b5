/* Parameters that reach neither the code nor the launch. */
#include "tests/space/spaces.h"

#define OP "op: o\nsource: k.cu\nargs: {y: {out: u8, count: 1}}\n"
#define STEP(more) "launch: {kernel: k, args: [y], grid: 1, block: 1" more "}\n"
#define TILE "params: {tile: [1, 2]}\n"

static void only_a_parameter_without_effect_is_refused(void **state) {
    (void)state;
    static const struct {
        const char *space, *source, *refusal;
    } cases[] = {
        {OP TILE STEP(""), "// TUNE_TILE", "4:10: the parameter 'tile' of o reaches neither"},
        {OP TILE STEP(""), "", "use the macro TUNE_TILE in the source, set `macros: bare`"},
        {OP TILE STEP(""), "int a[tile];", "the source has tile, but would get TUNE_TILE"},
        {OP TILE STEP("") "macros: bare", "TUNE_TILE",
         "macro tile in the source, pass it as a temp"},
        {OP TILE STEP("") "constraints: tile < 2", "", "'tile'"},
        {OP TILE STEP("") "let: {twice: 2 * tile}", "", "'tile'"},
        {OP TILE STEP("") "scratch: {unused: {type: u8, count: tile}}", "", "'tile'"},
        {OP TILE STEP(""), "#define TUNE_TILE 2\nint a[TUNE_TILE];", "under #ifndef TUNE_TILE"},
        {OP "params: {tile: 4}\n" STEP(""), "#ifndef tile\n#define tile 2\n#endif", "'tile'"},
        {OP "params: {a: [0, 1], b: {values: [1, 2], when: a}}\n" STEP(""), "TUNE_A", "'b'"},

        {OP TILE STEP(""), "#ifndef TUNE_TILE\n#define TUNE_TILE 2\n#endif", NULL},
        {OP TILE STEP(""), "#if !KERNEL_TUNER\n#define TUNE_TILE 2\n#endif", NULL},
        {OP TILE STEP("") "let: {twice: 2 * tile}", "TUNE_TWICE", NULL},
        {OP TILE STEP("") "options: -DT=TUNE_TILE", "", NULL},
        {OP TILE STEP(", when: tile"), "", NULL},
        {OP TILE STEP(", shared: tile"), "", NULL},
        {OP TILE "launch: {kernel: 'k<{tile}>', args: [y], grid: 1, block: 1}", "", NULL},
        {OP TILE "launch: {kernel: k, args: [y, tile], grid: 1, block: 1}", "", NULL},
        {OP TILE "launch: [{zero: y}, {zero: s}]\nscratch: {s: {type: u8, count: tile}}", "", NULL},
        {OP "params: {way: [a, b]}\n" STEP(""), "#if TUNE_WAY_A\n#endif", NULL},
        {OP "params: {a: [0, 1], b: {values: [1, 2], when: a}}\n" STEP(""), "TUNE_B", NULL},
        {OP "params: {tile: 4}\n" STEP(""), "", NULL},
        {"source: k.cu\nargs: {y: {out: u8, count: 1}}\n" TILE
         "ops: {a: {launch: {zero: y}}, b: {launch: {zero: y, when: tile}}}",
         "", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Space *space;
        assert_ok(read_texts(cases[i].space, cases[i].source, &space));
        int error = space_check_params(space);
        if (error != (cases[i].refusal ? SEGOPS_ERR_SPACE : SEGOPS_OK))
            fail_msg("case %zu: %s", i, error ? segops_last_error() : "not refused");
        if (error)
            assert_contains(segops_last_error(), cases[i].refusal);
        space_free(space);
    }
}

static void commands_refuse_it_and_a_program_may_still_open_it(void **state) {
    (void)state;
    temp_file("k.cu", "__global__ void k(char *y) {}");
    const char *path = temp_file("s.yaml", OP TILE STEP(""));
    static const char *const commands[] = {"check", "--dry-run --gpu h100 --space"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        Ran ran = run_shell("segtune %s '%s'", commands[i], path);
        assert_int_equal(ran.status, 2);
        assert_contains(ran.err, "'tile' of o reaches neither the code nor the launch");
    }
    segops *handle;
    segops_op *op;
    segops_options options = {sizeof options, .spaces = (const char *[]){path, NULL}};
    assert_ok(segops_open(&options, &handle));
    assert_ok(segops_find(handle, "o", &op));
    segops_close(handle);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_parameter_without_effect_is_refused),
        cmocka_unit_test(commands_refuse_it_and_a_program_may_still_open_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
