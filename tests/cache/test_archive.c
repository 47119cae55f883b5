/* The file of shipped binaries. */
#include "base/file.h"
#include "cache/archive.h"
#include "tests/support/testing.h"

#include <string.h>

#define SAMPLE "tests/cache/data/archive1.bin"

static const Archived binaries[] = {{7, 13000, "first", 5}, {3, 12080, "and second", 10}};

/* Returns the error, after checking that a success gave the very binary. */
static int read_back(const char *path, const Archived *expected) {
    Buffer binary = {0};
    int version, error = archive_read(path, expected->key, &binary, &version);
    if (!error) {
        assert_string_equal(binary.data, expected->data);
        assert_int_equal(version, expected->compiler_version);
    }
    buffer_free(&binary);
    return error;
}

static void new_files_and_the_sample_give_their_binaries(void **state) {
    (void)state;
    const char *paths[] = {temp_path("archive"), SAMPLE};
    assert_ok(archive_write(paths[0], binaries, COUNT_OF(binaries)));
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        assert_ok(read_back(paths[i], &binaries[0]));
        assert_ok(read_back(paths[i], &binaries[1]));
        assert_int_equal(read_back(paths[i], &(Archived){.key = 4, .data = ""}),
                         SEGOPS_ERR_NOT_FOUND);
    }
    assert_int_equal(read_back(temp_path("absent"), binaries), SEGOPS_ERR_NOT_FOUND);
}

static void no_damage_gives_a_wrong_binary(void **state) {
    (void)state;
    Buffer file = {0};
    const char *path = temp_path("damaged");
    assert_ok(file_read(SAMPLE, SIZE_MAX, &file));
    for (size_t at = 0; at < file.length; at++) {
        assert_ok(file_replace(path, file.data, at));
        assert_int_equal(read_back(path, &binaries[1]), SEGOPS_ERR_CACHE);
        file.data[at] ^= 4; /* which also turns one key into the other */
        assert_ok(file_replace(path, file.data, file.length));
        int first = read_back(path, &binaries[0]), second = read_back(path, &binaries[1]);
        bool is_count = at >= 12 && at < 16;
        assert_true(first || second || is_count);
        file.data[at] ^= 4;
    }
    buffer_free(&file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(new_files_and_the_sample_give_their_binaries),
        cmocka_unit_test(no_damage_gives_a_wrong_binary),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
