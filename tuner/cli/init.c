/* segtune init: writes the draft of a space for a CUDA file. */
#include "base/file.h"
#include "runtime/space/files.h"
#include "runtime/space/marks.h"
#include "tuner/cli/commands.h"
#include "tuner/init/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    Reading reading;
    const Cli *cli;
    const char *source, *output;
    Space *readers[2]; /* which hold the source, for each Compiler */
    const char *text, *warning;
    const Item *document;
    int marks;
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

/* On the command line, the folder of -I is relative to the working folder. */
static const char *settings_of(Init *init) {
    Reading *reading = &init->reading;
    const char *folder = path_folder(reading, path_absolute(reading, init->output)),
               **options = NULL;
    char *const *words = init->cli->operands;
    int count = 0;
    for (int i = 1; i < init->cli->operand_count; i++) {
        const char *option = words[i];
        if (i == 1 && *option != '-')
            reading_escape(reading,
                           FAIL(SEGOPS_ERR_ARGUMENT, "init takes one file, not %s too", option));
        if (strncmp(option, "-I", 2) == 0) {
            const char *path =
                option[2] || i + 1 == init->cli->operand_count ? option + 2 : words[++i];
            const char *relative = relative_to(reading, folder, path_absolute(reading, path));
            option = reading_format(reading, "-I%s",
                                    *path == '/' ? path
                                    : *relative  ? relative
                                                 : ".");
        }
        APPEND(reading, const char *, options, count, option);
    }
    return draft_settings(reading,
                          relative_to(reading, folder, path_absolute(reading, init->source)),
                          options, count);
}

/* A space with no more than these settings finds the headers as the draft will. */
static const Source *read_source(Init *init, const char *settings, Compiler compiler) {
    const char *text = reading_format(&init->reading,
                                      "op: k\n%scompiler: %s\nargs: {y: {out: u8, count: 1}}\n"
                                      "launch: {kernel: k, args: y, grid: 1, block: 1}\n",
                                      settings, compiler == COMPILER_NVCC ? "nvcc" : "nvrtc");
    int error = space_read(init->output, &(SpaceOptions){.text = text}, &init->readers[compiler]);
    if (error && compiler == COMPILER_NVCC)
        reading_escape(&init->reading, error);
    return error ? NULL : init->readers[compiler]->ops[0].launch.source;
}

static int fail_exists(const Init *init) {
    return FAIL(SEGOPS_ERR_ARGUMENT, "%s exists; pass --force to replace it, or -o FILE",
                init->output);
}

static void draft(void *context) {
    Init *init = context;
    Reading *reading = &init->reading;
    if (!init->output)
        init->output = beside_source(reading, init->source);
    if (access(init->source, F_OK) != 0)
        reading_escape(reading,
                       FAIL(SEGOPS_ERR_NOT_FOUND, "there is no file called %s", init->source));
    if (!init->cli->force && access(init->output, F_OK) == 0)
        reading_escape(reading, fail_exists(init));
    const char *settings = settings_of(init);
    const Source *sources[] = {read_source(init, settings, COMPILER_NVRTC),
                               read_source(init, settings, COMPILER_NVCC)};
    Survey survey = survey_source(reading, sources[COMPILER_NVCC]);
    Compiled compiled = compiled_find(reading, &survey, sources);
    init->warning = compiled.error;
    init->text = draft_space(reading, &survey, &compiled, settings);
    init->document =
        document_parse(reading, &(MemoryFile){init->output, init->text, strlen(init->text)});
    init->marks = marks_count(reading, init->document);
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
        return fail_exists(init);
    bool written = fd >= 0 && file_write_all(fd, init->text, strlen(init->text));
    if ((fd >= 0 && close(fd) != 0) || !written)
        return FAIL(SEGOPS_ERR_IO, "cannot write %s: %s", init->output, strerror(errno));
    return SEGOPS_OK;
}

static void print_json(const Init *init) {
    const Item *listed = item_get(init->document, "ops");
    json_t *ops = json_array();
    for (int i = 0; i < (listed ? listed->count : 1); i++) {
        const Item *name = listed ? listed->entries[i].key : item_get(init->document, "op");
        json_array_append_new(ops, json_string(name->text));
    }
    cli_print_json(json_pack("{so?sosi}", "space", json_string(init->output), "ops", ops, "marks",
                             init->marks));
}

static void print_result(const Init *init) {
    if (init->warning)
        fprintf(stderr,
                "segtune: %s did not compile, so its types are marked too; %s has the error\n",
                init->source, init->output);
    if (init->cli->json)
        print_json(init);
    else if (init->marks)
        printf("Wrote %s. Replace each " FILL_IN " (there are %d), then run: segtune --space %s\n",
               init->output, init->marks, init->output);
    else
        printf("Wrote %s. List the values to try, then run: segtune --space %s\n", init->output,
               init->output);
}

int command_init(const Cli *cli) {
    Init init = {.reading.file = cli->operands[0],
                 .cli = cli,
                 .source = cli->operands[0],
                 .output = cli->output};
    int error = reading_try(&init.reading, draft, &init);
    if (!error)
        error = write_space(&init, cli->force);
    if (!error)
        print_result(&init);
    for (size_t i = 0; i < COUNT_OF(init.readers); i++)
        space_free(init.readers[i]);
    reading_free(&init.reading);
    return error ? cli_fail(cli, error) : EXIT_DONE;
}
