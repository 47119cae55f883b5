/* The limits in docs/spaces.md: what is at one reads, and what is past it is refused. */
#include "runtime/expr/parse.h"
#include "runtime/space/document.h"
#include "runtime/space/files.h"
#include "tests/space/spaces.h"

#define HEAD "op: o\nsource: k.cu\n"
#define ARGS "args: {y: {out: u8, count: 1}}\n"
#define SMALL_SPACE HEAD ARGS "launch: {zero: y}\n"

/* Each '$' in `piece` becomes the copy's number from 1, and each '@' the number before it. */
static const char *repeated(const char *before, const char *piece, int count, const char *after) {
    Buffer text = {0};
    for (int i = 1; i <= count; i++)
        for (const char *at = piece; *at; at++)
            if (*at == '$' || *at == '@')
                buffer_printf(&text, "%d", i - (*at == '@'));
            else
                buffer_append(&text, at, 1);
    const char *kept = format_text("%s%s%s", before, buffer_text(&text), after);
    buffer_free(&text);
    return kept;
}

static void assert_reads(const char *text) {
    Space *space;
    assert_ok(read_texts(text, "", &space));
    space_free(space);
}

static void counts(void **state) {
    (void)state;
    static const struct {
        const char *before, *piece;
        int most;
        const char *after, *message;
    } limits[] = {
        {SMALL_SPACE "params: {", "p$: 1, ", MAX_PARAMS, "}", "65 parameters"},
        {SMALL_SPACE "params: {p: [", "$, ", MAX_PARAM_VALUES, "]}", "4097 values"},
        {SMALL_SPACE "params: {", "p", MAX_NAME_BYTES - 1, ": 1}", "up to 63"},
        {SMALL_SPACE "params: {p: ", "s", MAX_NAME_BYTES - 1, "}", "up to 63"},
        {SMALL_SPACE "shape: {", "a$: 1, ", MAX_AXES, "}", "17 axes"},
        {SMALL_SPACE "shape: {a: [", "$, ", MAX_AXIS_VALUES, "]}", "65 values"},
        {SMALL_SPACE "shape: {a: {up_to: [", "$, ", MAX_AXIS_VALUES, "]}}", "65 edges"},
        {SMALL_SPACE "shape: {", "a$: range(32), ", 4, "}", "1048576 buckets"},
        {SMALL_SPACE "let: {", "l$: 1, ", MAX_LETS, "}", "129 'let' names"},
        {SMALL_SPACE "scratch: {", "s$: {type: u8, count: 1}, ", MAX_ARGS - 1, "}", "49 arguments"},
        {SMALL_SPACE "data: {", "d$: {}, ", MAX_DATA_SETS, "}", "17 data sets"},
        {HEAD ARGS "launch: [", "{zero: y}, ", MAX_STEPS, "]", "33 steps"},
        {HEAD ARGS "launch: {kernel: k, grid: 1, block: 1, args: [", "y, ", MAX_KERNEL_ARGS, "]}",
         "33 kernel arguments"},
        {"source: k.cu\n" ARGS "launch: {zero: y}\nops: {", "o$: {}, ", MAX_OPS, "}", "65 ops"},
        {SMALL_SPACE "tune_if: gpu.sms", " + 1", MAX_EXPR_DEPTH, "", "256 on top of each other"},
        {SMALL_SPACE "tune_if: ", "not ", MAX_EXPR_NESTING - 1, "1", "nests deeper"},
        {SMALL_SPACE "x-0: &a0 1\n", "x-$: &a$ [*a@]\n", MAX_DOCUMENT_DEPTH - 1, "", "32 levels"},
    };
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        assert_reads(repeated(limits[i].before, limits[i].piece, limits[i].most, limits[i].after));
        assert_contains(refusal_of(repeated(limits[i].before, limits[i].piece, limits[i].most + 1,
                                            limits[i].after)),
                        limits[i].message);
    }
}

static void small_inputs_that_would_grow(void **state) {
    (void)state;
    static const struct {
        const char *before, *piece;
        int count;
        const char *after, *message;
    } inputs[] = {
        {"a: ", "[", 500000, "", "32 levels"},
        {"a0: &a0 [1]\n", "a$: &a$ [*a@, *a@, *a@, *a@]\n", 28, "", "100000 items"},
        {"a: {", "k$: 1, ", 90000, "k9: 2}", "duplicate key 'k9'"},
        {"", "%TAG !t$! a\n", 50000, "---", "%TAG"},
        {SMALL_SPACE "tune_if: ", "(", 500000, "", "nests deeper"},
        {SMALL_SPACE "tune_if: ", "2 ** ", 100000, "1", "nests deeper"},
        {SMALL_SPACE "tune_if: 1 < (1 < (1 < (1 < (1 < (1 < (", "1 < (", 9,
         "gpu.sms) < 2) < 2) < 2) < 2) < 2) < 2) < 2) < 2) < 2) < 2) < 2) < 2) < 2) < 2) < 2",
         "4096 operations"},
        {SMALL_SPACE "let:\n  l0: gpu.sms\n", "  l$: l@ + l@ + 1\n", 127, "", "256 on top"},
        {SMALL_SPACE "params: {p: range(2**62)}", "", 0, "", "65536 items"},
        {SMALL_SPACE "params:\n  p: '[1", " for i in range(9999)", 4, " if 0]'", "96 MiB"},
        {SMALL_SPACE "params:\n  p: '[1", " for i in [1]", 9999, "]'", "nests deeper"},
        {SMALL_SPACE, "# padding\n", 110000, "", "over the limit of 1048576 bytes"},
    };
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        assert_contains(refusal_of(repeated(inputs[i].before, inputs[i].piece, inputs[i].count,
                                            inputs[i].after)),
                        inputs[i].message);
    const char *long_text = repeated(SMALL_SPACE "x-a: &a 1", " + 1", 100000, "\nconstraints: [");
    assert_contains(refusal_of(repeated(long_text, "*a, ", 90000, "]")), "96 MiB");
}

static void lets_that_double_cost_one_evaluation_each(void **state) {
    (void)state;
    Space *space;
    assert_ok(read_texts(
        repeated(SMALL_SPACE "tune_if: l100\nlet:\n  l0: gpu.sms\n", "  l$: l@ & l@\n", 100, ""),
        "", &space));
    Env env = env_at_default(space->ops);
    assert_string_equal(shown(space->ops->tune_if, &env), "132");
    space_free(space);
}

static void sources(void **state) {
    (void)state;
    Space *space;
    assert_int_equal(
        read_texts(SMALL_SPACE, repeated("", "int a;\n\n", MAX_SOURCE_BYTES / 8, "\n"), &space),
        SEGOPS_ERR_SPACE);
    assert_contains(segops_last_error(), "s.yaml:2:9: k.cu is over the limit of 8388608 bytes");

    static MemoryFile files[MAX_SOURCE_FILES + 2];
    const char *source = repeated("", "#include \"$\"\n", MAX_SOURCE_FILES, "");
    files[0] = (MemoryFile){"s.yaml", SMALL_SPACE, strlen(SMALL_SPACE)};
    files[1] = (MemoryFile){"k.cu", source, strlen(source)};
    for (int i = 1; i <= MAX_SOURCE_FILES; i++)
        files[i + 1] = (MemoryFile){format_text("%d", i), "", 0};
    Bundle bundle = {files, COUNT_OF(files) - 1};
    assert_ok(space_read("s.yaml", &(SpaceOptions){.bundle = &bundle}, &space));
    space_free(space);
    bundle.count++;
    assert_int_equal(space_read("s.yaml", &(SpaceOptions){.bundle = &bundle}, &space),
                     SEGOPS_ERR_SPACE);
    assert_contains(segops_last_error(), "2048 files");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts),
        cmocka_unit_test(small_inputs_that_would_grow),
        cmocka_unit_test(lets_that_double_cost_one_evaluation_each),
        cmocka_unit_test(sources),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
