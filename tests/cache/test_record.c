/* Record lines, and the samples of each stored format. */
#include "tests/support/cache_samples.h"
#include "tests/support/project.h"

#include <math.h>
#include <string.h>

#define KEY "\"format\":1,\"op\":\"a\",\"gpu\":\"g\",\"cc\":90,\"sms\":8,\"bucket\":\"\""
#define LEAST KEY ",\"params\":{},\"fingerprint\":\"f\",\"space_version\":1"

static Arena arena;

static Record decode(const char *line) {
    Record record;
    assert_ok(record_decode(line, strlen(line), &arena, &record));
    return record;
}

static void every_field_comes_back(void **state) {
    (void)state;
    Record record = sample_record("op", 3);
    record.gpu = "\"<\xc3\xa9\xf0\x9f\x9a\x80\xef\xbb\xbf>\\\n";
    const char *line = record_line(&record);
    assert_null(strchr(line, '\n'));
    Record back = decode(line);
    assert_int_equal(record_compare(&record, &back), 0);
    back.noise *= 2;
    assert_int_not_equal(record_compare(&record, &back), 0);
}

static void numbers_are_short(void **state) {
    (void)state;
    const char *line =
        record_line(&(Record){.op = "a", .gpu = "g", .time_us = 100.0 / 3, .noise = 0.1});
    assert_contains(line, "\"time_us\":33.3333,");
    assert_contains(line, "\"noise\":0.1,");
}

static void measurements_may_be_missing(void **state) {
    (void)state;
    Record record = decode("{" LEAST ",\"date\":null,\"trials\":12.0}");
    assert_int_equal(record.trials, 12);
    assert_int_equal(record.fingerprint, 15);
    assert_true(record.time_us == 0 && !record.exact && record.param_count == 0);
    assert_string_equal(record.objective, "time");
    assert_string_equal(record.date, "");
}

static void order_spacing_and_quotes_are_free(void **state) {
    (void)state;
    Record record =
        decode("\t{ \"time_us\" : \"2.5\", \"space_version\": \"3\", \"exact\": \"true\", " KEY
               ", \"fingerprint\": \"AB\", \"params\": {\"x\": 0.50, \"y\": true} } \r");
    assert_true(record.time_us == 2.5 && record.space_version == 3 && record.exact);
    assert_int_equal(record.fingerprint, 0xab);
    assert_string_equal(record.params[0].value, "0.5");
    assert_string_equal(record.params[1].value, "true");
}

static void bad_lines_name_their_cause(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"", "column 0: '[' or '{' expected near end of file"},
        {"[]", "expected a JSON object"},
        {"{" LEAST, "near end of file; a record is one line"},
        {"{" LEAST "},", "end of file expected near ','"},
        {"{" KEY "}", "'params' is missing"},
        {"{'op':1}", "column 2: string or '}' expected"},
        {"{\"op\":null}", "'op' must be UTF-8 text, not null"},
        {"{\"op\":\"\xff\"}", "unable to decode byte 0xff"},
        {"{\"op\":\"\\u0000\"}", "\\u0000 is not allowed"},
        {"{\"format\":4,\"novel\":1}", "newer format 4"},
        {"{" LEAST ",\"time_ms\":1}", "unknown field 'time_ms'; did you mean 'time_us'?"},
        {"{" LEAST ",\"cc\":80}", "duplicate object key near '\"cc\"'"},
        {"{\"params\":{\"x\":1,\"x\":2}}", "duplicate object key near '\"x\"'"},
        {"{\"params\":{\"x\":[1]}}", "the parameter 'x' must be a string or a number"},
        {"{\"cc\":8.6}", "'cc' must be a whole number"},
        {"{\"sms\":2147483648}", "'sms' must be a whole number"},
        {"{\"time_us\":\"2,5\"}", "'time_us' must be a finite number"},
        {"{\"time_us\":-1}", "not negative"},
        {"{\"fingerprint\":\"12345678901234567\"}", "16 hexadecimal digits"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Record record;
        assert_int_equal(record_decode(cases[i][0], strlen(cases[i][0]), &arena, &record),
                         SEGOPS_ERR_CACHE);
        assert_contains(segops_last_error(), cases[i][1]);
    }
}

static void what_could_not_be_read_back_is_not_written(void **state) {
    (void)state;
    static const Setting twice[] = {{"x", "1"}, {"x", "2"}};
    const Record records[] = {{.gpu = "g"},
                              {.op = "a"},
                              {.op = "a", .gpu = "\xff"},
                              {.op = "a", .gpu = "g", .noise = NAN},
                              {.op = "a", .gpu = "g", .trials = -1},
                              {.op = "a", .gpu = "g", .params = twice, .param_count = 2}};
    Buffer line = {0};
    for (size_t i = 0; i < COUNT_OF(records); i++)
        assert_int_equal(record_encode(&records[i], &line), SEGOPS_ERR_ARGUMENT);
    assert_int_equal(line.length, 0);
}

/* These files stand for what users have stored: never make them again. */
static void format_1_opens_whole(void **state) {
    (void)state;
    const char *stored = "tests/cache/data/format1.lmdb", *text = "tests/cache/data/format1.jsonl";
    const char *imported = temp_path("imported.lmdb");
    run_json("segtune import %s --cache '%s' --json", text, imported);
    assert_string_equal(cache_lines(stored), cache_lines(imported));

    Cache *cache;
    Record *records;
    const Blob *blobs;
    size_t count;
    assert_ok(cache_open(stored, &cache));
    assert_ok(cache_records(cache, NULL, &arena, &records, &count));
    assert_int_equal(count, 3);
    assert_string_equal(records[0].bucket, "n=65537..1048576");
    assert_string_equal(records[0].params[1].value, "4");
    assert_true(records[0].fingerprint == 0xfedcba9876543210U && records[0].time_us == 7.25);
    assert_true(records[0].bytes == 5000000000 && records[0].budget_ms == 30000 &&
                records[1].exact);
    assert_string_equal(records[2].gpu, "\xc3\x89toile \"8\"");
    assert_int_equal(cache_blobs(cache, "binary/00000000000000ff", &blobs), 1);
    assert_int_equal(blobs->length, 6);
    assert_memory_equal(blobs->data, "\177ELF\0\1", 6);
    cache_close(cache);
}

static void format_2_opens_whole(void **state) {
    (void)state;
    const char *stored = "tests/cache/data/format2.lmdb", *text = "tests/cache/data/format2.jsonl";
    assert_string_equal(cache_lines(stored), run_shell("cat %s", text).out);
    Record record = decode(run_shell("head -n 1 %s", text).out);
    assert_true(record.project == 0x0123456789abcdefU && record.reference_id == 0xa1);
    assert_true(record.wrong_default == 0xb2 && record.domain_id == 0xc3);
    assert_true(record.error == 2.5e-7 && record.untried == 2);
    assert_string_equal(record.verified, "[n=65537..1048576/4]");
    assert_string_equal(record.assumes, "0a1b2c3d 4e5f6071");
    assert_json_int(run_json("segtune verify %s --json", stored), "files.0.records", 2);
}

static void format_3_opens_whole(void **state) {
    (void)state;
    const char *text = run_shell("cat tests/cache/data/format3.jsonl").out;
    assert_string_equal(cache_lines("tests/cache/data/format3.lmdb"), text);
    assert_contains(decode(text).limits, ",l2_bytes=52428800,");
    Record record = decode(text);
    assert_true(record_is_for_graphs(&record) && record.gpu_us == 1.75 && record.host_us == 3.25);
    assert_string_equal(record.stopped, "settled");
    assert_true(record.flops == 2e6 && record.registers == 24 && record.occupancy == 0.75);
}

static void a_record_keeps_the_oldest_format_that_holds_it(void **state) {
    (void)state;
    Record record = decode("{" LEAST "}");
    assert_contains(record_line(&record), "{\"format\":1,");
    assert_null(strstr(record_line(&record), "project"));
    record.project = 5;
    assert_contains(record_line(&record), "{\"format\":2,");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_field_comes_back),
        cmocka_unit_test(numbers_are_short),
        cmocka_unit_test(measurements_may_be_missing),
        cmocka_unit_test(order_spacing_and_quotes_are_free),
        cmocka_unit_test(bad_lines_name_their_cause),
        cmocka_unit_test(what_could_not_be_read_back_is_not_written),
        cmocka_unit_test(format_1_opens_whole),
        cmocka_unit_test(format_2_opens_whole),
        cmocka_unit_test(format_3_opens_whole),
        cmocka_unit_test(a_record_keeps_the_oldest_format_that_holds_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
