/* segtune init: writes a starting space for a CUDA file. */
#include "base/file.h"
#include "runtime/space/files.h"
#include "tuner/cli/commands.h"
#include "tuner/init/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    Reading reading;
    const char *source, *output;
    const char *text;
} Init;

static const char *beside_source(Reading *reading, const char *source) {
    const char *dot = strrchr(source, '.');
    int stem = (int)(dot && !strchr(dot, '/') ? (size_t)(dot - source) : strlen(source));
    return reading_format(reading, "%.*s.yaml", stem, source);
}

/* Both are absolute. */
static const char *relative_to(Reading *reading, const char *folder, const char *path) {
    const char *from = reading_format(reading, "%s/", strcmp(folder, "/") == 0 ? "" : folder),
               *up = "";
    size_t shared = 0;
    for (size_t i = 0; from[i] && from[i] == path[i]; i++)
        if (from[i] == '/')
            shared = i + 1;
    for (const char *at = from + shared; *at; at++)
        if (*at == '/')
            up = reading_format(reading, "../%s", up);
    return reading_format(reading, "%s%s", up, path + shared);
}

static void draft(void *context) {
    Init *init = context;
    Reading *reading = &init->reading;
    if (!init->output)
        init->output = beside_source(reading, init->source);
    Files files = {.reading = reading};
    const char *path = path_absolute(reading, init->source);
    const MemoryFile *file = files_load(&files, path, (Place){init->source, 1, 1});
    if (!file)
        reading_escape(reading,
                       FAIL(SEGOPS_ERR_NOT_FOUND, "there is no file called %s", init->source));
    Survey survey = survey_source(reading, file->text);
    const char *folder = path_folder(reading, path_absolute(reading, init->output));
    init->text = draft_space(reading, &survey, relative_to(reading, folder, path));
}

static bool same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static int write_space(const Init *init, bool force) {
    if (same_file(init->source, init->output))
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s is the source; name another file with -o",
                    init->output);
    int fd = open(init->output, O_WRONLY | O_CREAT | O_CLOEXEC | (force ? O_TRUNC : O_EXCL), 0666);
    if (fd < 0 && errno == EEXIST)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s exists; pass --force to replace it, or -o FILE",
                    init->output);
    bool written = fd >= 0 && file_write_all(fd, init->text, strlen(init->text));
    if ((fd >= 0 && close(fd) != 0) || !written)
        return FAIL(SEGOPS_ERR_IO, "cannot write %s: %s", init->output, strerror(errno));
    return SEGOPS_OK;
}

static void print_result(const Cli *cli, const Space *space) {
    if (!cli->json) {
        printf("Wrote %s. Check its counts and grid, then run: segtune --space %s\n", space->path,
               space->path);
        return;
    }
    json_t *ops = json_array();
    for (int i = 0; i < space->op_count; i++)
        json_array_append_new(ops, json_string(space->ops[i].name));
    cli_print_json(json_pack("{so?so}", "space", json_string(space->path), "ops", ops));
}

int command_init(const Cli *cli) {
    Init init = {
        .reading.file = cli->operands[0], .source = cli->operands[0], .output = cli->output};
    Space *space = NULL;
    int error = reading_try(&init.reading, draft, &init);
    if (!error)
        error = write_space(&init, cli->force);
    if (!error && (error = space_read(init.output, &(SpaceOptions){.text = init.text}, &space)))
        error_set("the space is written, but needs an edit: %s", segops_last_error());
    if (!error)
        print_result(cli, space);
    space_free(space);
    reading_free(&init.reading);
    return error ? cli_fail(cli, error) : EXIT_DONE;
}
