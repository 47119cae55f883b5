#include "tests/support/testing.h"

#include "base/arena.h"
#include "base/file.h"

#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static Arena strings;
static json_t *documents;
static const char *temp_folder;
static pid_t temp_owner;

void check_contains(const char *text, const char *part, const char *file, int line) {
    if (text && strstr(text, part))
        return;
    print_error("expected \"%s\" in:\n%s\n", part, text ? text : "(null)");
    _fail(file, line);
}

static const char *format_list(const char *format, va_list args) {
    char *text;
    if (vasprintf(&text, format, args) < 0)
        abort();
    const char *kept = arena_string(&strings, text);
    free(text);
    return kept;
}

const char *format_text(const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *text = format_list(format, args);
    va_end(args);
    return text;
}

const char *build_path(const char *name) {
    Buffer folder = {0};
    assert_ok(file_own_folder(&folder));
    char *last = NULL;
    for (char *at = folder.data; (at = strstr(at, "/tests")); at++)
        last = at;
    if (last)
        *last = '\0';
    const char *path = format_text("%s/%s", folder.data, name);
    buffer_free(&folder);
    return path;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    remove(path);
    return 0;
}

static void remove_temp_folder(void) {
    if (getpid() == temp_owner)
        nftw(temp_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *temp_path(const char *name) {
    if (!temp_folder) {
        const char *root = getenv("TMPDIR");
        temp_folder = mkdtemp((char *)format_text("%s/segops-test-XXXXXX", root ? root : "/tmp"));
        assert_non_null(temp_folder);
        temp_owner = getpid();
        atexit(remove_temp_folder);
    }
    return format_text("%s/%s", temp_folder, name);
}

const char *temp_file(const char *name, const char *text) {
    const char *path = temp_path(name);
    assert_ok(file_make_parents(path));
    assert_ok(file_replace(path, text, strlen(text)));
    return path;
}

static const char *read_text(const char *path) {
    Buffer contents = {0};
    assert_ok(file_read(path, SIZE_MAX, &contents));
    const char *text = arena_copy(&strings, contents.data, contents.length);
    buffer_free(&contents);
    return text;
}

static Ran run_command(const char *command) {
    const char *out = temp_path("stdout"), *err = temp_path("stderr");
    const char *line =
        format_text("unset SEGOPS_CACHE; export PATH='%s':\"$PATH\" XDG_CACHE_HOME='%s'\n"
                    "(%s\n) >'%s' 2>'%s'",
                    build_path(""), temp_path("xdg"), command, out, err);
    int status = system(line); // NOLINT(cert-env33-c): tests run commands as a user types them
    status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    return (Ran){status, read_text(out), read_text(err)};
}

Ran run_shell(const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *command = format_list(format, args);
    va_end(args);
    return run_command(command);
}

json_t *run_json(const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *command = format_list(format, args);
    va_end(args);
    Ran ran = run_command(command);
    json_t *json = json_loads(ran.out, 0, NULL);
    if (ran.status || !json)
        fail_msg("%s\nexited with %d:\n%s%s", command, ran.status, ran.out, ran.err);
    if (!documents)
        documents = json_array();
    json_array_append_new(documents, json);
    return json;
}

void require_tool(const char *name) {
    if (run_shell("command -v '%s'", name).status)
        skip_without(name);
}

void require_data(const char *path) {
    if (access(path, R_OK) != 0)
        skip_without(path);
}
