/* Finding headers, macros and files, and what does and does not change a fingerprint. */
#include "base/file.h"
#include "tests/space/spaces.h"

#define EVERY_KEY_FINGERPRINT UINT64_C(0x3ff6648fcae2cdf6)
#define SMALL_SPACE "op: o\nargs: {y: {out: u8, count: 1}}\nlaunch: {zero: y}\n"

static uint64_t fingerprint(const char *text, const char *source) {
    Space *space;
    assert_ok(read_texts(text, source, &space));
    uint64_t found = space->ops->fingerprint;
    space_free(space);
    return found;
}

/* Caches hold fingerprints: if this changes, every user's winners go stale. */
static void the_fingerprint_is_pinned(void **state) {
    (void)state;
    assert_int_equal(fingerprint(fixture("every_key.yaml"), fixture("every_key.cu")),
                     EVERY_KEY_FINGERPRINT);
}

typedef struct {
    const char *before, *after;
    bool stale;
} Change;

static void changes_to_the_space(void **state) {
    (void)state;
    static const Change changes[] = {
        {"[1, 2, 4]", "[8, 4, 2]", false},
        {"[smem, atomic]", "[other, smem, atomic]", false},
        {"tile <= 8192", "tile <= 4096", false},
        {"{block_size: 512,", "{block_size: 128,", false},
        {"[2**14, 2**20]", "[2**15]", false},
        {"kernel: plain", "kernel: plainer", false},
        {"      partial:", "      unused: {type: u8, count: 1}\n      partial:", false},
        {"      row: d", "      unused: 1\n      row: d", false},
        {"ceil_div(n, tile)", " ceil_div( n,(block_size*items) )", false},
        {"4 * d if", "2**2 * d if", false},
        {"{dtype}, {", "{ dtype },{", false},
        {"cluster: 2", "cluster: \"2\"", false},
        {"source: every_key.cu", "source: ./sub/../k.cu", false},
        {"4 * d if", "8 * d if", true},
        {"tile: block_size * items", "tile: block_size + items", true},
        {"copies * d", "copies * d * 2", true},
        {"n > 2**31", "n > 2**30", true},
        {"-DFAST=1", "-DFAST=0", true},
        {"ops:", "compiler: nvcc\nops:", true},
        {"ops:", "macros: bare\nops:", true},
        {"zero: counts", "zero: partial", true},
        {"[in, n, scale,", "[in, scale, n,", true},
        {"\"count<", "\"count2<", true},
        {"overlap: true", "overlap: false", true},
        {"when: n > 0", "when: n > 1", true},
    };
    for (const Change *change = changes; change < changes + COUNT_OF(changes); change++) {
        const char *text = edited(fixture("every_key.yaml"), change->before, change->after);
        if ((fingerprint(text, fixture("every_key.cu")) != EVERY_KEY_FINGERPRINT) != change->stale)
            fail_msg("wrong after '%s'", change->after);
    }
    const char *flagged = "#if TUNE_WAY_NEW\n#endif";
    assert_int_equal(fingerprint(SMALL_SPACE "source: k.cu\nparams: {way: [old]}", flagged),
                     fingerprint(SMALL_SPACE "source: k.cu\nparams: {way: [old, new]}", flagged));
}

static void changes_to_the_source(void **state) {
    (void)state;
    static const Change changes[] = {
        {"a=-b[1]+c;", "a = - b [ 1 ]\n\t+ c ; // d", false},
        {"a b", "a/* ** / \n */b/*/ c */", false},
        {"#define A 1\nb", "  #  define A \\\n 1 /* \n */\n\n\nb\n", false},
        {"ab", "a\\\nb // c \\\n d", false},
        {"a\nb",
         "\xef\xbb\xbf"
         "a\r\nb\r\n",
         false},
        {"#define A 1\nR\"(\n)\" b", "#define A \\\r\n1\r\nR\"(\r\n)\" // c\rb", false},
        {"a", "a // Jos\xe9", false},
        {"x = 1'000; a", "x = 1'000; /* ' */ a", false},
        {"#error don't\na b", "#error don't\na  b", false},
        {"'\"' a", "'\"'  a", false},
        {"a+ +b", "a++b", true},
        {"a b", "ab", true},
        {"a - >b", "a->b", true},
        {"#define F (x)", "#define F(x)", true},
        {"#define A 1\n+ 2", "#define A 1 + 2", true},
        {"\"a b\"", "\"a  b\"", true},
        {"\"\\\" // a\"", "\"\\\" // b\"", true},
        {"R\"x(\" // a\n)x\"", "R\"x(\" // b\n)x\"", true},
    };
    for (const Change *change = changes; change < changes + COUNT_OF(changes); change++)
        if ((fingerprint(SMALL_SPACE "source: k.cu", change->before) !=
             fingerprint(SMALL_SPACE "source: k.cu", change->after)) != change->stale)
            fail_msg("wrong after '%s'", change->after);
}

static const char *macros_for(const char *keys, const char *source) {
    Space *space;
    if (read_texts(format_text(SMALL_SPACE "source: k.cu\n%s", keys), source, &space))
        return segops_last_error();
    Env env = env_at_default(space->ops);
    const char *text = shown_macros(&space->ops->launch, &env);
    space_free(space);
    return text;
}

static void macros(void **state) {
    (void)state;
    assert_string_equal(
        macros_for("macros: bare\nshape: {n: 4}\nlet: {size: n}\nparams: {way: [a, b], t: 2}",
                   "int n = size + way_b + TUNE_T + tt;"),
        "size=1000 way_b=0 ");
    assert_string_equal(macros_for("shape: {n: 4}\nlet: {way: \"'big' if n > 9 else 'small'\"}",
                                   "TUNE_WAY_BIG TUNE_WAY_SMALL TUNE_WAY_OTHER TUNE_N_X"),
                        "TUNE_WAY_BIG=1 TUNE_WAY_SMALL=0 ");
    assert_string_equal(macros_for("params: {t: [1, 0.5]}\noptions: -DTILE=TUNE_T", ""),
                        "TUNE_T=1.0 ");
    assert_contains(macros_for("params: {n: 1, N: 2}", "TUNE_N"),
                    "TUNE_N could come from 'n' or 'N'");
}

static const char *put(const char *name, const char *text) {
    assert_ok(file_make_parents(temp_path(name)));
    return temp_file(name, text);
}

static void headers_and_the_bundle(void **state) {
    (void)state;
    const char *path = put(
        "mes noyaux \xc3\xa9/spaces/s.yaml",
        format_text(SMALL_SPACE "source: ../src/k.cu\ninclude: ../api\noptions: [-I, \"%s\", -G]",
                    temp_path("mes noyaux \xc3\xa9/far")));
    put("mes noyaux \xc3\xa9/src/k.cu",
        "#include \"sub/a.h\"\n#include <b.h>\n#include <own.h>\n"
        "#include \"gone.h\"\n#include \"sub\"\n// #include \"own.h\"\n");
    put("mes noyaux \xc3\xa9/src/own.h", "");
    put("mes noyaux \xc3\xa9/src/sub/a.h",
        "#include \"a.h\"\n#include \"c.h\"\n#include \"../k.cu\"\n");
    put("mes noyaux \xc3\xa9/api/b.h", "#include <b.h>\n");
    put("mes noyaux \xc3\xa9/far/c.h", "int c;");
    Space *space, *copy, *changed;
    assert_ok(space_read(path, NULL, &space));
    const Source *source = space->ops->launch.source;
    const char *seen = "";
    for (size_t i = 0; i < source->header_count; i++)
        seen = format_text("%s%s ", seen, source->headers[i].spelling);
    for (size_t i = 0; i < space->files.count; i++)
        seen = format_text("%s|%s", seen, space->files.files[i].path);
    assert_string_equal(
        seen,
        "sub/a.h b.h a.h c.h ../k.cu b.h |spaces/s.yaml|src/k.cu|src/sub/a.h|api/b.h|far/c.h");
    assert_contains(source->headers[3].includer, "/src/sub/a.h");
    assert_true(source->on_disk && source->option_count == 1);

    put("mes noyaux \xc3\xa9/far/c.h", "int d;");
    assert_ok(space_read("spaces/s.yaml", &(SpaceOptions){.bundle = &space->files}, &copy));
    assert_ok(space_read(path, NULL, &changed));
    assert_false(copy->ops->launch.source->on_disk);
    assert_int_equal(copy->ops->fingerprint, space->ops->fingerprint);
    assert_int_not_equal(changed->ops->fingerprint, space->ops->fingerprint);
    space_free(space);
    space_free(copy);
    space_free(changed);
}

static void missing_files(void **state) {
    (void)state;
    Space *space;
    assert_int_equal(space_read(temp_path("none.yaml"), NULL, &space), SEGOPS_ERR_NOT_FOUND);
    SpaceOptions options = {.text = SMALL_SPACE "source: none.cu", .missing_source_ok = true};
    assert_ok(space_read("no/folder/s.yaml", &options, &space));
    assert_null(space->ops->launch.source->file.text);
    space_free(space);
}

/* Saves the space with a byte order mark, trailing spaces, CRLF and blank lines. */
static void windows_encodings(void **state) {
    (void)state;
    temp_file("every_key.cu", fixture("every_key.cu"));
    temp_file("every_key.cuh", fixture("every_key.cuh"));
    for (size_t width = 1; width <= 2; width++) {
        Buffer bytes = {0};
        buffer_printf(&bytes, width == 1 ? "\xef\xbb\xbf" : "\xff\xfe");
        for (const char *at = fixture("every_key.yaml"); *at; at++)
            for (const char *c = *at == '\n' ? "  \r\n\r\n" : (char[]){*at, 0}; *c; c++)
                buffer_append(&bytes, (char[]){*c, 0}, width);
        assert_ok(file_replace(temp_path("saved.yaml"), bytes.data, bytes.length));
        buffer_free(&bytes);
        Space *space;
        assert_ok(space_read(temp_path("saved.yaml"), NULL, &space));
        assert_int_equal(space->ops->fingerprint, EVERY_KEY_FINGERPRINT);
        space_free(space);
    }
}

static const char *saved_as(const char *name, const char *charset, const char *text) {
    temp_file("plain", format_text("\xef\xbb\xbf%s", text));
    Ran ran = run_shell("cd %s && iconv -f UTF-8 -t %s plain > %s", temp_path(""), charset, name);
    assert_int_equal(ran.status, 0);
    return temp_path(name);
}

static void sources_keep_their_bytes_unless_they_declare_utf16(void **state) {
    (void)state;
    Space *space;
    assert_ok(read_texts(SMALL_SPACE "source: k.cu", "a // Jos\xe9\n", &space));
    assert_string_equal(space->ops->launch.source->file.text, "a // Jos\xe9\n");
    space_free(space);
    saved_as("wide.cu", "UTF-16BE", "a // \u20ac\U0001f600\r\n");
    assert_ok(space_read(temp_file("wide.yaml", SMALL_SPACE "source: wide.cu"), NULL, &space));
    assert_string_equal(space->ops->launch.source->file.text, "a // \u20ac\U0001f600\n");
    space_free(space);
}

static void faults_are_named_alike_in_each_charset(void **state) {
    (void)state;
    static const char *const charsets[] = {"UTF-8", "UTF-16LE", "UTF-16BE"};
    static const char *const cases[][2] = {
        {"a:\r\n\tb: 1\r\n", "f.yaml:2:1: found character that cannot start any token; indent"},
        {"a:\r\n  b: \x01\r\n", "f.yaml:2:6: control characters"},
    };
    for (size_t i = 0; i < COUNT_OF(charsets) * COUNT_OF(cases); i++) {
        const char *const *fault = cases[i % COUNT_OF(cases)];
        const char *path = saved_as("f.yaml", charsets[i / COUNT_OF(cases)], fault[0]);
        Space *space;
        assert_int_equal(space_read(path, NULL, &space), SEGOPS_ERR_SPACE);
        assert_contains(segops_last_error(), fault[1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_fingerprint_is_pinned),
        cmocka_unit_test(changes_to_the_space),
        cmocka_unit_test(changes_to_the_source),
        cmocka_unit_test(macros),
        cmocka_unit_test(headers_and_the_bundle),
        cmocka_unit_test(missing_files),
        cmocka_unit_test(windows_encodings),
        cmocka_unit_test(sources_keep_their_bytes_unless_they_declare_utf16),
        cmocka_unit_test(faults_are_named_alike_in_each_charset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
