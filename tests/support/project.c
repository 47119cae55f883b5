#include "tests/support/project.h"

#include "base/file.h"

#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static const char *folder;
static json_t *documents;

int project_create(void **state) {
    (void)state;
    static int count;
    folder = temp_path(format_text("project %d", count++));
    json_decref(documents);
    documents = json_array();
    return run_shell("cp -R tests/scale/data '%s'", folder).status;
}

const char *project_path(const char *name) { return format_text("%s/%s", folder, name); }

void project_edit(const char *name, const char *from, const char *to) {
    Buffer text = {0};
    assert_ok(file_read(project_path(name), SIZE_MAX, &text));
    assert_contains(text.data, from);
    int before = (int)(strstr(text.data, from) - text.data);
    const char *edited =
        format_text("%.*s%s%s", before, text.data, to, text.data + before + strlen(from));
    buffer_free(&text);
    assert_ok(file_replace(project_path(name), edited, strlen(edited)));
}

static Ran run_in_folder(int status, const char *format, va_list args) {
    char command[4096];
    vsnprintf(command, sizeof command, format, args);
    Ran ran = run_shell("cd '%s' && export SEGOPS_SHIPPED= || exit 99\n%s", folder, command);
    if (ran.status != status)
        fail_msg("%s\nexited with %d, not %d:\n%s%s", command, ran.status, status, ran.out,
                 ran.err);
    return ran;
}

Ran project_run(int status, const char *format, ...) {
    va_list args;
    va_start(args, format);
    Ran ran = run_in_folder(status, format, args);
    va_end(args);
    return ran;
}

json_t *project_json(int status, const char *format, ...) {
    va_list args;
    va_start(args, format);
    Ran ran = run_in_folder(status, format, args);
    va_end(args);
    json_t *json = json_loads(ran.out, 0, NULL);
    if (json_array_append_new(documents, json))
        fail_msg("%s printed no JSON:\n%s%s", format, ran.out, ran.err);
    return json;
}

void require_file_modes(void) {
    if (geteuid() == 0)
        prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE, 0, 0, 0);
    const char *probe = temp_path("read-only");
    if (run_shell("mkdir -p -m 500 '%s' && touch '%s/file'", probe, probe).status == 0)
        skip_without("a user whom file modes bind");
}

json_t *json_at(json_t *json, const char *path) {
    for (const char *rest = path; json && *rest; rest += *rest == '.') {
        const char *step = format_text("%.*s", (int)strcspn(rest, "."), rest);
        json = json_is_array(json) ? json_array_get(json, strtoul(step, NULL, 10))
                                   : json_object_get(json, step);
        rest += strlen(step);
    }
    if (!json)
        fail_msg("the JSON has no %s", path);
    return json;
}

const char *json_text_at(json_t *json, const char *path) {
    const char *text = json_string_value(json_at(json, path));
    return text ? text : "(not a string)";
}

const char *project_served(const char *space, const char *shape) {
    json_t *json =
        project_json(0, "segtune explain twice %s --space %s --cache c --json", shape, space);
    return format_text("way=%d %s%s", (int)json_integer_value(json_at(json, "params.way")),
                       json_text_at(json, "match"),
                       json_is_true(json_at(json, "stale")) ? ", stale" : "");
}
