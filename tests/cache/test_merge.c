/* segtune merge: conflicts, order, blobs, shards and trial logs. */
#include "tests/support/cache_samples.h"
#include "tuner/store/merge.h"

#include <string.h>

static void assert_outranks(const Record *winner, const Record *loser) {
    assert_true(record_outranks(winner, loser));
    assert_false(record_outranks(loser, winner));
}

/* From the weakest claim to the strongest. */
static void claims_count_in_order(void **state) {
    (void)state;
    Record a = sample_record("op", 0), b = a;
    assert_false(record_outranks(&a, &b));
    b.time_us = 0;
    assert_outranks(&a, &b);
    b.time_us = a.time_us / 2;
    assert_outranks(&b, &a);
    b.timer = "events";
    assert_outranks(&a, &b);
    b.date = "2026-01-31T17:00:00+05:30";
    assert_outranks(&a, &b);
    b.date = "2026-01-31 07:00:01.5-0500";
    assert_outranks(&b, &a);
    b.timer = "replay";
    assert_outranks(&a, &b);
    b.space_version++;
    assert_outranks(&b, &a);
}

static void times_decide_only_between_like_measurements(void **state) {
    (void)state;
    Record base = sample_record("op", 0), others[] = {base, base, base, base, base, base};
    others[0].timer = "events";
    others[1].l2 = "warm";
    others[2].objective = "energy";
    others[3].fingerprint = 1;
    others[4].tuned_at = "n=1";
    others[5].date = "yesterday";
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        others[i].time_us = base.time_us / 2;
        bool when_faster = record_outranks(&others[i], &base);
        others[i].time_us = base.time_us * 2;
        assert_int_equal(record_outranks(&others[i], &base), when_faster);
    }
    assert_outranks(&base, &others[5]);
}

static void store_random_rivals(const char *name, uint64_t *seed) {
    static const char *const timers[] = {"cupti", "events", "replay"};
    static const char *const dates[] = {"2026-01-01T00:00:00Z", "2026-01-02T00:00:00Z"};
    Record records[120];
    for (size_t i = 0; i < COUNT_OF(records); i++) {
        Record *record = &records[i];
        *record = sample_record("op", (int)random_below(seed, 100));
        record->gpu = i ? record->gpu : name;
        record->timer = timers[random_below(seed, 4) % 3];
        record->date = dates[random_below(seed, 4) == 0];
        record->space_version = 1 + (random_below(seed, 8) == 0);
        record->fingerprint = random_below(seed, 2);
        record->time_us = (double)random_below(seed, 3);
        record->param_count = random_below(seed, 3);
    }
    Blob blobs[] = {{"binary/shared", seed, sizeof *seed}, {name, "", 0}};
    assert_ok(cache_update(store_records(name, records, COUNT_OF(records)),
                           &(CacheChange){.blobs = blobs, .blob_count = 2}));
}

static void neither_order_nor_grouping_matters(void **state) {
    (void)state;
    static const char *const ways[] = {
        "segtune merge d c b a --cache out",
        "cp c out && segtune merge b d a b --cache out",
        "segtune merge a c --cache x; segtune merge d b --cache y; segtune merge y x --cache out",
        "for f in b a d c; do segtune merge $f --cache out; done; segtune merge out --cache out",
        "for f in a b c d; do segtune merge $f --cache out & done; wait",
    };
    for (uint64_t round = 0, seed = 4; round < 4; round++) {
        expect_status(0, "rm -f a b c d all");
        for (const char *name = "abcd"; *name; name++)
            store_random_rivals(format_text("%c", *name), &seed);
        expect_status(0, "segtune merge a b c d --cache all");
        for (size_t i = 0; i < COUNT_OF(ways); i++)
            expect_status(0, format_text("rm -f x y out; %s && cmp out all", ways[i]));
        assert_string_equal(
            expect_status(0, "segtune export all | grep -c '\"gpu\":\"[a-d]\"'").out, "4\n");
        assert_contains(expect_status(0, "segtune verify all --json").out, "\"blobs\": 5");
    }
}

static void the_targets_own_record_competes(void **state) {
    (void)state;
    Record later = sample_record("op", 0), earlier = later;
    earlier.date = "2020-01-01T00:00:00Z";
    store_records("earlier", &earlier, 1);
    const char *target = store_records("later", &later, 1);
    expect_status(0, "segtune merge earlier --cache later");
    assert_contains(cache_lines(target), later.date);
}

static void store_shard(int index, const char *mark) {
    const char *path = temp_path(format_text("shard%d", index));
    assert_ok(store_samples(path, "op", index, 1));
    if (mark)
        assert_ok(
            cache_update(path, &(CacheChange){.blobs = &(Blob){mark, "", 0}, .blob_count = 1}));
}

static void missing_shards_are_named_after_merging_the_rest(void **state) {
    (void)state;
    store_shard(0, "shard/run/0/4");
    store_shard(1, NULL); /* killed before it finished */
    store_shard(3, "shard/run/3/4");
    Ran ran = expect_status(1, "segtune merge shard0 shard1 shard2 shard3 --cache joined");
    assert_contains(ran.err, "cannot read shard2");
    assert_contains(ran.err, "shard 1/4 of run run is missing");
    assert_contains(ran.err, "shard 2/4 of run run is missing");
    assert_null(strstr(ran.err, "shard 3/4"));
    assert_int_equal(count_records(temp_path("joined")), 3);

    assert_ok(store_samples(temp_path("unrelated"), "other", 0, 1));
    expect_status(0, "segtune merge unrelated --cache joined");
    store_shard(1, "shard/run/1/4");
    assert_contains(expect_status(1, "segtune merge shard1 --cache joined --json").out,
                    "\"shard\": 2");
    store_shard(2, "shard/run/2/4");
    expect_status(0, "segtune merge shard2 --cache joined");
}

static void an_unreadable_source_fails_the_merge_but_not_the_others(void **state) {
    (void)state;
    temp_file("junk", "not a cache");
    assert_ok(store_samples(temp_path("fine"), "op", 0, 2));
    expect_status(1, "segtune merge junk absent --cache partial");
    expect_status(1, "test -e partial");
    assert_contains(expect_status(1, "segtune merge junk fine --cache partial").err,
                    "junk is damaged");
    assert_int_equal(count_records(temp_path("partial")), 2);
}

static void trial_logs_are_joined_without_duplicates(void **state) {
    (void)state;
    store_records("p", NULL, 0);
    store_records("q", NULL, 0);
    temp_file("p.trials", "{\"n\":3}\n\n{\"n\":1}\n{\"n\":2}\n{\"cut");
    temp_file("q.trials", "{\"n\":2}\r\n{\"n\":4}");
    temp_file("r.trials", "{\"n\":1}\n{\"own");
    expect_status(0, "segtune merge p q --cache r && segtune merge q p r --cache r");
    assert_string_equal(expect_status(0, "cat r.trials").out,
                        "{\"n\":1}\n{\"own\n{\"n\":3}\n{\"n\":2}\n{\"n\":4}\n");
    assert_string_equal(expect_status(0, "segtune merge p --cache s >&2; stat -c %a s.trials").out,
                        "600\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(claims_count_in_order),
        cmocka_unit_test(times_decide_only_between_like_measurements),
        cmocka_unit_test(neither_order_nor_grouping_matters),
        cmocka_unit_test(the_targets_own_record_competes),
        cmocka_unit_test(missing_shards_are_named_after_merging_the_rest),
        cmocka_unit_test(an_unreadable_source_fails_the_merge_but_not_the_others),
        cmocka_unit_test(trial_logs_are_joined_without_duplicates),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
