/* segtune export, import and verify. */
#include "tests/support/cache_samples.h"

static const char *random_name(uint64_t *seed) {
    static const char *const pieces[] = {"a",  "Z", "9",        " ",  "\"",           "\\",
                                         "\n", "#", "\xc3\xa9", "\t", "\xef\xbb\xbf", "=,"};
    const char *name = "";
    for (size_t length = 1 + random_below(seed, 6); length; length--)
        name = format_text("%s%s", name, pieces[random_below(seed, COUNT_OF(pieces))]);
    return name;
}

static void export_then_import_changes_nothing(void **state) {
    (void)state;
    enum { COUNT = 500 };
    static Record records[COUNT];
    static Setting params[COUNT];
    uint64_t seed = 3;
    for (int i = 0; i < COUNT; i++) {
        Record *record = &records[i];
        *record = sample_record(random_name(&seed), i);
        params[i] = (Setting){random_name(&seed), random_name(&seed)};
        record->params = &params[i];
        record->param_count = random_below(&seed, 2);
        record->gpu = random_name(&seed);
        record->objective = i % 2 ? NULL : "energy";
        record->time_us = (double)random_below(&seed, SIZE_MAX) / (double)(1ULL << i % 64);
        record->fingerprint = seed;
        record->bytes = (int64_t)random_below(&seed, INT64_MAX);
    }
    const char *first = store_records("first", records, COUNT);
    expect_status(0,
                  "segtune export first > text && LC_ALL=C sort -c text && "
                  "segtune import - --cache second < text && segtune export second | cmp - text");
    assert_int_equal(count_records(temp_path("second")), COUNT);
    assert_string_equal(cache_lines(first), cache_lines(temp_path("second")));
    expect_status(0, "cmp first second");
}

static void text_as_people_save_it_gives_the_same_cache(void **state) {
    (void)state;
    static const char *const rewrites[] = {
        "sed 's/$/\\r/'",
        "tr '\\n' '\\r'",
        "sed '1s/^/\\xef\\xbb\\xbf/'",
        "sed 's/$/\\r/' | iconv -f UTF-8 -t UTF-16",
        "sed '1s/^/\\xef\\xbb\\xbf/' | iconv -f UTF-8 -t UTF-16BE",
        "sed 's/^/  /; s/$/ \\t/; G'",
        "sed '1i # tuned on Tuesday'",
        "sed -E 's/\":([0-9][0-9.e-]*)/\":\"\\1\"/g'",
        "sed -E 's/\"(256|8)\"/\\1/g; s/\":/\": /g'",
        "sed p | tac | head -c -1",
    };
    assert_ok(store_samples(temp_path("clean"), "op", 0, 3));
    for (size_t i = 0; i < COUNT_OF(rewrites); i++) {
        const char *command =
            format_text("segtune export clean | %s > 'd\xc3\xa9j\xc3\xa0 vu' && LC_ALL=de_DE.UTF-8 "
                        "segtune import d*vu --cache 'n\xc2\xb0 %zu' && cmp clean n*\\ %zu",
                        rewrites[i], i, i);
        expect_status(0, command);
    }
}

static void a_bad_line_is_named_and_nothing_is_stored(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"3s/\"cc\"/\"cx\"/", "bad:3: unknown field 'cx'"},
        {"2s/.\\{9\\}$//", "bad:2: column"},
        {"2s/H100/\\xe9/", "bad:2: this is not UTF-8"},
        {"2s/H100/\\x00/", "bad:2: a NUL byte; save the file as UTF-8"},
        {"3s/n=2/n=0/", "bad:3: another record for this op, GPU and bucket is at bad:1"},
        {"1s/\"format\":1/\"format\":7/", "bad:1: the record has the newer format 7"},
    };
    assert_ok(store_samples(temp_path("source"), "op", 0, 3));
    assert_ok(store_samples(temp_path("target"), "other", 0, 1));
    expect_status(0, "segtune export source > good");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect_status(0, format_text("sed '%s' good > bad", cases[i][0]));
        assert_contains(expect_status(2, "segtune import bad good --cache target").err,
                        cases[i][1]);
    }
    assert_contains(expect_status(2, "segtune import good absent --cache target").err, "absent");
    assert_contains(expect_status(2, "segtune import source --cache target").err, "segtune merge");
    assert_int_equal(count_records(temp_path("target")), 1);
    expect_status(0, "segtune import good --cache target");
    assert_int_equal(count_records(temp_path("target")), 4);
}

static void export_says_when_it_leaves_out_baked_files(void **state) {
    (void)state;
    Blob blobs[] = {{"shard/r/0/1", "", 0}, {"binary/1", "x", 1}};
    assert_ok(cache_update(temp_path("baked"), &(CacheChange){.blobs = blobs, .blob_count = 1}));
    assert_string_equal(expect_status(0, "segtune export baked").err, "");
    assert_ok(cache_update(temp_path("baked"), &(CacheChange){.blobs = blobs, .blob_count = 2}));
    assert_contains(expect_status(0, "segtune export baked").err, "leaves out 1 baked file");
}

static void every_command_refuses_a_damaged_cache_and_leaves_it(void **state) {
    (void)state;
    assert_ok(store_samples(temp_path("sound"), "op", 0, 3));
    expect_status(
        0, "segtune export sound > sound.txt && sed s/smem/smen/ sound > hurt && cp hurt was");
    assert_contains(expect_status(0, "segtune verify sound").out, "ok, 3 records");
    assert_contains(expect_status(1, "segtune verify sound hurt --json").out, "\"ok\": false");
    expect_status(2, "segtune verify absent");
    static const char *const commands[] = {"verify hurt absent", "export hurt",
                                           "show --cache hurt",  "merge sound --cache hurt",
                                           "prune --cache hurt", "import sound.txt --cache hurt"};
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        assert_contains(expect_status(1, format_text("segtune %s", commands[i])).err,
                        "hurt is damaged: its checksum does not match");
    expect_status(0, "cmp hurt was");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(export_then_import_changes_nothing),
        cmocka_unit_test(text_as_people_save_it_gives_the_same_cache),
        cmocka_unit_test(a_bad_line_is_named_and_nothing_is_stored),
        cmocka_unit_test(export_says_when_it_leaves_out_baked_files),
        cmocka_unit_test(every_command_refuses_a_damaged_cache_and_leaves_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
