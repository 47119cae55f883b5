/* A reader that runs out of memory says so, and does not blame the text. */
#include "cache/record.h"
#include "tests/support/testing.h"
#include "tuner/replay/table.h"
#include "tuner/run/workload.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static long allocations_left;

static void *scarce_malloc(size_t bytes) {
    if (allocations_left-- > 0)
        return malloc(bytes);
    errno = ENOMEM;
    return NULL;
}

static int read_record(const char *text, Arena *arena) {
    return record_decode(text, strlen(text), arena, &(Record){0});
}

static int read_table(const char *text, Arena *arena) {
    return time_table_parse("t", text, strlen(text), NULL, arena, &(TimeTable){0});
}

static int read_workload(const char *text, Arena *arena) {
    (void)arena;
    Workload workload;
    int error = workload_parse("w", text, strlen(text), &workload);
    assert_int_equal(workload.torn_count, 0);
    workload_free(&workload);
    return error;
}

static void each_failed_allocation_is_named(void **state) {
    (void)state;
    static const struct {
        int (*read)(const char *text, Arena *arena);
        const char *text;
    } readers[] = {
        {read_record, "{\"format\":1,\"op\":\"a name that is longer than a small buffer\",\"gpu\":"
                      "\"g\",\"cc\":90,\"sms\":8,\"bucket\":\"\",\"params\":{\"x\":1.5},"
                      "\"fingerprint\":\"f\",\"space_version\":1}"},
        {read_workload, "{\"op\":\"a\",\"shape\":{\"n\":1}}\n{\"op\":\"b\",\"shape\":\"\"}"},
        {read_table, "{\"results\":[{\"configuration\":{\"a\":[1]},\"invalidity\":\"compile\"}]}"},
        {read_table, "{\"Results\":[{\"Configuration\":[{\"Name\":\"a\",\"Value\":1}]},"
                     "{\"Configuration\":[{\"Name\":\"a\",\"Value\":2}]}]}"}};
    json_set_alloc_funcs(scarce_malloc, free);
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        long granted = 0;
        for (int error = 1; error; granted++) {
            Arena arena = {0};
            allocations_left = granted;
            error = readers[i].read(readers[i].text, &arena);
            if (error && error != SEGOPS_ERR_MEMORY)
                fail_msg("after %ld allocations: %s", granted, segops_last_error());
            arena_free(&arena);
        }
        assert_true(granted > 5);
    }
    json_set_alloc_funcs(malloc, free);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_failed_allocation_is_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
