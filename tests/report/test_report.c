/* segtune trials and segtune report, on caches and logs that these tests write. */
#include "cache/cache.h"
#include "tests/support/testing.h"
#include "tuner/report/effects.h"
#include "tuner/report/page.h"

#include <string.h>

#define KEY .op = "scan", .gpu = "Sample GPU", .cc = 90, .sms = 132
#define HOSTILE "</script><img src=x onerror=alert(1)>\",\n<!--"
#define FORMULA "=cmd|' /C calc'!A0"

static const char *cache;

/* A time of 0 leaves that data set out. */
static void log_trial(Trial trial, const char *block, const char *mode, double wide,
                      double skewed) {
    trial.params = (Setting[]){{"block", block}, {"mode", mode}};
    trial.param_count = 2;
    trial.timings =
        (Timing[]){{.data_set = "wide", .us = wide}, {.data_set = "skewed", .us = skewed}};
    trial.timing_count = (wide > 0) + (skewed > 0);
    assert_ok(trial_log_append(cache, &trial));
}

static int write_cache(void **state) {
    (void)state;
    cache = temp_path("cache");
    log_trial((Trial){KEY, .bucket = "t=f32,n=0..9", .setup = 1, .date = "2025"}, "8", "old", 1, 1);
    Trial ok = {KEY, .bucket = "t=f32,n=0..9", .setup = 2, .date = "2026"}, odd = ok;
    log_trial(ok, "256", "tiled", 10, 100);
    odd.is_default = true;
    log_trial(odd, "128", "plain", 40, 200);
    odd = ok, odd.partial = true;
    log_trial(odd, "64", "plain", 30, 0); /* its 30 must not pass for the best time */
    odd = ok, odd.verdict = VERDICT_SCREENED;
    log_trial(odd, "32", "plain", 900, 9000);
    odd.verdict = VERDICT_WRONG_RESULT, odd.reason = HOSTILE;
    log_trial(odd, "512", FORMULA, 1, 1);
    ok.bucket = "t=f32,n=10..";
    log_trial(ok, "512", "tiled", 7, 8);
    Record records[] = {{KEY, .bucket = "t=f32,n=0..9", .time_us = 100, .default_us = 200,
                         .params = (Setting[]){{"block", "256"}, {"mode", "tiled"}},
                         .param_count = 2},
                        {.op = HOSTILE,
                         .gpu = HOSTILE,
                         .bucket = HOSTILE,
                         .warning = HOSTILE,
                         .params = &(Setting){HOSTILE, HOSTILE},
                         .param_count = 1}};
    assert_ok(cache_update(cache, &(CacheChange){.records = records, .record_count = 2}));
    return 0;
}

static Ran run_on_cache(const char *command) {
    return run_shell("segtune %s --cache %s", command, cache);
}

/* Follows a path such as "results/0/times". */
static json_t *at(json_t *value, const char *path) {
    while (*path) {
        size_t length = strcspn(path, "/");
        value = json_is_array(value) ? json_array_get(value, (size_t)(*path - '0'))
                                     : json_object_getn(value, path, length);
        assert_non_null(value);
        path += length + (path[length] == '/');
    }
    return value;
}

#define assert_json(value, path, expected)                                                         \
    do {                                                                                           \
        char text_[512] = "";                                                                      \
        json_dumpb(at(value, path), text_, sizeof text_ - 1, JSON_ENCODE_ANY | JSON_COMPACT);      \
        assert_string_equal(text_, expected);                                                      \
    } while (0)

static void csv_says_how_each_time_came_about(void **state) {
    (void)state;
    const char *csv = run_on_cache("trials scan n=0..9").out;
    const char *key = "scan,\"Sample GPU\",\"t=f32,n=0..9\"";
    assert_contains(csv, "block,mode,time_ms,trial.op,");
    assert_contains(
        csv, format_text("\n128,plain,0.2,%s,ok,measured,default,,,2026,,,,,,0.04,0.2\n", key));
    assert_contains(csv, format_text("\n64,plain,0.3,%s,ok,estimated,,,,2026,,,,,,0.03,\n", key));
    assert_contains(csv, format_text("\n32,plain,9,%s,screened,extrapolated,", key));
    assert_contains(csv, format_text("\n512,\"'" FORMULA "\",,%s,\"wrong result\",", key));
    assert_contains(csv, "alert(1)>\"\",\n<!--\"");
    assert_null(strstr(csv, "old"));
    assert_null(strstr(csv, "n=10.."));
}

static void t4_has_what_its_schema_requires(void **state) {
    (void)state;
    json_t *t4 = run_json("segtune trials --format t4 --gpu sample --cache %s", cache);
    assert_int_equal(json_array_size(at(t4, "results")), 6);
    assert_json(t4, "schema_version", "\"1.0.0\"");
    assert_json(t4, "results/0/configuration", "{\"block\":256,\"mode\":\"tiled\"}");
    assert_json(t4, "results/0/times", "{\"compilation_time\":0.0}");
    assert_json(t4, "results/0/invalidity", "\"correct\"");
    assert_json(t4, "results/0/correctness", "1");
    assert_json(t4, "results/3/measurements/0",
                "{\"name\":\"time\",\"value\":9.0,\"unit\":\"ms\"}");
    assert_json(t4, "results/2/trial/time_is", "\"estimated\"");
    assert_json(t4, "results/4/invalidity", "\"correctness\"");
    assert_json(t4, "results/4/correctness", "0");
    assert_json(t4, "results/4/measurements", "[]");
}

static void an_export_replays(void **state) {
    (void)state;
    const char *const paths[] = {temp_path("out.csv"), temp_path("out.json")};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        run_on_cache(format_text("trials scan t=f32,n=0..9 -o %s", paths[i]));
        json_t *replay = run_json("segtune --replay %s --json", paths[i]);
        assert_json(replay, "best", "{\"block\":256,\"mode\":\"tiled\"}");
        assert_json(replay, "evaluations", "5");
        assert_json(replay, "failures", "1");
        assert_float_equal(json_real_value(at(replay, "best_ms")), 0.1, 1e-7);
    }
}

static void an_export_of_several_ops_replays_each_bucket(void **state) {
    (void)state;
    const char *other = temp_path("several");
    run_shell("cp %s %s && cp %s.trials %s.trials", cache, other, cache, other);
    Trial trial = {KEY, .bucket = "", .date = "", .param_count = 1, .timing_count = 1};
    trial.op = "sort";
    trial.params = &(Setting){"radix", "4"};
    trial.timings = &(Timing){.data_set = "wide", .us = 3};
    assert_ok(trial_log_append(other, &trial));
    const char *const paths[] = {temp_path("all.csv"), temp_path("all.json")};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        run_shell("segtune trials --cache %s -o %s", other, paths[i]);
        json_t *buckets = at(run_json("segtune --replay %s --json", paths[i]), "buckets");
        assert_int_equal(json_array_size(buckets), 3);
        assert_json(buckets, "0/bucket", "\"t=f32,n=0..9\"");
        assert_json(buckets, "0/best", "{\"block\":256,\"mode\":\"tiled\"}");
        assert_json(buckets, "1/best", "{\"block\":512,\"mode\":\"tiled\"}");
        assert_json(buckets, "2/op", "\"sort\"");
        assert_json(buckets, "2/best", "{\"radix\":4}");
        assert_contains(run_shell("segtune --replay %s", paths[i]).out,
                        "scan t=f32,n=10.. on Sample GPU\n");
    }
}

static void any_parameters_name_and_either_objective_read_back(void **state) {
    (void)state;
    const char *other = temp_path("names");
    for (int i = 1; i <= 3; i++) {
        const char *digit = format_text("%d", i), *real = format_text("0.%d", i);
        Trial trial = {KEY, .bucket = "", .date = "", .param_count = 4, .timing_count = 1};
        trial.params =
            (Setting[]){{"time_ms", digit}, {"time", digit}, {"rate", real}, {"op", "x"}};
        trial.timings = &(Timing){.data_set = "d", .us = i, .joules = i > 1 ? 9 - i : 0};
        assert_ok(trial_log_append(other, &trial));
    }
    const char *command =
        "segtune trials --cache %s --format %s | segtune --replay /dev/stdin --json";
    json_t *by_time = run_json(command, other, "csv"), *by_energy = run_json(command, other, "t4");
    assert_json(by_time, "best/time_ms", "1");
    assert_json(by_time, "best/op", "\"x\"");
    assert_true(json_real_value(at(by_time, "best/rate")) == 0.1);
    assert_json(by_energy, "best/time", "3");
    assert_json(by_energy, "best_value", "6.0");
}

static void bad_requests_name_their_cause_and_lose_nothing(void **state) {
    (void)state;
    const char *const cases[][2] = {{"trials scan n=0..", "for example: scan 't=f32,n=10..'"},
                                    {"trials --gpu v100", "no trial"},
                                    {"trials --format xml", "csv or t4"},
                                    {"report", "-o FILE.html"},
                                    {format_text("report -o %s", cache), "would overwrite"},
                                    {format_text("trials -o %s.trials", cache), "would overwrite"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Ran ran = run_on_cache(cases[i][0]);
        assert_int_equal(ran.status, 2);
        assert_contains(ran.err, cases[i][1]);
    }
    assert_int_equal(run_shell("segtune report --cache %s.none -o -", cache).status, 2);
    assert_int_equal(run_shell("segtune report --cache %s.trials -o -", cache).status, 1);
    assert_int_equal(run_on_cache("report -o /dev/full").status, 1);
    assert_json(run_json("segtune report --cache %s -o /dev/null --json", cache), "trials", "6");
}

/* The caller releases it. */
static json_t *page_data(const char *html) {
    const char *start = strstr(html, "{\"about\"");
    assert_non_null(start);
    json_t *data = json_loadb(start, strcspn(start, "<"), 0, NULL);
    assert_non_null(data);
    return data;
}

static void the_page_holds_winners_spread_and_rejections(void **state) {
    (void)state;
    const char *html = run_on_cache("report -o -").out;
    json_t *data = page_data(html), *bucket = at(data, "sections/1/buckets/0");
    assert_json(bucket, "winner/defaultUs", "200.0");
    const double dots[] = {1, -1.201, 2.245, -101};
    for (size_t i = 0; i < COUNT_OF(dots); i++)
        assert_float_equal(json_real_value(json_array_get(at(bucket, "dots"), i)), dots[i], 1e-3);
    assert_int_equal(json_array_size(at(bucket, "leaders")), 2);
    assert_json(bucket, "leaders/0", "[1.0,100.0,true,[\"winner\"],[\"256\",\"tiled\"],null]");
    assert_json(bucket, "leaders/1/1", "200.0");
    assert_json(bucket, "leaders/1/3", "[\"default\"]");
    assert_json(bucket, "leaders/1/4", "[\"128\",\"plain\"]");
    assert_json(bucket, "rejections/0/0", "\"wrong result\"");
    assert_json(data, "sections/1/buckets/1/winner", "null");
    assert_string_equal(json_string_value(at(data, "sections/0/op")), HOSTILE);
    json_decref(data);
    const char *const banned[] = {"<img", "<!--", "innerHTML", "http:", "https:", "<link", "url("};
    for (size_t i = 0; i < COUNT_OF(banned); i++)
        assert_null(strstr(html, banned[i]));
}

/* Large blocks and tiles are each better on average, but were never legal together. */
static void the_marked_values_are_those_of_one_trial(void **state) {
    (void)state;
    const char *shared = cache;
    cache = temp_path("mixed");
    Trial ok = {KEY, .bucket = "n=0..9",
                .resources = {.registers = 40, .threads = 64, .occupancy = 0.5}};
    for (int block = 1; block <= 12; block++)
        log_trial(ok, format_text("%d", block), block <= 6 ? "tiled" : "plain",
                  block <= 6 ? 12 - block : 22 - block, 0);
    assert_ok(cache_update(cache, &(CacheChange){0}));
    json_t *data = page_data(run_on_cache("report -o -").out),
           *bucket = at(data, "sections/0/buckets/0");
    const char *marked = "";
    for (int param = 0; param < 2; param++) {
        json_t *values = at(bucket, format_text("effects/%d", param));
        for (size_t i = 1; i < json_array_size(values); i++)
            if (json_is_true(json_array_get(json_array_get(values, i), 2)))
                marked =
                    format_text("%s%s ", marked,
                                json_string_value(json_array_get(json_array_get(values, i), 0)));
    }
    cache = shared;
    assert_string_equal(marked, "6 tiled ");
    assert_json(bucket, "leaders/0/5", "[40,0,0,0.5]");
    json_decref(data);
}

/* Counts matches in what the script drew, which follows the script itself. */
static const char *count_in_browser(const char *page, const char *pattern) {
    return run_shell(
               "chromium-headless-shell --no-sandbox --disable-background-networking "
               "--user-data-dir=%s --dump-dom 'file://%s' | sed -n '/^<.script><header>/,$p' | "
               "grep -oE '%s' | sort | uniq -c | tr -s ' \\n' ' '",
               temp_path("browser"), page, pattern)
        .out;
}

static void a_browser_draws_it_and_keeps_names_as_text(void **state) {
    (void)state;
    require_tool("chromium-headless-shell");
    const char *page = temp_path("page.html");
    run_on_cache(format_text("report -o %s", page));
    assert_string_equal(
        count_in_browser(format_text("%s#1", page), "<circle|<img|class=\"cell|<code>&lt;/script"),
        " 4 <circle 1 <code>&lt;/script 2 class=\"cell ");
    assert_string_equal(count_in_browser(format_text("%s#0", page), "<img|<h1>&lt;/script"),
                        " 1 <h1>&lt;/script ");
}

static void a_browser_draws_every_part_of_a_real_run(void **state) {
    (void)state;
    require_tool("chromium-headless-shell");
    const char *demo = temp_path("demo"), *page = temp_path("demo.html");
    Ran ran =
        run_shell("segtune --space histogram --replay examples/demo/h100.trials --cache %s && "
                  "segtune report --cache %s -o %s",
                  demo, demo, page);
    assert_int_equal(ran.status, 0);
    assert_string_equal(count_in_browser(page, "<h2>[A-Z][a-z ]*|class=\"cell"),
                        " 1 <h2>All buckets 1 <h2>Rejections 1 <h2>Which parameters matter 1 "
                        "<h2>Winners by bucket 3 class=\"cell ");
}

static void a_cache_needs_no_log(void **state) {
    (void)state;
    const char *copy = temp_path("copy");
    json_t *data =
        page_data(run_shell("cp %s %s && segtune report --cache %s -o -", cache, copy, copy).out);
    assert_json(data, "sections/1/buckets/0/winner/values", "[\"256\",\"tiled\"]");
    assert_json(data, "sections/1/buckets/0/dots", "[]");
    json_decref(data);
}

static void a_vast_cache_gives_a_small_page_that_says_so(void **state) {
    (void)state;
    enum { COUNT = 30000 };
    static Study studies[COUNT];
    Record winner = {KEY,      .bucket = "n=1", .tuned_at = "", .objective = "", .timer = "",
                     .l2 = "", .checked = "",   .warning = "",  .compiler = "",  .date = ""};
    for (size_t i = 0; i < COUNT; i++)
        studies[i] = (Study){KEY, .bucket = "n=1", .winner = &winner};
    Buffer html = {0};
    size_t shown;
    assert_ok(page_write("vast", studies, COUNT, &html, &shown));
    assert_in_range(html.length, 1, 4 << 20);
    assert_in_range(shown, 1000, COUNT - 1);
    json_t *data = page_data(html.data);
    assert_int_equal(json_integer_value(at(data, "about/omitted")), COUNT - shown);
    json_decref(data);
    buffer_free(&html);
}

/* `follower` mostly equals `cause`, so its plain means would differ threefold. */
static void an_effect_goes_to_its_cause(void **state) {
    (void)state;
    enum { COUNT = 100 };
    static const char *const values[] = {"0", "1"};
    Setting settings[COUNT][2];
    Trial trials[COUNT];
    Scored scored[COUNT];
    for (int i = 0; i < COUNT; i++) {
        settings[i][0] = (Setting){"follower", values[(i + (i < 10)) % 2]};
        settings[i][1] = (Setting){"cause", values[i % 2]};
        trials[i] = (Trial){.params = settings[i], .param_count = 2};
        scored[i] = (Scored){&trials[i], i % 2 ? 4 : 1};
    }
    Effect effects[2];
    assert_ok(effects_fit(scored, COUNT, &(NameList){{"follower", "cause"}, 2}, effects));
    assert_true(effects[1].share > 0.99);
    assert_float_equal(effects[1].terms[1] - effects[1].terms[0], 1.386, 0.06); /* log(4) */
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(csv_says_how_each_time_came_about),
        cmocka_unit_test(t4_has_what_its_schema_requires),
        cmocka_unit_test(an_export_replays),
        cmocka_unit_test(an_export_of_several_ops_replays_each_bucket),
        cmocka_unit_test(bad_requests_name_their_cause_and_lose_nothing),
        cmocka_unit_test(the_page_holds_winners_spread_and_rejections),
        cmocka_unit_test(the_marked_values_are_those_of_one_trial),
        cmocka_unit_test(a_browser_draws_it_and_keeps_names_as_text),
        cmocka_unit_test(a_browser_draws_every_part_of_a_real_run),
        cmocka_unit_test(a_cache_needs_no_log),
        cmocka_unit_test(any_parameters_name_and_either_objective_read_back),
        cmocka_unit_test(a_vast_cache_gives_a_small_page_that_says_so),
        cmocka_unit_test(an_effect_goes_to_its_cause),
    };
    return cmocka_run_group_tests(tests, write_cache, NULL);
}
