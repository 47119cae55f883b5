/* The script that gets missing libraries, with stand-ins for the tools that download. */
#include "tests/support/testing.h"

static Ran get_xxhash(const char *folder, const char *settings) {
    return run_shell("PATH='%s':\"$PATH\" %s sh scripts/dependencies.sh '%s' xxhash",
                     temp_path("bin"), settings, temp_path(folder));
}

static int make_tools(void **state) {
    (void)state;
    temp_file("xxHash/xxhash.h", "made up\n");
    temp_file("bin/apt-get", "#!/bin/sh\nexit 100\n");
    temp_file("bin/wget", "#!/bin/sh\nexit 4\n");
    temp_file("bin/curl", format_text("#!/bin/sh\ncp '%s' download\n", temp_path("made-up.tar")));
    return run_shell("cd '%s' && chmod +x bin/* && tar -cf made-up.tar xxHash", temp_path(""))
        .status;
}

static void a_download_with_the_wrong_hash_is_refused(void **state) {
    (void)state;
    Ran ran = get_xxhash("forged", "STATIC_DEPS= CC=false");
    assert_int_equal(ran.status, 1);
    assert_contains(ran.err, "download: FAILED");
    assert_contains(ran.err, "forged/sources/xxhash.tar");
    assert_string_equal(run_shell("ls '%s'", temp_path("forged/include")).out, "");
}

static void a_saved_archive_is_used_only_where_needed(void **state) {
    (void)state;
    run_shell("cd '%s' && mkdir -p saved/sources && cp made-up.tar saved/sources/xxhash.tar",
              temp_path(""));
    const char *header = temp_path("saved/include/xxhash.h");
    assert_int_equal(get_xxhash("saved", "STATIC_DEPS= CC=true").status, 0);
    assert_string_equal(run_shell("cat '%s'", header).out, "");
    assert_int_equal(get_xxhash("saved", "STATIC_DEPS=1 CC=true").status, 0);
    assert_string_equal(run_shell("cat '%s'", header).out, "made up\n");
}

static void lmdb_1_is_taken_neither_from_the_system_nor_from_apt(void **state) {
    (void)state;
    temp_file("new/lmdb.h", "#define MDB_VERSION_MAJOR 1\n");
    temp_file("new/apt-get", "#!/bin/sh\ntouch lmdb_1.0.0.orig.tar.gz\n");
    temp_file("new/apt-cache", "#!/bin/sh\necho Version: 1.0.0-1\n");
    Ran ran =
        run_shell("chmod +x '%1$s/new/'apt-* && PATH='%1$s/new:%1$s/bin':\"$PATH\" "
                  "STATIC_DEPS= CPPFLAGS='-I%1$s/new' sh scripts/dependencies.sh '%1$s/l' lmdb",
                  temp_path(""));
    assert_contains(ran.out, "Building lmdb from source");
    assert_contains(ran.err, "download: FAILED"); /* it went on to the makers' 0.9 */
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_download_with_the_wrong_hash_is_refused),
        cmocka_unit_test(a_saved_archive_is_used_only_where_needed),
        cmocka_unit_test(lmdb_1_is_taken_neither_from_the_system_nor_from_apt),
    };
    return cmocka_run_group_tests(tests, make_tools, NULL);
}
