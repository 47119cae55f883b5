/* Installs the build, and uses it from outside the checkout. */
#include "tests/support/double.h"
#include "tests/support/testing.h"

#include <string.h>

static const char *prefix;

static const char *output_of(const char *command) {
    Ran ran = run_shell("set -e; P='%s'; %s", prefix, command);
    if (ran.status)
        fail_msg("%s\nexited with %d:\n%s%s", command, ran.status, ran.out, ran.err);
    return ran.out;
}

/* -o all: other tests are using the build, so it must not be made again. */
static const char *make(const char *goal_and_settings) {
    return format_text("make -s -o all BUILD='%s' BINARIES=none %s", build_path("."),
                       goal_and_settings);
}

static int install(void **state) {
    (void)state;
    prefix = temp_path("my prefix");
    output_of(make("install PREFIX=\"$P\""));
    output_of("cp -R tests/install/data \"$P/../user\"");
    return 0;
}

static void programs_build_by_pkg_config(void **state) {
    (void)state;
    require_tool("pkg-config");
    static const char *const compilers[] = {"cc -std=c99", "c++ -std=c++11 -xc++"};
    static const char *const links[] = {
        "$(pkg-config --libs segops)",
        "$(pkg-config --static --libs segops | sed 's/-lsegops/-l:libsegops.a/')"};
    for (size_t i = 0; i < 4; i++) {
        const char *out = output_of(format_text(
            "cd \"$P/../user\"; export PKG_CONFIG_PATH=\"$P/lib/pkgconfig\"; "
            "eval \"%s -Wall -Wextra -pedantic -Werror $(pkg-config --cflags segops) program.c "
            "%s\"; "
            "pkg-config --modversion segops; LD_LIBRARY_PATH=\"$P/lib:$LD_LIBRARY_PATH\" ./a.out; "
            "readelf -d a.out",
            compilers[i / 2], links[i % 2]));
        assert_contains(out, SEGOPS_VERSION "\n" SEGOPS_VERSION "\n");
        assert_int_equal(strstr(out, "[libsegops.so.0]") != NULL, i % 2 == 0);
    }
}

static void programs_build_by_cmake_from_a_moved_prefix(void **state) {
    (void)state;
    require_tool("cmake");
    output_of(make("install PREFIX=/nowhere DESTDIR=\"$P/../staged\""));
    const char *out =
        output_of("cd \"$P/../user\"; unset MAKEFLAGS CC CFLAGS LDFLAGS; "
                  "cmake -S . -B out -DCMAKE_PREFIX_PATH=\"$PWD/../staged/nowhere\" >&2; "
                  "cmake --build out >&2; out/c_segops; out/cpp_segops; rm -r ../staged; "
                  "out/c_static; out/cpp_static");
    assert_string_equal(out, SEGOPS_VERSION "\n" SEGOPS_VERSION "\n" SEGOPS_VERSION
                                            "\n" SEGOPS_VERSION "\n");
}

static void the_libraries_export_the_header_and_nothing_else(void **state) {
    (void)state;
    static const char *const names[] = {"segops", "segtune"};
    for (size_t i = 0; i < 2; i++) {
        const char *declared = output_of(format_text(
            "grep '^SEGOPS_API' \"$P/include/%s.h\" | sed 's/(.*//; s/.*[ *]//' | sort", names[i]));
        assert_contains(declared, "_last_error\n");
        assert_string_equal(
            output_of(format_text(
                "nm -D --defined-only \"$P/lib/lib%s.so\" | awk '{print $3}' | sort", names[i])),
            declared);
        assert_string_equal(
            output_of(format_text(
                "nm -g --defined-only \"$P/lib/lib%s.a\" | awk 'NF == 3 {print $3}' | sort",
                names[i])),
            declared);
    }
}

/* With no segtune on PATH, the library finds the one that was installed with it. */
static void a_program_tunes_without_a_word(void **state) {
    (void)state;
    use_double("");
    const char *out = output_of(
        "space=$PWD/examples/saxpy.yaml; cd \"$P/../user\"; "
        "eval \"cc -std=c99 -Wall -Wextra -pedantic -Werror tuning.c "
        "$(PKG_CONFIG_PATH=\"$P/lib/pkgconfig\" pkg-config --cflags --libs segtune)\"; "
        "PATH=/usr/bin:/bin LD_LIBRARY_PATH=\"$P/lib:$LD_LIBRARY_PATH\" ./a.out \"$space\" 2>&1");
    assert_string_equal(out, "served its winner, with every signal as it was\n");
}

static void the_binaries_start_without_cuda(void **state) {
    (void)state;
    const char *needed =
        output_of("readelf -d \"$P/bin/segtune\" \"$P\"/lib/lib*.so | grep NEEDED");
    assert_null(strstr(needed, "libcu"));
    assert_null(strstr(needed, "libnv"));
    assert_string_equal(output_of("cd /; \"$P/bin/segtune\" --version"),
                        "segtune " SEGOPS_VERSION "\n");
}

static void capture_finds_its_library(void **state) {
    (void)state;
    assert_string_equal(output_of("\"$P/bin/segtune\" capture -o \"$P/../captured\" -- sh -c 'nm "
                                  "-D --defined-only -j \"$CUDA_INJECTION64_PATH\"'"),
                        "InitializeInjection\n");
}

static void the_manual_covers_every_command_and_option(void **state) {
    (void)state;
    const char *missing = output_of(
        "words=$(segtune --help | grep -oE -- '--[a-z][a-z0-9-]*|^  segtune [a-z]+' | "
        "sed 's/.* //'); test -n \"$words\"; "
        "entries=$(grep -A1 '^.TP' \"$P/share/man/man1/segtune.1\" | tr -d '\\\\'); "
        "for word in $words; do echo \"$entries\" | grep -qw -- $word || echo $word; done");
    assert_string_equal(missing, "");
}

static void shipped_caches_are_installed(void **state) {
    (void)state;
    const char *built = output_of(format_text("cd '%s'; cksum *.lmdb", build_path("pretuned")));
    assert_string_equal(output_of("cd \"$P/lib/segops/pretuned\"; cksum *"), built);
}

static void listed_binaries_are_installed(void **state) {
    (void)state;
    const char *list = temp_file("list", "segment_largest\n");
    output_of(
        make(format_text("install -o pretuned -o '%s/segtune' PREFIX=\"$P/../listed\" "
                         "BINARIES=%s ARCHIVE=%s BINARY_STORE=%s",
                         build_path("."), list, temp_path("binaries.bin"), temp_path("store"))));
    assert_contains(output_of("cd \"$P/..\"; SEGOPS_NVRTC=/absent listed/bin/segtune archive list "
                              "-o again"),
                    "2 binaries");
}

static void uninstall_removes_only_our_files(void **state) {
    (void)state;
    const char *settings = "PREFIX=/usr LIBDIR=/usr/lib64 DESTDIR=\"$P/../root\"";
    output_of(make(format_text("install %s", settings)));
    assert_contains(output_of("cat \"$P/../root/usr/lib64/pkgconfig/segops.pc\""),
                    "prefix=/usr\nlibdir=${prefix}/lib64\n");
    temp_file("root/usr/lib64/theirs", "");
    output_of(make(format_text("uninstall %s", settings)));
    assert_string_equal(output_of("cd \"$P/../root\"; find . ! -type d -o -name '*seg*'"),
                        "./usr/lib64/theirs\n");
}

/* data/released/segops.h is the first release's header: never change it. */
static void a_released_program_survives_new_fields(void **state) {
    (void)state;
    use_double("record");
    const char *later = temp_path("later");
    output_of(format_text(
        "L='%s'; mkdir -p \"$L/runtime\"; "
        "sed -E 's/^} segops_(options|choice|scratch|list|call|segments);/void *added;\\n&/' "
        "runtime/segops.h >\"$L/runtime/segops.h\"; "
        "test $(grep -c 'void .added' \"$L/runtime/segops.h\") = 6; "
        "make -s BUILD=\"$L\" CFLAGS='-O0 -w' CPPFLAGS=\"-iquote $L\" DEPS=$(dirname $(ls "
        "%s/*deps/ready | head -n 1)) "
        "\"$L/libsegops.so.0\"",
        later, build_path(".")));
    assert_string_equal(
        output_of(format_text("L='%s'; cd \"$P/../user/released\"; cc program.c -L\"$L\" -lsegops; "
                              "LD_LIBRARY_PATH=\"$L:$LD_LIBRARY_PATH\" ./a.out",
                              later)),
        "32 32 1\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_released_program_survives_new_fields),
        cmocka_unit_test(programs_build_by_pkg_config),
        cmocka_unit_test(programs_build_by_cmake_from_a_moved_prefix),
        cmocka_unit_test(the_libraries_export_the_header_and_nothing_else),
        cmocka_unit_test(a_program_tunes_without_a_word),
        cmocka_unit_test(the_binaries_start_without_cuda),
        cmocka_unit_test(capture_finds_its_library),
        cmocka_unit_test(the_manual_covers_every_command_and_option),
        cmocka_unit_test(shipped_caches_are_installed),
        cmocka_unit_test(listed_binaries_are_installed),
        cmocka_unit_test(uninstall_removes_only_our_files),
    };
    return cmocka_run_group_tests(tests, install, NULL);
}
