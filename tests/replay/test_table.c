#include "base/file.h"
#include "tests/support/testing.h"
#include "tuner/replay/table.h"

#include <string.h>

/* tests/replay/data/small.csv, as describe() gives it. */
static const char SMALL[] =
    "block=256 items=1 mode=plain 2.5; block=256 items=2 mode=plain 1.125; "
    "block=256 items=2 mode=tiled inf; block=1024 items=1 mode=plain 1234.5; "
    "block=1024 items=2 mode=tiled 0.75; ";

/* All that was read, or the error. */
static const char *describe(const void *bytes, size_t length) {
    Arena arena = {0};
    Buffer text = {0};
    TimeTable table;
    int error = time_table_parse("t", bytes, length, NULL, &arena, &table);
    if (error) {
        assert_int_equal(error, SEGOPS_ERR_ARGUMENT);
        buffer_printf(&text, "%s", segops_last_error());
    }
    for (size_t i = 0; !error && i < table.row_count; i++) {
        for (int param = 0; param < table.param_count; param++) {
            const double *numbers = table.dimensions[param].numbers;
            int at = table.rows[i].at[param];
            buffer_printf(&text, "%s=%s ", table.names[param],
                          numbers ? format_text("%g", numbers[at]) : table.values[param][at]);
        }
        buffer_printf(&text, "%g; ", table.rows[i].cost);
    }
    const char *description = format_text("%s", buffer_text(&text));
    buffer_free(&text);
    arena_free(&arena);
    return description;
}

static const char *describe_text(const char *text) { return describe(text, strlen(text)); }

static void csv_t4_and_utf16_agree(void **state) {
    (void)state;
    const char *const paths[] = {"tests/replay/data/small.csv", "tests/replay/data/small.json"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        Buffer narrow = {0}, wide = {0};
        assert_ok(file_read(paths[i], MAX_TABLE_BYTES, &narrow));
        assert_string_equal(describe(narrow.data, narrow.length), SMALL);
        buffer_append(&wide, "\xff\xfe", 2);
        for (size_t at = 0; at < narrow.length; at++)
            buffer_append(&wide, (char[]){narrow.data[at], 0}, 2);
        assert_string_equal(describe(wide.data, wide.length), SMALL);
        buffer_free(&narrow);
        buffer_free(&wide);
    }
}

static void tables_as_people_save_them_read_alike(void **state) {
    (void)state;
    static const char *const forms[] = {
        /* A byte order mark, CRLF, spaces, blank lines, quotes and no last line end */
        "\xef\xbb\xbf\"block\" , items,mode,time_ms \r\n\r\n\"256\",1, plain ,\"2.5\"  \r\n"
        "256,2,plain,1.125\r\n,,,\r\n256,2,tiled\r\n1024,1,plain,\"1,234.5\",,\r\n1024,2,tiled,.75",
        /* Semicolons, decimal commas and thousands points, under a title */
        "sep=;\nRun of 3 May, second try\nblock;items;mode;time_ms\n256;1;plain;2,5\n"
        "256;2;plain;1,125\n256;2;tiled;#N/A\n1.024;1;plain;1.234,5\n1 024;2;tiled;7,5E-1\n",
        /* Commas for both */
        "block,items,mode,time_ms\n256,1,plain,\"2,5\"\n256,2,plain,\"1,125\"\n256,2,tiled,NaN\n"
        "1024,1,plain,\"1234,5\"\n1024,2,tiled,\"0,75\"\n",
        /* Tabs, other orders, another unit, a comment, a repeated row and a repeated header */
        "mode\tTime (us)\titems\tblock\ntiled\t750\t2\t1024.0\n# rerun\ntiled\t\t2\t256\n"
        "mode\tTime (us)\titems\tblock\nplain\t1234500\t1\t=\"1024\"\nplain\t1125\t2\t'256\n"
        "plain\t2500\t1\t256\ntiled\t750\t2\t1024\n",
        /* An index, and results that would give the time away */
        ",block,items,mode,time,GB/s,remark\n0,256,1,plain,2.5,40,\"a, \"\"b\"\"\nc\"\n"
        "1,256,2,plain,1.125,89,\n2,256,2,tiled,RuntimeFailedConfig,,\n3,1024,1,plain,1234.5,0,\n"
        "4,1024,2,tiled,0.75,133,\n",
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        assert_string_equal(describe_text(forms[i]), SMALL);
}

#define LINE(block, items, mode, rest)                                                             \
    "\"" #block #items #mode "\": {\"block\": " #block ", \"items\": " #items                      \
    ", \"mode\": \"" #mode "\", " rest "}"
#define CACHE(failure)                                                                             \
    "{\"tune_params_keys\": [\"block\", \"items\", \"mode\"], \"note\": \"NaN \\\" NaN\", "        \
    "\"cache\": {\n" LINE(256, 1, plain, "\"time\": 2.5, \"GB/s\": -Infinity") "," LINE(           \
        256, 2, plain,                                                                             \
        "\"time\": 1.125") "," LINE(256, 2, tiled,                                                 \
                                    failure) "," LINE(1024, 1, plain,                              \
                                                      "\"time\": 1234.5") "," LINE(1024, 2, tiled, \
                                                                                   "\"time\": "    \
                                                                                   "0.75")

static void other_tuners_files_read_alike(void **state) {
    (void)state;
    static const char *const caches[] = {
        CACHE("\"time\": \"InvalidConfig\"") "}\n}", CACHE("\"time\": 1e20") "}}",
        CACHE("\"__error__\": \"RuntimeFailedConfig\"") "}}",
        CACHE("\"time\": NaN") ",\n" /* of a run that was interrupted */};
    for (size_t i = 0; i < COUNT_OF(caches); i++)
        assert_string_equal(describe_text(caches[i]), SMALL);
    assert_string_equal(
        describe_text(
            "{\"Metadata\": {\"TimeUnit\": \"Microseconds\"}, \"Results\": ["
            "{\"Configuration\": [{\"Name\": \"a\", \"Value\": 1}], \"Status\": \"Ok\", "
            "\"TotalDuration\": 500}, {\"Configuration\": [{\"Name\": \"a\", \"Value\": "
            "2}], \"Status\": \"ValidationFailed\", \"TotalDuration\": 1}, {\"Configuration\": "
            "[{\"Name\": \"a\", \"Value\": 1}], \"Status\": \"Ok\", \"TotalDuration\": 400}]}"),
        "a=1 0.4; a=2 inf; ");
}

static void gzip_is_unpacked_and_checked(void **state) {
    (void)state;
    const char *path = temp_path("two.gz");
    run_shell("f=tests/replay/data/small.csv; { head -n 3 $f | gzip; tail -n +4 $f | gzip; } >'%s'",
              path);
    Buffer packed = {0};
    assert_ok(file_read(path, MAX_TABLE_BYTES, &packed));
    assert_string_equal(describe(packed.data, packed.length), SMALL);
    assert_contains(describe(packed.data, packed.length - 1), "cut short");
    packed.data[packed.length - 6] ^= 1;
    assert_contains(describe(packed.data, packed.length), "damaged gzip: incorrect data check");
    buffer_free(&packed);
}

static void a_columns_place_and_name_do_not_decide(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"a,time_ms,b,c\n1,5,10,x\n2,6,20,x\n", "a=1 b=10 c=x 5; a=2 b=20 c=x 6; "},
        {"rate,a,time_ms\n0.2,1,5\n0.17,2,6\n0.14,3,7\n", "a=1 5; a=2 6; a=3 7; "},
        {"time_ms,alpha\n5,0.1\n6,0.2\n7,0.3\n", "alpha=0.1 5; alpha=0.2 6; alpha=0.3 7; "},
        {"time_ms,time_us,time_ms,trial.op\n1,2,5,k\n", "time_ms=1 time_us=2 5; "}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(describe_text(cases[i][0]), cases[i][1]);
}

#define RESULT(configuration, rest) "{\"configuration\":{" configuration "}," rest "}"
#define FAILED "\"invalidity\":\"compile\""

static void what_is_unclear_is_refused_with_its_place(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {" \n", "t is empty"},
        {"a,b\n1,2\n", "t:1: no header names a time_ms column"},
        {"a,time_ms\n", "t holds no configuration"},
        {"a,a,time_ms\n1,1,1\n", "t:1: two columns are named 'a'"},
        {"a,time_ms,time_us\n1,1,1\n", "t:1: 'time_us' is a second time column"},
        {"a,time_ms\n1,2\n\n2,0,5\n", "t:4: 3 fields, where the header has 2; a number with a"},
        {"a,b,time_ms\n1\n", "t:2: 1 field, where"},
        {"a,time_ms\n1,\"1,234\"\n", "t:2: '1,234' could be 1234 or 1.234"},
        {"a;time_ms\n1;0,5\n2;0.5\n3;1.234\n", "t:4: '1.234' could be"},
        {"a,time_ms\n1,fast\n", "t:2: the time 'fast' is not a positive number"},
        {"a,time_ms\n1,0\n", "t:2: the time '0'"},
        {"a,time_ms\n1,-2\n", "t:2: the time '-2'"},
        {"a,time_ms\n1,1e999\n", "t:2: the time '1e999'"},
        {"a,time_ms\n1,1.2.3\n", "t:2: the time '1.2.3'"},
        {"a,time_ms\n1,1\n2,1\n1.0,3\n", "t:4: this configuration has another time at t:2"},
        {"a,time_ms\n1,1\n\"2,1\n3,1\n", "t:3: a quote is never closed"},
        {"\x1f\x8b\x08", "t is damaged gzip: it is cut short"},
        {"{\n\"results\": [,]}", "t:2:13: this is not JSON"},
        {"{\"General\": {}}", "t is not T4"},
        {"{\"results\":[3]}", "t: result 1: there is no \"configuration\""},
        {"{\"results\":[" RESULT("\"a\":1", FAILED) "," RESULT("\"b\":1", FAILED) "]}",
         "t: result 2: the parameter 'a' is missing"},
        {"{\"results\":[" RESULT("", "\"invalidity\":\"correct\"") "]}", "needs a positive"},
        {"{\"results\":[" RESULT("", "\"invalidity\":\"odd\"") "]}", "\"invalidity\" is 'odd'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(describe_text(cases[i][0]), cases[i][1]);
}

static void limits_are_named(void **state) {
    (void)state;
    Buffer wide = {0}, tall = {0};
    for (int i = 0; i <= MAX_PARAMS; i++)
        buffer_printf(&wide, "p%d,", i);
    buffer_printf(&wide, "time_ms\n");
    assert_contains(describe_text(wide.data), "t:1: more than 64 parameters");
    buffer_printf(&tall, "id,time_ms\n");
    for (int i = 0; i <= MAX_PARAM_VALUES; i++)
        buffer_printf(&tall, "%d,1\n", i);
    assert_contains(describe_text(tall.data), "t:4098: 'id' has more than 4096 values");
    buffer_free(&wide);
    buffer_free(&tall);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(csv_t4_and_utf16_agree),
        cmocka_unit_test(tables_as_people_save_them_read_alike),
        cmocka_unit_test(what_is_unclear_is_refused_with_its_place),
        cmocka_unit_test(limits_are_named),
        cmocka_unit_test(other_tuners_files_read_alike),
        cmocka_unit_test(gzip_is_unpacked_and_checked),
        cmocka_unit_test(a_columns_place_and_name_do_not_decide),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
