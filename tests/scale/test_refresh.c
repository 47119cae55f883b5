/* segtune --refresh. */
#include "tests/support/double.h"
#include "tests/support/project.h"

#define TUNE "segtune --space nap.yaml --cache c --json --only 'n <= 128'"
#define REFRESH "segtune --refresh --cache c --json"

static void harmless_edit_makes_records_fresh_without_a_search(void **state) {
    (void)state;
    project_json(0, TUNE);
    project_edit("nap.cu", "x[i] + 1 + error", "1 + error + x[i]");
    assert_json_int(project_json(0, "segtune prune nap.yaml --cache c --dry-run --json"), "kept",
                    0);
    json_t *refresh = project_json(0, "cd / && segtune --refresh --json --cache \"$OLDPWD/c\"");
    assert_json_int(refresh, "tuned", 2);
    assert_json_int(refresh, "trials", 4); /* the winner and the default */
    assert_json_text(refresh, "buckets.1.winner", "way=2");
    assert_json_int(refresh, "buckets.1.record.trials", 4);
    assert_json_int(project_json(0, TUNE), "fresh", 2);
}

static json_t *refresh_after(const char *from, const char *to, const char *cause) {
    project_json(0, TUNE);
    project_edit("nap.yaml", from, to);
    json_t *refresh = project_json(1, REFRESH);
    assert_json_text(refresh, "buckets.0.status", "regressed");
    assert_contains(json_text_at(refresh, "buckets.0.note"), cause);
    return refresh;
}

static void wrong_winner_gives_way_and_is_searched_again(void **state) {
    (void)state;
    json_t *refresh = refresh_after("error: \"0\"", "error: \"way == 2\"", "wrong result");
    assert_json_int(refresh, "regressed", 2);
    assert_json_text(project_json(0, "segtune show --cache c --json"), "records.0.params.way", "0");
    assert_json_text(project_json(0, TUNE), "buckets.0.winner", "way=3");
}

static void winner_that_is_wrong_at_an_edge_regresses_even_on_a_tie(void **state) {
    (void)state;
    refresh_after("8 - way\"\n  error: \"0\"", "2\"\n  error: \"way == 2 and n == 1\"",
                  "wrong result");
}

static void illegal_winner_regresses(void **state) {
    (void)state;
    refresh_after("way >= 0", "way != 2", "no longer legal");
}

static void winner_behind_its_default_regresses(void **state) {
    (void)state;
    refresh_after("2 if way", "9 if way", "now loses to way=0");
}

static void slower_winner_regresses_once(void **state) {
    (void)state;
    json_t *refresh = refresh_after("2 if way", "4 if way", "and now takes 400");
    assert_json_text(refresh, "buckets.0.winner", "way=2");
    project_json(0, REFRESH);
}

static void winner_keeps_its_place_on_a_tie(void **state) {
    (void)state;
    project_json(0, TUNE);
    project_edit("nap.yaml", "8 - way", "2");
    assert_json_text(project_json(0, REFRESH), "buckets.0.winner", "way=2");
}

static void each_record_is_measured_as_it_was_tuned(void **state) {
    (void)state;
    project_run(0, "tune='segtune --space nap.yaml --cache c --only'\n"
                   "$tune n==64 --objective energy && $tune n==128 && $tune n==192 --l2 warm &&\n"
                   "segtune --workload format1.workload --only n==30 --cache c");
    project_edit("nap.yaml", "8 - way", "9 - way");
    json_t *refresh = project_json(0, REFRESH);
    assert_json_int(refresh, "tuned", 4);
    assert_json_text(refresh, "buckets.0.record.objective", "energy");
    assert_true(json_number_value(json_at(refresh, "buckets.0.record.joules")) > 0);
    assert_json_text(refresh, "buckets.1.record.l2", "cold");
    assert_json_text(refresh, "buckets.2.record.l2", "warm");
    assert_json_text(refresh, "buckets.2.record.objective", "time");
    assert_json_text(refresh, "buckets.3.bucket", "n=30");
    assert_contains(project_run(2, REFRESH " --l2 warm").err, "as it was tuned");
}

static void records_that_cannot_be_refreshed_are_named(void **state) {
    (void)state;
    project_run(0, TUNE " && sed 's/op: nap/op: doze/' nap.yaml >doze.yaml &&"
                        "segtune --space doze.yaml --cache c --only n==64 && mv doze.yaml d.yaml");
    project_edit("nap.yaml", "128, ", "");
    Ran ran = project_run(0, REFRESH);
    assert_contains(ran.err, "not refreshing 1 record of doze: name its space with --space");
    assert_contains(ran.err, "not refreshing 1 record of nap: its space has");
    assert_json_int(project_json(0, REFRESH " --space d.yaml"), "tuned", 1);
    project_edit("d.yaml", "op: doze", "op: doze\nversion: 2");
    assert_contains(project_run(2, REFRESH " --space d.yaml").err, "nothing to refresh");
    assert_contains(project_run(2, "segtune --refresh --cache none").err, "nothing to refresh");
}

static void shipped_winners_are_refreshed_into_the_users_cache(void **state) {
    (void)state;
    project_run(0, "mkdir shipped && segtune --space accuracy --budget 1 --cache shipped/s.lmdb "
                   "--only 'index_type == i32 and k == 1 and elements == 2**13'");
    /* A loaded machine's host times would pass for a slowdown. */
    project_run(0, "segtune export shipped/s.lmdb | sed 's/\"time_us\":[^,]*/\"time_us\":1e6/' |"
                   "segtune import - --cache shipped/s.lmdb && cp shipped/s.lmdb before");
    json_t *refresh =
        project_json(0, "SEGOPS_SHIPPED=shipped SEGOPS_CACHE=own segtune --refresh --json");
    assert_json_text(refresh, "buckets.0.op", "accuracy");
    assert_json_text(project_json(0, "segtune show --cache own --json"), "records.0.status",
                     "fresh");
    project_run(0, "cmp before shipped/s.lmdb");
}

int main(void) {
    use_double("");
    const struct CMUnitTest tests[] = {
        project_test(harmless_edit_makes_records_fresh_without_a_search),
        project_test(wrong_winner_gives_way_and_is_searched_again),
        project_test(winner_that_is_wrong_at_an_edge_regresses_even_on_a_tie),
        project_test(illegal_winner_regresses),
        project_test(winner_behind_its_default_regresses),
        project_test(slower_winner_regresses_once),
        project_test(winner_keeps_its_place_on_a_tie),
        project_test(each_record_is_measured_as_it_was_tuned),
        project_test(records_that_cannot_be_refreshed_are_named),
        project_test(shipped_winners_are_refreshed_into_the_users_cache),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
