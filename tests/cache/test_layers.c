/* Which files are consulted, as segtune show lists them. */
#include "tests/support/cache_samples.h"

#include <string.h>

/* The listed files, each as its path below the temporary folder and a space. */
static const char *layers_of(const char *command) {
    const json_t *files =
        json_object_get(run_json("cd '%s' && %s show --json", temp_path(""), command), "files");
    const char *names = "";
    for (size_t i = 0; i < json_array_size(files); i++) {
        const char *path = json_string_value(json_object_get(json_array_get(files, i), "path"));
        const char *folder = strstr(path, "segops-test-");
        names = format_text("%s%s ", names, folder ? strchr(folder, '/') + 1 : path);
    }
    return names;
}

static void named_caches_replace_the_users_and_precede_the_shipped(void **state) {
    (void)state;
    static const char *const names[] = {"one",
                                        "two",
                                        "ship/b.lmdb",
                                        "ship/a.lmdb",
                                        "xdg/segops/cache.lmdb",
                                        "home/.cache/segops/cache.lmdb"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        store_records(names[i], NULL, 0);
    assert_string_equal(layers_of("SEGOPS_SHIPPED=ship SEGOPS_CACHE=:two::absent:one: segtune"),
                        "two one ship/a.lmdb ship/b.lmdb ");
    assert_string_equal(layers_of("SEGOPS_SHIPPED= SEGOPS_CACHE= segtune"),
                        "xdg/segops/cache.lmdb ");
    assert_string_equal(layers_of("SEGOPS_SHIPPED= XDG_CACHE_HOME= HOME=$PWD/home segtune"),
                        "home/.cache/segops/cache.lmdb ");
}

static void the_first_layer_is_written(void **state) {
    (void)state;
    assert_ok(store_samples(temp_path("source"), "op", 0, 2));
    expect_status(0, "SEGOPS_CACHE=:front:back segtune merge source && test ! -e back");
    assert_int_equal(count_records(temp_path("front")), 2);
    expect_status(0, "XDG_CACHE_HOME=$PWD/fresh segtune merge source");
    assert_int_equal(count_records(temp_path("fresh/segops/cache.lmdb")), 2);
}

static void without_a_home_the_shipped_are_read_and_nothing_is_written(void **state) {
    (void)state;
    store_records("only/a.lmdb", NULL, 0);
    assert_string_equal(layers_of("SEGOPS_SHIPPED=only env -u HOME -u XDG_CACHE_HOME segtune"),
                        "only/a.lmdb ");
    assert_string_equal(layers_of("SEGOPS_SHIPPED=only XDG_CACHE_HOME= HOME=$PWD/gone segtune"),
                        "only/a.lmdb ");
    expect_status(1, "test -e gone");
    assert_contains(expect_status(2, "env -u HOME -u XDG_CACHE_HOME segtune merge only/a.lmdb").err,
                    "name a cache with --cache");
}

static void shipped_caches_are_found_beside_the_code(void **state) {
    (void)state;
    const char *moved = "env -u SEGOPS_SHIPPED SEGOPS_CACHE=absent prefix/bin/segtune";
    expect_status(0, "mkdir -p prefix/bin && cp \"$(command -v segtune)\" prefix/bin");
    assert_string_equal(layers_of(moved), "");
    store_records("prefix/lib/segops/pretuned/c.lmdb", NULL, 0);
    assert_string_equal(layers_of(moved), "prefix/bin/../lib/segops/pretuned/c.lmdb ");
    store_records("prefix/bin/segops/pretuned/b.lmdb", NULL, 0);
    assert_string_equal(layers_of(moved), "prefix/bin/segops/pretuned/b.lmdb ");
    store_records("prefix/bin/pretuned/a.lmdb", NULL, 0);
    assert_string_equal(layers_of(moved), "prefix/bin/pretuned/a.lmdb ");
}

static void show_goes_on_past_a_damaged_layer(void **state) {
    (void)state;
    temp_file("broken", "");
    assert_ok(store_samples(temp_path("behind"), "op", 0, 1));
    Ran ran = expect_status(1, "SEGOPS_CACHE=broken:behind segtune show");
    assert_contains(ran.err, "broken is damaged: it is empty");
    assert_contains(ran.out, "behind: 1 record");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(named_caches_replace_the_users_and_precede_the_shipped),
        cmocka_unit_test(the_first_layer_is_written),
        cmocka_unit_test(without_a_home_the_shipped_are_read_and_nothing_is_written),
        cmocka_unit_test(shipped_caches_are_found_beside_the_code),
        cmocka_unit_test(show_goes_on_past_a_damaged_layer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
