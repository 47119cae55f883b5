/* Storing and reading records and blobs. */
#include "base/file.h"
#include "cache/image.h"
#include "tests/support/cache_samples.h"

#include <string.h>
#include <unistd.h>

static size_t count_op(const char *path, const char *op) {
    Cache *cache;
    Arena arena = {0};
    Record *records;
    size_t count;
    assert_ok(cache_open(path, &cache));
    assert_ok(cache_records(cache, op, &arena, &records, &count));
    cache_close(cache);
    for (size_t i = 0; i < count; i++)
        assert_string_equal(records[i].op, op);
    arena_free(&arena);
    return count;
}

static void finds_each_ops_own_records(void **state) {
    (void)state;
    const char *path = temp_path("ops.lmdb");
    assert_ok(store_samples(path, "cat", 0, 30));
    assert_ok(store_samples(path, "cat_rows", 0, 20));
    assert_ok(store_samples(path, "ca", 0, 10));
    assert_ok(store_samples(path, "cat", 25, 10));
    assert_int_equal(count_op(path, "cat"), 35);
    assert_int_equal(count_op(path, "cat_rows"), 20);
    assert_int_equal(count_op(path, "ca"), 10);
    assert_int_equal(count_op(path, "c") + count_op(path, "dog") + count_op(path, ""), 0);
    assert_int_equal(count_records(path), 65);
}

static void every_part_of_the_key_tells_records_apart(void **state) {
    (void)state;
    const char *path = temp_path("keys.lmdb");
    Record records[7];
    for (size_t i = 0; i < COUNT_OF(records); i++)
        records[i] = sample_record("op", 1);
    records[1].op = "other";
    records[2].gpu = "NVIDIA H200";
    records[3].cc = 89;
    records[4].sms = 16;
    records[5].bucket = NULL;
    records[6].exact = false;
    store_records("keys.lmdb", records, COUNT_OF(records));
    assert_int_equal(count_records(path), COUNT_OF(records));
}

static void the_later_of_two_records_with_one_key_stays(void **state) {
    (void)state;
    const char *path = temp_path("later.lmdb");
    Record records[] = {sample_record("op", 1), sample_record("op", 1), sample_record("op", 1)};
    records[0].time_us = 1, records[1].time_us = 3, records[2].time_us = 2;
    store_records("later.lmdb", records, 1);
    store_records("later.lmdb", records + 1, 2);
    assert_string_equal(cache_lines(path), format_text("%s\n", record_line(&records[2])));
}

static void keys_may_exceed_lmdbs_limit(void **state) {
    (void)state;
    const char *path = temp_path("long.lmdb");
    Record records[2 * 200];
    for (int i = 0; i < (int)COUNT_OF(records); i++) {
        records[i] = sample_record("op", 0);
        records[i].bucket = format_text("n=%0*d", 400 + i / 2 * (i < 300 ? 1 : 20), i % 2);
    }
    store_records("long.lmdb", records, COUNT_OF(records));
    store_records("long.lmdb", records, COUNT_OF(records));
    assert_int_equal(count_op(path, "op"), COUNT_OF(records));
    assert_contains(cache_lines(path), records[399].bucket);
}

static void blobs_come_back_sorted_aligned_and_whole(void **state) {
    (void)state;
    const char *path = temp_path("blobs.lmdb");
    static char large[300001] = {1, 0, 2};
    Blob given[12] = {{"binary/1", large, sizeof large}, {"shard/a/0/1", NULL, 0}};
    for (int i = 2; i < 12; i++)
        given[i] = (Blob){format_text("file/%0700d", i), "a\0b", 3};
    assert_ok(cache_update(path, &(CacheChange){.blobs = given, .blob_count = 12}));
    assert_ok(store_samples(path, "op", 0, 1));

    Cache *cache;
    const Blob *blobs;
    assert_ok(cache_open(path, &cache));
    assert_int_equal(cache_blobs(cache, "", &blobs), 12);
    for (size_t i = 0; i < 12; i++) {
        const Blob *expected = &given[i == 0 ? 0 : i == 11 ? 1 : i + 1];
        assert_string_equal(blobs[i].name, expected->name);
        assert_int_equal(blobs[i].length, expected->length);
        assert_memory_equal(blobs[i].data, expected->data, expected->length);
        assert_int_equal((uintptr_t)blobs[i].data % 8, 0);
        assert_int_equal(((const char *)blobs[i].data)[blobs[i].length], 0);
    }
    assert_int_equal(cache_blobs(cache, "file/", &blobs), 10);
    assert_string_equal(blobs->name, given[2].name);
    assert_int_equal(cache_blobs(cache, "space/", &blobs), 0);
    cache_close(cache);
}

static bool is_not_of_op(const Record *record, void *op) { return strcmp(record->op, op) != 0; }
static bool is_not_named(const Blob *blob, void *name) { return strcmp(blob->name, name) != 0; }

static void filters_judge_only_what_is_present(void **state) {
    (void)state;
    const char *path = temp_path("filter.lmdb");
    Blob blobs[] = {{"a", "1", 1}, {"b", "2", 1}};
    assert_ok(store_samples(path, "a", 0, 5));
    assert_ok(store_samples(path, "b", 0, 5));
    assert_ok(cache_update(path, &(CacheChange){.blobs = blobs, .blob_count = 2}));
    Record added = sample_record("a", 2);
    assert_ok(cache_update(path, &(CacheChange){.records = &added,
                                                .record_count = 1,
                                                .keep_record = is_not_of_op,
                                                .keep_blob = is_not_named,
                                                .user = "a"}));
    assert_int_equal(count_op(path, "a"), 1);
    assert_int_equal(count_op(path, "b"), 5);
    Cache *cache;
    const Blob *left;
    assert_ok(cache_open(path, &cache));
    assert_int_equal(cache_blobs(cache, "", &left), 1);
    assert_string_equal(left->name, "b");
    cache_close(cache);
}

static void opens_from_unaligned_memory_and_keeps_none_of_it(void **state) {
    (void)state;
    const char *path = temp_path("memory.lmdb");
    assert_ok(store_samples(path, "op", 0, 9));
    Buffer bytes = {0};
    buffer_append(&bytes, "x", 1);
    assert_ok(file_read(path, SIZE_MAX, &bytes));
    Cache *cache;
    assert_ok(cache_open_memory(bytes.data + 1, bytes.length - 1, &cache));
    memset(bytes.data, 0, bytes.length);
    buffer_free(&bytes);
    size_t count;
    assert_ok(cache_verify(cache, &count));
    assert_int_equal(count, 9);
    cache_close(cache);
    assert_int_equal(cache_open_memory(NULL, 0, &cache), SEGOPS_ERR_CACHE);
}

static void an_empty_change_makes_an_empty_cache(void **state) {
    (void)state;
    const char *path = temp_path("empty.lmdb");
    Cache *cache;
    assert_int_equal(cache_open(path, &cache), SEGOPS_ERR_NOT_FOUND);
    assert_ok(cache_update(path, &(CacheChange){0}));
    assert_int_equal(count_records(path), 0);
}

static const char *forge(const char *name, const Entry *entries, size_t count) {
    Buffer image = {0};
    assert_ok(image_build(entries, count, &image));
    assert_ok(file_replace(temp_path(name), image.data, image.length));
    buffer_free(&image);
    return temp_path(name);
}

/* A record that cannot be decoded shows who decodes it. */
static void only_the_op_asked_for_is_decoded(void **state) {
    (void)state;
    const char *path = forge("lazy.lmdb", &(Entry){{"record/bad\0x", 12}, {"{", 1}}, 1);
    assert_ok(store_samples(path, "good", 0, 3));
    assert_int_equal(count_op(path, "good"), 3);
    Cache *cache;
    size_t count;
    assert_ok(cache_open(path, &cache));
    assert_int_equal(cache_verify(cache, &count), SEGOPS_ERR_CACHE);
    assert_contains(segops_last_error(), "lazy.lmdb has an unreadable record of bad");
    cache_close(cache);
}

static void verify_finds_a_misfiled_record(void **state) {
    (void)state;
    Record record = sample_record("op", 1);
    const char *line = record_line(&record);
    Cache *cache;
    size_t count;
    Entry entry = {{"record/other\0x", 14}, {line, strlen(line)}};
    assert_ok(cache_open(forge("misfiled.lmdb", &entry, 1), &cache));
    assert_int_equal(cache_verify(cache, &count), SEGOPS_ERR_CACHE);
    assert_contains(segops_last_error(), "filed under another key");
    cache_close(cache);
}

/* Sizes near half a page and just over one waste the most room. */
static void the_map_has_room_for_values_of_any_size(void **state) {
    (void)state;
    static const char zeros[4200];
    Blob blobs[300];
    for (size_t size = 1200; size <= sizeof zeros; size += 100) {
        for (size_t i = 0; i < COUNT_OF(blobs); i++)
            blobs[i] = (Blob){format_text("%zu", i), zeros, size};
        assert_ok(cache_update(temp_path("sizes.lmdb"),
                               &(CacheChange){.blobs = blobs, .blob_count = COUNT_OF(blobs)}));
    }
}

static void lmdbs_own_tools_read_the_file(void **state) {
    (void)state;
    require_tool("mdb_dump");
    const char *path = temp_path("dump.lmdb");
    assert_ok(store_samples(path, "op", 0, 50));
    assert_string_equal(run_shell("mdb_dump -n -p '%s' | grep -c block_size", path).out, "50\n");
    assert_int_equal(count_records(path), 50);
}

/* Large values stay where LMDB has them, unless one ends with its page. */
static void blobs_near_a_page_boundary_read_back_whole(void **state) {
    (void)state;
    enum { FIRST = 2 * 4096 - 48, COUNT = 64 };
    static char bytes[FIRST + COUNT];
    memset(bytes, 'x', sizeof bytes);
    Blob given[COUNT];
    for (int i = 0; i < COUNT; i++)
        given[i] = (Blob){format_text("binary/%02d", i), bytes, FIRST + (size_t)i};
    const char *path = temp_path("pages");
    assert_ok(cache_update(path, &(CacheChange){.blobs = given, .blob_count = COUNT}));
    Cache *cache;
    const Blob *blobs;
    assert_ok(cache_open(path, &cache));
    assert_int_equal(truncate(path, 0), 0);
    assert_int_equal(cache_blobs(cache, "", &blobs), COUNT);
    for (int i = 0; i < COUNT; i++) {
        assert_string_equal(blobs[i].name, given[i].name);
        assert_int_equal(blobs[i].length, given[i].length);
        assert_int_equal(strspn(blobs[i].data, "x"), given[i].length);
        assert_int_equal((uintptr_t)blobs[i].data % 8, 0);
    }
    cache_close(cache);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_each_ops_own_records),
        cmocka_unit_test(every_part_of_the_key_tells_records_apart),
        cmocka_unit_test(the_later_of_two_records_with_one_key_stays),
        cmocka_unit_test(keys_may_exceed_lmdbs_limit),
        cmocka_unit_test(blobs_come_back_sorted_aligned_and_whole),
        cmocka_unit_test(filters_judge_only_what_is_present),
        cmocka_unit_test(opens_from_unaligned_memory_and_keeps_none_of_it),
        cmocka_unit_test(an_empty_change_makes_an_empty_cache),
        cmocka_unit_test(only_the_op_asked_for_is_decoded),
        cmocka_unit_test(verify_finds_a_misfiled_record),
        cmocka_unit_test(the_map_has_room_for_values_of_any_size),
        cmocka_unit_test(lmdbs_own_tools_read_the_file),
        cmocka_unit_test(blobs_near_a_page_boundary_read_back_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
