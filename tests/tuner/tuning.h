/* Runs segtune on small spaces, and reads what it says. */
#ifndef TESTS_TUNER_TUNING_H
#define TESTS_TUNER_TUNING_H

#include "tests/support/double.h"
#include "tests/support/project.h"
#include "tuner/store/trial_log.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define DATA "tests/tuner/data/"
/* For a space of several binaries, each of which the double builds during its first trial. */
#define PATIENT "--timeout 120"

/* A space on paced.cu in which `keys` replace those below. They must define `us`. */
static inline const char *paced_space(const char *name, const char *keys) {
    char source[PATH_MAX];
    assert_non_null(realpath(DATA "paced.cu", source));
    return temp_file(
        format_text("%s.yaml", name),
        format_text(
            "<<:\n"
            "  op: affine\n"
            "  source: '%s'\n"
            "  shape: {n: 64}\n"
            "  params: {us: [300, 100, 200]}\n"
            "  args: {x: {in: f32, count: n}, y: {out: f32, count: n}}\n"
            "  launch: {kernel: affine, args: [n, x, y, us], block: 64, grid: n // 64 + 1}\n"
            "%s\n",
            source, keys));
}

/* Each space has a cache of its own. */
static inline const char *cache_of(const char *space) {
    return temp_path(format_text("%s.lmdb", strrchr(space, '/') + 1));
}

static inline const char *tune_command(const char *space, const char *options) {
    return format_text("segtune --space '%s' --cache '%s' %s", space, cache_of(space), options);
}

static inline Ran try_tuning(const char *space, const char *options) {
    return run_shell("%s", tune_command(space, options));
}

static inline json_t *tune(const char *space, const char *options) {
    return run_json("%s --json", tune_command(space, options));
}

static inline int int_at(json_t *json, const char *path) {
    return (int)json_number_value(json_at(json, path));
}

static inline const char *winner_of(json_t *run) { return json_text_at(run, "buckets.0.winner"); }

/* "KIND: REASON", or "accepted". */
static inline const char *verdict_on(json_t *run, const char *params) {
    size_t i;
    json_t *rejection;
    json_array_foreach(json_at(run, "rejected"), i, rejection) {
        if (strcmp(json_text_at(rejection, "params"), params) == 0)
            return format_text("%s: %s", json_text_at(rejection, "kind"),
                               json_text_at(rejection, "reason"));
    }
    return "accepted";
}

/* The trials that the space's cache has logged, the last of each candidate only. */
static inline size_t logged_trials(const char *space, Trial **trials) {
    static Arena arena;
    size_t count;
    assert_ok(trial_log_read(cache_of(space), &arena, trials, &count));
    return count;
}

#define assert_fails(ran, exit_status, part)                                                       \
    do {                                                                                           \
        Ran ran_ = (ran);                                                                          \
        assert_contains(format_text("%s%s", ran_.out, ran_.err), part);                            \
        assert_int_equal(ran_.status, exit_status);                                                \
    } while (0)

static inline int on_plain_double(void **state) {
    (void)state;
    use_double("");
    return 0;
}
#define double_test(test) cmocka_unit_test_setup(test, on_plain_double)

#endif
