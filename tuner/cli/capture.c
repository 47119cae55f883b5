/* segtune capture: runs a program, lists its kernels and writes spaces for their launches. All of
 * this is printed on standard error, since standard output is the program's. */
#include "tuner/capture/capture.h"
#include "base/file.h"
#include "runtime/space/files.h"
#include "tuner/capture/listing.h"
#include "tuner/capture/paths.h"
#include "tuner/capture/program.h"
#include "tuner/cli/commands.h"
#include "tuner/inject/saved.h"

#include <errno.h>
#include <regex.h>
#include <string.h>
#include <unistd.h>

enum {
    DEFAULT_MIB = 2048,
    MOST_MIB = 1 << 24,
    LISTED_KERNELS = 12,
    NAME_WIDTH = 90,
    LONGEST_NAME = 56
};

typedef struct {
    Reading reading;
    const Cli *cli;
    Orders orders;
    Texts launches; /* their folders */
    int status;
    bool has_run;
} Capture;

static void check(Capture *capture, int error) {
    if (error)
        reading_escape(&capture->reading, error);
}

static int check_pattern(const char *pattern) {
    regex_t compiled;
    char cause[128];
    int code = regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB);
    regerror(code, &compiled, cause, sizeof cause);
    if (!code)
        regfree(&compiled);
    return code ? FAIL(SEGOPS_ERR_ARGUMENT, "--kernel takes a regular expression: %s", cause)
                : SEGOPS_OK;
}

static int read_options(const Cli *cli, Orders *orders) {
    int64_t mib = DEFAULT_MIB, skip;
    if (!cli->output)
        return FAIL(SEGOPS_ERR_ARGUMENT, "name a folder with -o");
    if (!cli->operand_count && (cli->kernel || cli->skip || cli->memory))
        return FAIL(SEGOPS_ERR_ARGUMENT, "--kernel, --skip and --memory need a program to run");
    if (cli->memory)
        TRY(cli_integer("--memory", cli->memory, 1, MOST_MIB, &mib));
    if (cli->skip)
        TRY(cli_integer("--skip", cli->skip, 0, INT64_MAX, &skip));
    const char *const paths[] = {cli->source, cli->build};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (paths[i] && access(paths[i], R_OK) != 0)
            return FAIL(SEGOPS_ERR_NOT_FOUND, "cannot read %s: %s", paths[i], strerror(errno));
    *orders = (Orders){.pattern = cli->kernel, .skip = cli->skip, .most_bytes = mib << 20};
    return cli->kernel ? check_pattern(cli->kernel) : SEGOPS_OK;
}

static void print_kernel(const Listed *kernel, double all_ns) {
    const Resources *used = &kernel->resources;
    char time[32];
    snprintf(time, sizeof time, "%s%.3f", kernel->is_estimate ? "~" : "", kernel->ns / 1e6);
    fprintf(stderr, "%10s %5.1f%% %9.0f %9d %8.0f%%  %.*s%s%s%s%s\n", time,
            all_ns > 0 ? 100 * kernel->ns / all_ns : 0, kernel->launches, used->registers,
            100 * used->occupancy, NAME_WIDTH, kernel->name,
            strlen(kernel->name) > NAME_WIDTH ? "..." : "", kernel->library ? " (" : "",
            kernel->library ? kernel->library : "", kernel->library ? ")" : "");
}

/* Past the costliest, it goes on with those that could be captured. */
static void print_listing(const Listing *listing) {
    double all_ns = 0;
    int shown = 0;
    for (int i = 0; i < listing->count; i++)
        all_ns += listing->kernels[i].ns;
    fprintf(stderr, "\n%10s %6s %9s %9s %9s  %s\n", "GPU ms", "share", "launches", "registers",
            "occupancy", "kernel");
    for (int i = 0; i < listing->count; i++)
        if (i < LISTED_KERNELS || listing->kernels[i].is_wanted) {
            print_kernel(&listing->kernels[i], all_ns);
            shown++;
        }
    if (shown < listing->count)
        fprintf(stderr, "and %d more\n", listing->count - shown);
    fprintf(stderr, "\n");
}

static void explain_unsaved(Capture *capture, const Listed *kernel) {
    const char *cause =
        kernel->cause ? kernel->cause
        : !kernel->launches_outside_graphs
            ? "it ran only in CUDA graphs; launch it once outside a graph"
        : capture->cli->skip
            ? "--skip left no launch of it while it led; lower that, or name it with --kernel"
        : capture->cli->kernel ? "it ran only while a stream was being captured"
                               : "it did not lead while it ran; name it with --kernel";
    fprintf(stderr, "segtune: no launch of %.*s was saved: %s\n", NAME_WIDTH, kernel->name, cause);
}

static void keep_launch(Capture *capture, const Listed *kernel) {
    Reading *reading = &capture->reading;
    const char *stem = reading_format(reading, "%s/%.*s", capture->cli->output, LONGEST_NAME,
                                      name_without_scope(reading, kernel->name));
    const char *folder = stem;
    for (int i = 2;
         texts_have(capture->launches, folder) ||
         (access(folder, F_OK) == 0 && access(saved_path(folder, LAUNCH_FILE).text, F_OK) != 0);
         i++)
        folder = reading_format(reading, "%s_%d", stem, i);
    file_remove_folder(folder);
    unlink(reading_format(reading, "%s.yaml", folder));
    if (rename(kernel->saved, folder) != 0)
        check(capture, FAIL(SEGOPS_ERR_IO, "cannot make %s: %s", folder, strerror(errno)));
    texts_add(reading, &capture->launches, folder);
}

/* Of a graph that was built node by node, no callback shows whose kernels they are. */
static void keep_launches(Capture *capture, const Listing *listing) {
    bool has_wanted = false;
    for (const Listed *kernel = listing->kernels; kernel < listing->kernels + listing->count;
         kernel++) {
        if (!kernel->is_wanted || (capture->launches.count && !capture->cli->kernel))
            continue;
        has_wanted = true;
        (kernel->saved ? keep_launch : explain_unsaved)(capture, kernel);
    }
    if (!has_wanted)
        cli_notice(
            NULL,
            capture->cli->kernel
                ? "--kernel matches no kernel that the program launched by itself, outside a graph"
                : "each kernel is a library's, or ran only in a graph; if you have the source of "
                  "one, pass --kernel and --source");
}

static void run_program(Capture *capture) {
    Reading *reading = &capture->reading;
    const Cli *cli = capture->cli;
    if (!cli->force && paths_in(reading, cli->output, "*").count)
        check(capture, FAIL(SEGOPS_ERR_ARGUMENT,
                            "%s is not empty; name another folder, or pass --force to replace the "
                            "spaces of the same kernels",
                            cli->output));
    char *folder =
        reading_format(reading, "%s/.running-XXXXXX", path_working(reading, cli->output));
    check(capture, file_make_parents(folder));
    if (!mkdtemp(folder))
        check(capture, FAIL(SEGOPS_ERR_IO, "cannot write in %s: %s", cli->output, strerror(errno)));
    capture->orders.folder = folder;
    char **words = NEW_ARRAY(reading, char *, cli->operand_count + 1);
    memcpy((void *)words, (const void *)cli->operands, (size_t)cli->operand_count * sizeof *words);
    check(capture, program_run_captured(&capture->orders, words, &capture->status));
    capture->has_run = true;
    Listing listing = listing_read(reading, folder);
    if (listing.failure)
        fprintf(stderr, "segtune: in the program: %s\n", listing.failure);
    if (listing.count) {
        print_listing(&listing);
        keep_launches(capture, &listing);
    } else if (!listing.failure) {
        cli_notice(NULL, listing.processes ? "the program launched no kernel"
                                           : "the program did not start CUDA");
    }
    file_remove_folder(folder);
}

static void find_launches(Capture *capture) {
    Reading *reading = &capture->reading;
    const Cli *cli = capture->cli;
    Texts entries = paths_in(reading, cli->output, "*");
    for (int i = 0; i < entries.count; i++)
        if (access(saved_path(entries.items[i], LAUNCH_FILE).text, F_OK) == 0 &&
            (cli->force || access(reading_format(reading, "%s.yaml", entries.items[i]), F_OK) != 0))
            texts_add(reading, &capture->launches, entries.items[i]);
    if (!capture->launches.count)
        check(capture,
              FAIL(SEGOPS_ERR_ARGUMENT, "%s has no saved launch%s; name a program after --%s",
                   cli->output, cli->force ? "" : " that lacks a space",
                   cli->force ? "" : ", or pass --force to write the spaces again"));
}

static bool write_space(const Cli *cli, const char *folder) {
    Buffer notes = {0};
    bool wants_hints = false;
    fprintf(stderr, "Checking the saved launch of %s.\n", basename(folder));
    int error = capture_write_space(folder, &(SourceHints){cli->source, cli->flags, cli->build},
                                    &notes, &wants_hints);
    if (!error)
        fprintf(stderr, "%sWrote %s.yaml. To tune it: segtune --space %s.yaml\n",
                buffer_text(&notes), folder, folder);
    else
        fprintf(stderr, "segtune: no space for %s: %s\n", basename(folder), segops_last_error());
    if (error && wants_hints)
        fprintf(
            stderr,
            "The launch is saved, so the program need not run again. Pass what is missing:\n"
            "  segtune capture -o %s [--source FILE.cu] [--flags '-I... -D...'] [--build FOLDER]\n",
            cli->output);
    buffer_free(&notes);
    return !error;
}

static void capture_all(void *context) {
    Capture *capture = context;
    check(capture, read_options(capture->cli, &capture->orders));
    (capture->cli->operand_count ? run_program : find_launches)(capture);
    for (int i = 0; i < capture->launches.count; i++)
        if (!write_space(capture->cli, capture->launches.items[i]) && !capture->has_run)
            capture->status = EXIT_FAILED;
}

int command_capture(const Cli *cli) {
    Capture capture = {.reading.file = "capture", .cli = cli};
    int error = reading_try(&capture.reading, capture_all, &capture);
    int status = error ? cli_fail(cli, error) : capture.status;
    if (error && capture.orders.folder)
        file_remove_folder(capture.orders.folder);
    reading_free(&capture.reading);
    return capture.has_run ? capture.status : status;
}
