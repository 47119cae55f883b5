#include "base/file.h"
#include "tests/support/testing.h"
#include "tuner/store/trial_log.h"

#include <math.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SAMPLE "tests/search/data/version1"

static Arena arena;

static Trial *read_trials(const char *cache, size_t expected) {
    Trial *trials;
    size_t count;
    assert_ok(trial_log_read(cache, &arena, &trials, &count));
    assert_int_equal(count, expected);
    return trials;
}

static const char *text_of(const char *cache) {
    Buffer text = {0};
    assert_ok(file_read(format_text("%s.trials", cache), SIZE_MAX, &text));
    const char *copy = format_text("%s", text.data);
    buffer_free(&text);
    return copy;
}

static void version_1_opens_whole(void **state) {
    (void)state;
    const Trial *good = read_trials(SAMPLE, 2), *bad = good + 1;
    assert_string_equal(good->op, "bincount");
    assert_string_equal(good->gpu, "Sample GPU");
    assert_string_equal(good->bucket, "dtype=i32,n=16385..131072");
    assert_true(good->cc == 90 && good->sms == 132 && good->setup == 0xfedcba9876543210);
    assert_true(good->is_default && good->is_baseline && !good->exact && !good->partial);
    assert_true(good->verdict == VERDICT_OK && good->compile_ms == 180.5 && !*good->reason);
    assert_true(good->param_count == 2 && good->timing_count == 2);
    assert_string_equal(good->params[1].name, "strategy");
    assert_string_equal(good->params[1].value, "smem");
    assert_string_equal(good->timings[0].data_set, "wide");
    assert_true(good->timings[0].us == 4.5 && good->timings[0].gpu_us == 3.25);
    assert_true(good->timings[0].samples == 12 && good->timings[1].joules == 0.002);
    assert_string_equal(good->date, "2026-01-31T12:00:00Z");
    assert_true(bad->verdict == VERDICT_OUT_OF_RESOURCES && bad->exact && bad->partial);
    assert_string_equal(bad->reason, "66 registers x 1024 threads > 65536");
}

static void what_is_read_is_written_the_same_and_privately(void **state) {
    (void)state;
    const char *cache = temp_path("new/folder/cache");
    read_trials(cache, 0);
    const Trial *trials = read_trials(SAMPLE, 2);
    assert_ok(trial_log_append(cache, &trials[0]));
    assert_ok(trial_log_append(cache, &trials[1]));
    assert_string_equal(text_of(cache), text_of(SAMPLE));
    struct stat status;
    assert_int_equal(stat(format_text("%s.trials", cache), &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
}

static void a_repeat_replaces_only_its_like(void **state) {
    (void)state;
    const char *cache = temp_path("repeats");
    Trial first = *read_trials(SAMPLE, 2), others[7], repeat = first;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        others[i] = first;
    others[0].op = others[1].gpu = others[2].bucket = "other";
    others[3].sms++;
    others[4].setup++;
    others[5].exact = true;
    others[6].param_count--;
    repeat.params = (Setting[]){first.params[1], first.params[0]};
    repeat.verdict = VERDICT_FAULT;
    assert_ok(trial_log_append(cache, &first));
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_ok(trial_log_append(cache, &others[i]));
    assert_ok(trial_log_append(cache, &repeat));
    assert_int_equal(read_trials(cache, 8)[0].verdict, VERDICT_FAULT);
}

static void a_cut_at_any_byte_loses_only_that_line(void **state) {
    (void)state;
    const char *whole = text_of(SAMPLE), *cache = temp_path("cut");
    size_t first_end = strcspn(whole, "\n");
    for (size_t length = 0; length < strlen(whole) - 1; length++) {
        assert_ok(file_replace(temp_path("cut.trials"), whole, length));
        assert_ok(trial_log_append(cache, &(Trial){.op = "after"}));
        size_t kept = length >= first_end;
        assert_string_equal(read_trials(cache, kept + 1)[kept].op, "after");
    }
}

static void foreign_and_later_lines_are_skipped(void **state) {
    (void)state;
    const char *sample = text_of(SAMPLE);
    temp_file("mixed.trials", format_text("[1]\n\n{}\n\xff\n{\"v\":2%s", strchr(sample, ',')));
    assert_true(read_trials(temp_path("mixed"), 1)->exact);
}

static void any_text_can_be_logged_but_no_broken_number(void **state) {
    (void)state;
    const char *cache = temp_path("text");
    assert_ok(trial_log_append(cache, &(Trial){.op = "é\"\\", .reason = "line\none \xe2\x82"}));
    const Trial *trial = read_trials(cache, 1);
    assert_string_equal(trial->op, "é\"\\");
    assert_string_equal(trial->reason, "line\none ??");
    assert_string_equal(trial->gpu, "");
    Trial broken = {.op = "op", .timings = &(Timing){.us = NAN}, .timing_count = 1};
    assert_int_equal(trial_log_append(cache, &broken), SEGOPS_ERR_ARGUMENT);
    assert_int_equal(trial_log_append(format_text("%s.trials/under", cache), trial), SEGOPS_ERR_IO);
}

enum { WRITERS = 8, TRIALS_EACH = 100 };

static void *write_trials(void *cache) {
    for (uint64_t i = 0; i < TRIALS_EACH; i++)
        if (trial_log_append(cache, &(Trial){.op = "op", .sms = gettid(), .setup = i}))
            break;
    return NULL;
}

static void writers_at_once_lose_nothing(void **state) {
    (void)state;
    const char *cache = temp_path("shared");
    pthread_t threads[WRITERS];
    for (int i = 0; i < WRITERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, write_trials, (void *)cache), 0);
    for (int i = 0; i < WRITERS; i++)
        pthread_join(threads[i], NULL);
    read_trials(cache, (size_t)WRITERS * TRIALS_EACH);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_1_opens_whole),
        cmocka_unit_test(what_is_read_is_written_the_same_and_privately),
        cmocka_unit_test(a_repeat_replaces_only_its_like),
        cmocka_unit_test(a_cut_at_any_byte_loses_only_that_line),
        cmocka_unit_test(foreign_and_later_lines_are_skipped),
        cmocka_unit_test(any_text_can_be_logged_but_no_broken_number),
        cmocka_unit_test(writers_at_once_lose_nothing),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
