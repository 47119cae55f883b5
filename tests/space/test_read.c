/* Each key reaches its field, and each mistake is named at its place. */
#include "tests/space/spaces.h"

static int read_every_key(void **state) {
    return space_read("tests/space/data/every_key.yaml", NULL, (Space **)state);
}

static int free_space(void **state) {
    space_free(*state);
    return 0;
}

static const Op *op_at(void **state, int i) { return &((const Space *)*state)->ops[i]; }

static void shape(void **state) {
    const Op *op = op_at(state, 0);
    Env env = env_at_default(op);
    assert_string_equal(op->name, "count");
    assert_true(op->version == 3 && op->budget == 20);
    assert_true(op->axis_count == 5 && op->call_axis_count == 4);
    const Axis *dtype = &op->axes[0], *how = &op->axes[1], *n = &op->axes[2], *d = &op->axes[3];
    assert_true(dtype->keyed && dtype->tuned == 5 && dtype->values[1].integer == SEGOPS_I8);
    assert_true(!how->keyed && how->tuned == 3 && !strcmp(how->values[1].symbol, "max"));
    assert_true(n->keyed && n->edge_count == 2 && n->min == 1 && n->max == INT64_C(1) << 40);
    assert_true(!d->keyed && d->multiple_of == 2 && d->at->uses.axes == 0x11);
    assert_string_equal(shown(op->axes[4].edges[1], &env), "1000");
    assert_int_equal(op->axes[4].from->uses.axes, 0x9);
    assert_string_equal(op->requirements[0].message, "rows cannot be empty");
    assert_string_equal(shown(op->tune_if, &env), "1");
}

static void parameters(void **state) {
    const Op *op = op_at(state, 0);
    assert_int_equal(op->params[0].value_count, 4);
    assert_string_equal(op->params[1].texts[3], "24");
    assert_int_equal(op->params[3].when->uses.params, 0x4);
    assert_int_equal(op->constraints[0]->uses.params, 0x3);
    assert_true(op->default_count == 2 && op->defaults[0].when && !op->defaults[1].when);
    assert_memory_equal(&op->defaults[1].config, (&(Config){.at = {3, 2, 1, 0}}), sizeof(Config));
    assert_true(op->baseline_count == 1 && op->baselines[0].config.at[0] == 2);
}

static void arguments_and_steps(void **state) {
    const Op *op = op_at(state, 0);
    Env env = env_at_default(op);
    static const ArgRole roles[] = {ARG_IN,  ARG_SCALAR, ARG_CONSTANT,
                                    ARG_OUT, ARG_INOUT,  ARG_SCRATCH};
    assert_true(op->arg_count == 6 && op->call_arg_count == 5);
    for (int i = 0; i < op->arg_count; i++)
        assert_int_equal(op->args[i].role, roles[i]);
    assert_string_equal(shown(op->args[1].value, &env), "2.5");
    assert_string_equal(op->args[2].symbol, "filter");
    assert_true(op->args[4].optional && op->args[4].when && op->args[0].align);
    assert_string_equal(shown(op->args[5].count, &env), "2000");

    const Step *zero = &op->launch.steps[0], *step = &op->launch.steps[1];
    assert_true(zero->kind == STEP_ZERO && zero->target == 3 && step->kind == STEP_KERNEL);
    assert_int_equal(step->name.count, 3);
    assert_string_equal(step->name.pieces[0].text, "count<");
    assert_string_equal(shown(step->name.pieces[1].value, &env), "1");
    assert_true(step->args[0].arg == 0 && step->args[1].arg == -1 && step->args[3].arg == 5);
    assert_true(step->block[1] && !step->block[2] && step->overlap && step->cluster[0]);
    assert_string_equal(shown(step->grid[0], &env), "4");
    assert_string_equal(shown(step->shared, &env), "4000");
}

static void a_let_is_kept_until_the_env_changes(void **state) {
    const Op *op = op_at(state, 0);
    Env env = env_at_default(op);
    assert_string_equal(shown(op->constraints[0], &env), "1");
    env.params[1] = value_int(64);
    assert_string_equal(shown(op->constraints[0], &env), "1");
    env_changed(&env);
    assert_string_equal(shown(op->constraints[0], &env), "0");
}

static void macros_are_those_mentioned(void **state) {
    const Op *op = op_at(state, 0);
    Env env = env_at_default(op);
    assert_string_equal(
        shown_macros(&op->launch, &env),
        "TUNE_COPIES=2 TUNE_DTYPE_U8=1 TUNE_STRATEGY_SMEM=1 TUNE_TILE=256 TUNE_WIDE=i32 ");
    const Program *reference = &op->reference.program;
    assert_string_equal(
        shown_macros(reference, &env),
        "TUNE_COPIES=1 TUNE_DTYPE_U8=1 TUNE_STRATEGY_SMEM=0 TUNE_TILE=2048 TUNE_WIDE=i32 ");
    for (int i = 0; i < reference->macro_count; i++)
        assert_int_equal(reference->macros[i].value->uses.params, 0);
}

static void data_sets(void **state) {
    const Op *op = op_at(state, 0);
    Env env = env_at_default(op);
    const DataSet *sorted = &op->data[0], *stray = &op->data[1];
    const Fill *ramp = &sorted->fills[0], *zipf = &stray->fills[0];
    assert_true(ramp->kind == FILL_RAMP && ramp->jitter && ramp->power && ramp->run);
    assert_string_equal(shown(ramp->second, &env), "999");
    assert_true(sorted->timed && sorted->fills[1].kind == FILL_CONSTANT && !sorted->fills[2].kind);
    assert_true(zipf->kind == FILL_ZIPF && zipf->scale && zipf->special);
    assert_contains(stray->fills[2].path, "/tests/space/data/taps.npy");
    assert_true(!stray->timed && stray->expect_nan && stray->when && stray->shape[2]);
    assert_string_equal(shown(stray->setup.steps[0].block[0], &env), "256");
    assert_string_equal(shown(op->reference.tolerance.relative, &env), "1e-05");
}

static void a_second_op_with_a_list(void **state) {
    const Op *op = op_at(state, 1);
    assert_true(op->version == 1 && op->budget == 64 && op->default_count == 1);
    assert_ptr_equal(op->launch.source, op_at(state, 0)->launch.source);
    assert_true(op->args[0].role == ARG_LIST && op->args[0].repeat && op->args[0].equal);
    assert_true(op->launch.steps[0].batch && op->launch.steps[0].grid[0]->uses.batch);
    assert_int_equal(op->reference.kind, REFERENCE_FILES);
    assert_contains(op->reference.expected[1].path, "/data/y.npy");
    assert_true(op->data[0].fills[0].kind == FILL_BITS &&
                op->data[0].fills[0].lengths == LENGTHS_SKEWED);
}

static void filters(void **state) {
    const Op *op = op_at(state, 0);
    Env env = env_at_default(op);
    const Expr *filter;
    assert_ok(op_parse_filter(*state, op, "op == 'count' and row < 2**10 and how != 'mean'",
                              "--only", &filter));
    assert_string_equal(shown(filter, &env), "1");
    assert_int_equal(op_parse_filter(*state, op, "1 < inputs", "--only", &filter),
                     SEGOPS_ERR_NOT_FOUND);
    assert_contains(segops_last_error(), "--only:1:5: unknown name 'inputs'");
    assert_int_equal(op_parse_filter(*state, op, "tile > 1", "--only", &filter), SEGOPS_ERR_SPACE);
    assert_contains(segops_last_error(), "cannot depend on 'block_size'");
}

static void mistakes_in_keys(void **state) {
    (void)state;
    static const Mistake mistakes[] = {
        {"constraints:", "constraint:",
         "s.yaml:27:5: unknown key 'constraint' in an op; did you mean 'constraints'?"},
        {"tile <= 8192", "1 <= tlie", "s.yaml:28:14: unknown name 'tlie'; did you mean 'tile'?"},
        {"gpu.sms)", "gpu.sm)", "s.yaml:46:39: unknown name 'gpu.sm'"},
        {"{dtype}", "{dtyp}", "s.yaml:43:25: unknown name 'dtyp'"},
        {"source: every_key.cu", "source: gone.cu", "s.yaml:3:9: cannot find the source gone.cu"},
        {"source: every_key.cu", "", "count needs 'source'"},
        {"ops:", "op: a\nops:", "'ops' cannot stand beside 'op'"},
        {"ops:", "compiler: nvrct\nops:", "did you mean 'nvrtc'?"},
        {"[-DFAST=1]", "-O3 -G", "each option as one item"},
        {"[-DFAST=1]", "[\"-DA\\n#error\"]", "control character"},
        {"budget: 20", "budget: 0", "'budget' must be at least 1"},
        {"  count:\n", "  co<unt:\n", "'co<unt' cannot name an op"},
        {"tune: [u8, i32]", "tune: [i64]", "'i64' is not a value of dtype; it has u8, i8, i32"},
        {"[u8, i8, i32]", "[u8, i23]", "mix a type (u8) with a symbol (i23)"},
        {"n: 4096,", "n: {min: 1},", "needs 'up_to', or 'at'"},
        {"{at: 10}", "{at: 10, max: 9}", "inputs cannot be tuned at 10"},
        {"n: 4096,", "n: 4.096,", "'at' takes an integer, not a float"},
        {"n: 4096,", "n: 4.000,", "'at' takes an integer, not a float"},
        {"[1, 2, 4]", "[1, 2, 2**1]", "copies has the value 2 twice"},
        {"[1, 2, 4]", "[]", "copies has no values"},
        {"copies: 2,", "copies: 3,", "'3' is not a value of copies"},
        {"strategy: atomic", "strategy: atomc", "did you mean 'atomic'?"},
        {"{block_size: 384}", "{blocksize: 384}", "did you mean 'block_size'?"},
        {"      row: d", "      items: 1\n      row: d",
         "'items' cannot name a 'let' value: it is already a parameter"},
        {"      row: d", "      f32: 1\n      row: d", "expressions reserve it"},
        {"row: d *", "row: tile *", "'tile' is a 'let' value that is not yet defined"},
        {"{out: i64, count: d}", "{out: i64}", "an array needs 'count'"},
        {"{out: i64,", "{out: d,", "'out' takes a type, not an integer"},
        {"{out: i64,", "{output: i64,", "unknown key 'output'"},
        {"count: n * d", "count: n, shape: [n]", "shape"},
        {"count: n * d", "shape: [n, items]", "the parameter 'items'"},
        {"count: n * d", "shape: [n, -1]", "'shape' must be at least 0"},
        {"count: n * d", "shape: [n, 1, 1, 1, 1, 1, 1, 1, 1]", "limit of 8"},
        {"count: n * d", "count: n / d", "divide with //"},
        {"align: 16", "align: 12", "power of two"},
        {"y: {out: b128", "y: {in: b128", "join needs an 'out' or 'inout' argument"},
        {"y: {out: b128, count: 2 * n}", "y: {list: u8, items: 1, total: 1}",
         "an op takes one list"},
        {"zero: counts", "zero: in", "'zero' takes an output or scratch"},
        {"copies * d}\n    launch:\n      - zero: counts",
         "copies * d, optional: true}\n    launch:\n      - zero: partial", "only be passed whole"},
        {"copies * d}", "1, optional: true}\n      more: {type: u8, count: 1, optional: true}",
         "one optional scratch array at most"},
        {"zero: counts", "zero: count", "did you mean 'counts'?"},
        {"[in, n, scale,", "[in, n, scale + 1,",
         "'scale' is an argument, which this expression cannot use"},
        {"[in, n, scale,", "[in, dtype, scale,", "'args' takes a number, not a type"},
        {"[xs, y, batch.start]", "[xs]", "none of these steps writes the output 'y'"},
        {"[in, n, counts]", "[in, n]", "none of these steps writes the output 'counts'"},
        {"[xs, y, batch.start]", "[y]", "needs a list among its 'args'"},
        {"batch: 64, ", "", "beside 'batch'"},
        {"[block_size, 1]", "[1, 1, 1, 1]", "one to three dimensions"},
        {"kernel: join", "kernel: \"join;\"", "a kernel's name holds only"},
        {"{files: {y: y.npy}}", "{files: {}}", "the output 'y' needs a file"},
        {"ramp: [0, d - 1]", "ramp: 5", "a list of two numbers"},
        {"zipf: d,", "zipf: d, power: 2,", "only a ramp takes 'power'"},
        {"zipf: d,", "zipf: d, bits: true,", "'bits' cannot stand beside 'zipf'"},
        {"scale: {constant: 1}", "scale: {zipf: 1}", "takes only 'constant'"},
        {"taps: {file", "counts: {file", "'counts' is only written"},
        {"skewed: {xs", "skewed: {timed: false, xs", "at least one data set must be timed"},
        {"{n: n - 1}", "{row_bytes: 1}", "'row_bytes' is derived"},
    };
    check_mistakes(fixture("every_key.yaml"), mistakes, COUNT_OF(mistakes));
}

static void what_an_expression_may_depend_on(void **state) {
    (void)state;
    static const Mistake mistakes[] = {
        {"from: row", "from: tile", "this 'from' cannot depend on the parameter 'block_size'"},
        {"row: d *", "row: row_bytes *", "this 'from' cannot depend on the axis 'row_bytes'"},
        {"row_bytes // sizeof", "row // sizeof", "this 'at' cannot depend on the axis 'd'"},
        {"up_to: [64,", "up_to: [n,", "this 'up_to' cannot depend on the axis 'n'"},
        {"min: 1,", "min: gpu.sms,", "cannot depend on the GPU"},
        {"when: \"strategy == 'smem'\"", "when: copies > 1", "only on earlier ones"},
        {"that: d > 0", "that: tile > 0", "the parameter 'block_size'"},
        {"tune_if: n", "tune_if: items", "the parameter 'items'"},
        {"when: d <= 4096", "when: items", "the parameter 'items'"},
        {"count: 9", "count: items", "the parameter 'items'"},
        {"[in, n, counts]", "[in, items, counts]", "the parameter 'items'"},
        {"[in, n, counts]", "[in, partial, counts]", "cannot use 'partial'"},
        {"abs: 0", "abs: items", "the parameter 'items'"},
        {"zipf: d", "zipf: items", "the parameter 'items'"},
        {"cluster: 2", "cluster: batch.count", "batch.* is only for"},
        {"[in, n, scale,", "[in, batch.count, scale,", "batch.* is only for"},
        {"row: d *", "row: batch.count *", "batch.* is only for"},
    };
    check_mistakes(fixture("every_key.yaml"), mistakes, COUNT_OF(mistakes));
}

static void mistakes_in_yaml(void **state) {
    (void)state;
    static const Mistake mistakes[] = {
        {"    version: 3", "\tversion: 3",
         "s.yaml:7:1: found character that cannot start any token; indent with spaces"},
        {"budget: 20", "version: 4", "s.yaml:8:5: duplicate key 'version'; the first is on line 7"},
        {"2**20]", "2^20]", "s.yaml:12:27: '^' is refused"},
        {"[block_size, 1]", "[min(n, 32), 1]", "s.yaml:45:17: 'min(n' ends at an unquoted comma"},
        {"value: 2.5", "value: 2,5", "an unquoted comma ends a value"},
        {"when: d <= 4096", "when: d in [1, 2]", "quote an expression that holds brackets"},
        {"tile <= 8192", "n ? 1 : 0", "write 'b if a else c'"},
        {"when: n > 0", "when: n ? 1 : 0", "quote any expression that holds a colon"},
        {"when: n > 0", "when: !n", "YAML reads a leading '!' as a tag"},
        {"when: n > 0", "when: ! n", "YAML reads a leading '!' as a tag"},
        {"when: n > 0", "when: # n", "'when' has no value"},
        {"when: n > 0", "when: \"n\\0\"", "a NUL character"},
        {"count: 9", "count:9", "a space must follow a key's colon"},
        {"<<: *plain", "<<: *plian", "the alias '*plian' has no anchor"},
        {"block: 256,", "block: *plain,", "inside its own anchor"},
        {"<<: *plain", "<<: 1", "'<<' takes a mapping"},
        {"  join:", "---\n  join:", "a second document"},
        {"rows cannot", "rows \x01", "s.yaml:20:34: control characters"},
        {"rows cannot", "rows \xe9", "s.yaml:20: this is not UTF-8"},
    };
    check_mistakes(fixture("every_key.yaml"), mistakes, COUNT_OF(mistakes));
    assert_contains(refusal_of("# nothing\n"), "s.yaml:1:1: the file holds no space");
    assert_contains(refusal_of("- a\n"), "a space must be a mapping");
}

static void own_keys_beat_merged_ones(void **state) {
    (void)state;
    Space *space;
    assert_ok(read_texts("x-a: &a {p: 1, q: 2}\nx-b: &b {q: 3, r: 4, s: 5}\nop: o\nsource: k.cu\n"
                         "params: {r: 6, <<: [*a, {}, *b], p: 7}\n"
                         "args: {y: {out: u8, count: 1e3}}\nlaunch: {zero: y}\n",
                         "", &space));
    const char *seen = "";
    for (int i = 0; i < space->ops->param_count; i++)
        seen =
            format_text("%s%s%s", seen, space->ops->params[i].name, space->ops->params[i].texts[0]);
    assert_string_equal(seen, "r6p7q2s5");
    space_free(space);
}

static void the_first_example_in_the_manual_reads(void **state) {
    (void)state;
    const char *start = strstr(fixture("../../../docs/spaces.md"), "op: saxpy");
    const char *text = format_text("%.*s", (int)(strstr(start, "```") - start), start);
    Space *space;
    assert_ok(read_texts(edited(text, "saxpy.cu", "k.cu"), "", &space));
    assert_true(space->ops->data_count == 1 && space->ops->data->timed);
    assert_int_equal(space->ops->reference.kind, REFERENCE_DEFAULT);
    space_free(space);
}

static void ops_read_on_demand_equal_those_read_at_once(void **state) {
    (void)state;
    static const char *const paths[] = {"spaces/histogram.yaml", "spaces/segment.yaml",
                                        "spaces/concat.yaml", "spaces/accuracy.yaml"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        Space *whole, *lazy;
        assert_ok(space_read(paths[i], &(SpaceOptions){.bundle = &shipped_files}, &whole));
        assert_ok(space_read(paths[i], &(SpaceOptions){.bundle = &shipped_files, .on_demand = true},
                             &lazy));
        for (int op = whole->op_count - 1; op >= 0; op--) {
            assert_string_equal(lazy->ops[op].name, whole->ops[op].name);
            assert_int_equal(lazy->ops[op].arg_count, 0);
            assert_ok(space_load_op(lazy, op));
            assert_int_equal(lazy->ops[op].fingerprint, whole->ops[op].fingerprint);
            assert_int_equal(lazy->ops[op].launch.source->hash, whole->ops[op].launch.source->hash);
        }
        space_free(whole);
        space_free(lazy);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shape),
        cmocka_unit_test(parameters),
        cmocka_unit_test(arguments_and_steps),
        cmocka_unit_test(a_let_is_kept_until_the_env_changes),
        cmocka_unit_test(macros_are_those_mentioned),
        cmocka_unit_test(data_sets),
        cmocka_unit_test(a_second_op_with_a_list),
        cmocka_unit_test(filters),
        cmocka_unit_test(mistakes_in_keys),
        cmocka_unit_test(what_an_expression_may_depend_on),
        cmocka_unit_test(mistakes_in_yaml),
        cmocka_unit_test(own_keys_beat_merged_ones),
        cmocka_unit_test(the_first_example_in_the_manual_reads),
        cmocka_unit_test(ops_read_on_demand_equal_those_read_at_once),
    };
    return cmocka_run_group_tests(tests, read_every_key, free_space);
}
