/* A user's project folder for tests of whole segtune commands: a copy of tests/scale/data. */
#ifndef TESTS_SUPPORT_PROJECT_H
#define TESTS_SUPPORT_PROJECT_H

#include "tests/support/testing.h"

/* A test that starts in a new project. */
#define project_test(name) cmocka_unit_test_setup(name, project_create)
int project_create(void **state);
const char *project_path(const char *name);
/* Replaces text that the file must hold. */
void project_edit(const char *name, const char *from, const char *to);

/* These run a shell command in the folder, and fail the test on any other exit status. */
Ran project_run(int status, const char *format, ...) PRINTF_LIKE(2);
/* The command must print JSON, which lives until the next test. */
json_t *project_json(int status, const char *format, ...) PRINTF_LIKE(2);

/* "way=1 bucket": what the op of twice.yaml, or a copy, gets from the cache `c` for a shape. */
const char *project_served(const char *space, const char *shape);

/* Makes file modes bind this process's later children even under root, or skips the test. */
void require_file_modes(void);

/* Follows a path of keys and positions, such as "buckets.0.status", which must exist. */
json_t *json_at(json_t *json, const char *path);
#define assert_json_int(json, path, value)                                                         \
    assert_int_equal(json_integer_value(json_at(json, path)), value)
const char *json_text_at(json_t *json, const char *path);
#define assert_json_text(json, path, value) assert_string_equal(json_text_at(json, path), value)

#endif
