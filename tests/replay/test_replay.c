#include "tests/support/testing.h"
#include "tuner/eval/table_replay.h"

#include <glob.h>
#include <string.h>

#define SMALL "tests/replay/data/small.csv"

static double number_at(const json_t *object, const char *key) {
    assert_true(json_is_number(json_object_get(object, key)));
    return json_number_value(json_object_get(object, key));
}

static void a_budget_that_covers_the_table_finds_its_optimum(void **state) {
    (void)state;
    json_t *result = run_json("segtune --replay " SMALL " --budget 50 --seed 1 --json");
    assert_true(number_at(result, "best_ms") == 0.75 && number_at(result, "optimum_ms") == 0.75);
    assert_true(number_at(result, "evaluations") == 5 && number_at(result, "failures") == 1);
    assert_true(number_at(json_object_get(result, "best"), "block") == 1024);
    assert_string_equal(json_string_value(json_object_get(result, "strategy")), "exhaustive");
    assert_contains(run_shell("segtune --replay " SMALL).out, "mode = tiled");
}

static void whole_numbers_are_shown_whole(void **state) {
    (void)state;
    const char *table = temp_file("spelt.csv", "a,b,c,time_ms\n\"1,024\",-1,0.5,1.5\n");
    assert_contains(run_shell("segtune --replay %s", table).out, "a = 1024\n  b = -1\n  c = 0.5\n");
    table = temp_file("mixed.csv", "a,b,time_ms\n\"1,024\",-1,1.5\nauto,auto,2.5\n");
    assert_contains(run_shell("segtune --replay %s", table).out, "a = 1024\n  b = -1\n");
}

static void a_failed_row_costs_a_trial(void **state) {
    (void)state;
    json_t *result = run_json("segtune --replay " SMALL " --budget 3 --strategy exhaustive --json");
    assert_true(number_at(result, "evaluations") == 3 && number_at(result, "failures") == 1);
    assert_true(number_at(result, "best_ms") == 1.125 && number_at(result, "best_at") == 2);
    Ran ran =
        run_shell("segtune --json --replay '%s'", temp_file("é x.csv", "a,time_ms\n1,\n2,\n"));
    assert_int_equal(ran.status, 1);
    assert_contains(ran.out, "\"best_ms\": null");
}

static void bad_input_exits_with_2(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {SMALL " --budget 0", "--budget"}, {SMALL " --budget 30s", "whole number"},
        {SMALL " --seed x", "--seed"},     {SMALL " --strategy best", "'best'"},
        {"missing.csv", "missing.csv"},    {"tests", "directory"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Ran ran = run_shell("segtune --replay %s", cases[i][0]);
        assert_int_equal(ran.status, 2);
        assert_contains(ran.err, cases[i][1]);
    }
}

/* a=1 is the fastest, a=2 has the most of `objective`, and a=3 the least. */
static const char *ranked_by(const char *objective, double least) {
    const char *results = "";
    for (int a = 1; a <= 3; a++)
        results = format_text(
            "%s%s{\"configuration\": {\"a\": %d}, \"invalidity\": \"correct\", \"objectives\": "
            "[\"%s\"], \"measurements\": [{\"name\": \"time\", \"value\": %d}, {\"name\": \"%s\", "
            "\"value\": %g}]}",
            results, a > 1 ? "," : "", a, objective, a, objective, least + a % 3);
    return temp_file("ranked.json", format_text("{\"results\": [%s]}", results));
}

static void a_file_is_ranked_by_its_own_objective(void **state) {
    (void)state;
    static const struct {
        const char *objective, *options;
        double least, best, value;
    } cases[] = {{"GFLOP/s", "", 1, 2, 3},
                 {"energy", "", 1, 3, 1},
                 {"score", "", -5, 2, -3},
                 {"energy", "--objective time", 5, 1, 1},
                 {"f", "--objective min:f", 0, 3, 0},
                 {"f", "--objective max:f", 0, 2, 2}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *result = run_json("segtune --replay '%s' %s --json",
                                  ranked_by(cases[i].objective, cases[i].least), cases[i].options);
        assert_true(number_at(json_object_get(result, "best"), "a") == cases[i].best);
        assert_true(number_at(result, "best_ms") == cases[i].best);
        assert_true(number_at(result, "best_value") == cases[i].value);
    }
    assert_contains(run_shell("segtune --replay '%s'", ranked_by("f", 0)).err,
                    "--objective 'max:f'");
    assert_contains(run_shell("segtune --replay '%s' --objective energy", ranked_by("f", 0)).err,
                    "no result that gives 'energy'");
}

static void published_t4_is_read(void **state) {
    (void)state;
    const char *path = "../shared/formats/T4-example-convolution-a100.json";
    require_data(path);
    json_t *result = run_json("segtune --replay %s --json", path);
    assert_float_equal(number_at(result, "best_ms"), 3.641536, 1e-6);
    assert_true(number_at(result, "evaluations") == 5 && number_at(result, "failures") == 2);
}

static double mean_share_of_optimum(const char *folder, int budget) {
    enum { SEEDS = 10 };
    glob_t paths;
    require_data(folder);
    assert_int_equal(glob(format_text("%s/*.csv", folder), 0, NULL, &paths), 0);
    double mean = 0;
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        Arena arena = {0};
        TimeTable table;
        assert_ok(time_table_read(paths.gl_pathv[i], NULL, &arena, &table));
        for (uint64_t seed = 0; seed < SEEDS; seed++) {
            Replay replay;
            assert_ok(
                replay_table(&table, &(SearchOptions){.budget = budget, .seed = seed}, &replay));
            assert_int_equal(replay.evaluations, budget);
            mean += replay.optimum->ms / replay.best->ms / SEEDS / (double)paths.gl_pathc;
        }
        arena_free(&arena);
    }
    globfree(&paths);
    return mean;
}

/* Random search reaches 0.83 on the first tables, and 0.85 on the second. */
static void few_trials_come_close_on_published_tables(void **state) {
    (void)state;
    assert_true(mean_share_of_optimum("../shared/replay", 50) >= 0.93);
    assert_true(mean_share_of_optimum("../shared/replay-more", 20) >= 0.9);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_budget_that_covers_the_table_finds_its_optimum),
        cmocka_unit_test(whole_numbers_are_shown_whole),
        cmocka_unit_test(a_failed_row_costs_a_trial),
        cmocka_unit_test(bad_input_exits_with_2),
        cmocka_unit_test(published_t4_is_read),
        cmocka_unit_test(a_file_is_ranked_by_its_own_objective),
        cmocka_unit_test(few_trials_come_close_on_published_tables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
