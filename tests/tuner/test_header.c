/* segtune header, and --loss. */
#include "tests/tuner/tuning.h"

/* Each bucket has its own winner. us=200 is second everywhere, and 10 us behind. */
#define THREE_WINNERS                                                                              \
    "shape: {n: {up_to: [16, 32, 64]}}\n"                                                          \
    "params: {us: [300, 16, 32, 64, 200]}\n"                                                       \
    "let: {own: '16 if n <= 16 else 32 if n <= 32 else 64', time: '500 if us == own else 510 if "  \
    "us == 200 else 900'}\n"
#define LAUNCH "launch: {kernel: affine, args: [n, x, y, time], block: 64, grid: n // 64 + 1}"
#define GPU "\"%s\", 4"

static const char *write_header(const char *space, const char *options) {
    return format_text("segtune header %s --cache %s -o %s %s", space, cache_of(space),
                       temp_path("tuned.h"), options);
}

/* What a program with this body prints. It must build cleanly as C and as C++. */
static const char *printed_by(const char *body) {
    const char *source =
        temp_file("main.c", format_text("#include \"tuned.h\"\n#include \"tuned.h\"\n#include "
                                        "<stdio.h>\nint main(void) {\n%s\n}\n",
                                        body));
    Ran ran = run_shell("s=%s f='-Wall -Wextra -Werror -pedantic'; c++ $f -fsyntax-only -x c++ $s "
                        "&& cc $f -std=c99 $s -o $s.out -lm && $s.out",
                        source);
    assert_string_equal(ran.err, "");
    return ran.out;
}

static const char *us_by_header(const char *gpu) {
    return printed_by(format_text(
        "for (int n = 8; n <= 64; n *= 2) printf(\"%%lld \", affine_params_for(" GPU ", n)->us);",
        gpu));
}

static void test_a_header_gives_winners_and_defaults(void **state) {
    (void)state;
    const char *space = paced_space("three", THREE_WINNERS LAUNCH);
    const char *gpu = json_text_at(tune(space, ""), "buckets.0.record.gpu");
    assert_json_int(run_json("%s", write_header(space, "--json")), "configs", 4);
    assert_string_equal(us_by_header(gpu), "16 16 32 64 ");
    assert_string_equal(us_by_header("another GPU"), "300 300 300 300 ");
    assert_string_equal(
        printed_by("#define ADD(index, us) + us\nprintf(\"%d\", 0 AFFINE_CONFIGS(ADD));"), "412");
    assert_string_equal(printed_by("printf(\"%d\", !affine_params_for(\"\", 4, -1));"), "1");
}

/* concat has derived axes, and buckets that borrow. */
static void test_a_header_agrees_with_the_library(void **state) {
    (void)state;
    static const char *const types[] = {"u8", "u32", "b128"}, *const gpus[][2] = {
                                                                  {"h100", "NVIDIA H100 80GB HBM3"},
                                                                  {"h200", "NVIDIA H200"}};
    const char *calls = "", *expected = "";
    assert_int_equal(run_shell("segtune header concat -o %s", temp_path("tuned.h")).status, 0);
    for (long long i = 0; i < 60; i++) {
        long long count = 1 + i * i * i % 3001, outer = 1LL << i % 13,
                  total = count * (1 + i * 37 % 300);
        json_t *params =
            json_at(run_json("segtune explain concat dtype=%s count=%lld outer=%lld total=%lld "
                             "equal=%lld --gpu %s --json",
                             types[i % 3], count, outer, total, i / 7 % 2, gpus[i % 2][0]),
                    "params");
        expected = format_text("%s1 %d\n", expected, int_at(params, "block_size"));
        calls =
            format_text("%sp = concat_params_for(\"%s\", 132, CONCAT_%s, %lld, %lld, %lld, %lld);\n"
                        "printf(\"%%d %%lld\\n\", p->strategy == CONCAT_%s, p->block_size);\n",
                        calls, gpus[i % 2][1], types[i % 3], count, outer, total, i / 7 % 2,
                        json_text_at(params, "strategy"));
    }
    assert_string_equal(printed_by(format_text("const concat_params *p;\n%s", calls)), expected);
}

static void test_a_loss_buys_fewer_configurations(void **state) {
    (void)state;
    const char *space = paced_space("thin", THREE_WINNERS LAUNCH);
    const char *gpu = json_text_at(tune(space, ""), "buckets.0.record.gpu");
    assert_json_int(run_json("%s", write_header(space, "--loss 1% --json")), "loss.configs", 3);
    assert_contains(run_shell("%s", write_header(space, "--loss 3%")).out,
                    "1 in place of 3. 3 of 3 buckets lose time: 2.0% at most");
    assert_string_equal(us_by_header(gpu), "200 200 200 200 ");

    const char *baked = temp_path("thin.baked"),
               *explain = format_text("segtune explain affine n=20 --space %s --cache", space);
    assert_json_int(
        run_json("segtune bake --cache %s --loss 3%% -o %s --json", cache_of(space), baked),
        "loss.configs", 1);
    assert_contains(run_shell("%s %s", explain, baked).out, "us=200");
    assert_contains(run_shell("%s %s", explain, cache_of(space)).out, "us=32");
    assert_fails(run_shell("%s", write_header(space, "--loss 5")), 2, "a percentage such as 5%");
}

/* us=200 is wrong at odd sizes, which only a winner is checked at. */
static void test_a_substitute_is_checked_like_a_winner(void **state) {
    (void)state;
    const char *space = paced_space("flawed", THREE_WINNERS
                                    "launch: {kernel: affine_plus, block: 64, grid: n // 64 + 1,\n"
                                    "  args: [n, x, y, time, 1.0 * (us == 200 and n % 2)]}");
    const char *gpu = json_text_at(tune(space, ""), "buckets.0.record.gpu");
    assert_json_int(run_json("%s", write_header(space, "--loss 3% --json")), "loss.configs", 3);
    assert_string_equal(us_by_header(gpu), "16 16 32 64 ");
}

static void test_only_its_own_header_is_overwritten(void **state) {
    (void)state;
    const char *mine = temp_file("mine.h", "int mine;\n");
    assert_fails(run_shell("segtune header histogram -o %s", mine), 2, "would overwrite");
    assert_string_equal(run_shell("cat %s", mine).out, "int mine;\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        double_test(test_a_header_gives_winners_and_defaults),
        double_test(test_a_header_agrees_with_the_library),
        double_test(test_a_loss_buys_fewer_configurations),
        double_test(test_a_substitute_is_checked_like_a_winner),
        double_test(test_only_its_own_header_is_overwritten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
