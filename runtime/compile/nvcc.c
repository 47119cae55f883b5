/* Compiles with nvcc, in a private folder. */
#include "base/file.h"
#include "runtime/compile/call.h"
#include "runtime/compile/log.h"
#include "runtime/compile/notes.h"
#include "runtime/compile/probe.h"
#include "runtime/compile/unit.h"
#include "runtime/cuda/toolkit.h"
#include "runtime/space/options.h"
#include "runtime/space/vetting.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define INSTANCE_POINTER "segops_instance_pointer"

enum { MAX_OUTPUT_BYTES = 1 << 30 };

/* The child stays in our process group, so whoever ends the group ends it too. Returns an errno. */
static int spawn(const char *const *command, char *const *environment, int output, pid_t *child) {
    posix_spawn_file_actions_t actions;
    int code = posix_spawn_file_actions_init(&actions);
    if (code)
        return code;
    code = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (!code)
        code = posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    if (!code)
        code = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (!code)
        code = posix_spawn(child, command[0], &actions, NULL, (char *const *)command, environment);
    posix_spawn_file_actions_destroy(&actions);
    return code;
}

static void drain(int fd, Buffer *output) {
    char chunk[4096];
    for (ssize_t got; (got = read(fd, chunk, sizeof chunk)) != 0;) {
        if (got > 0)
            buffer_append(output, chunk, (size_t)got);
        else if (errno != EINTR)
            return;
    }
}

/* A failure counts as the source's only where the log says so. */
static int fail_run(const char *log) {
    int error = log_machine_error(log);
    if (error || log_blames_request(log))
        return log_fail(error ? error : SEGOPS_ERR_COMPILE, log, NULL);
    return log_fail(SEGOPS_ERR_NO_COMPILER, log, "nvcc or its host compiler does not work");
}

/* Appends what the command prints. If it fails, that is also the message. */
static int run(const char *const *command, char *const *environment, Buffer *output) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return FAIL(SEGOPS_ERR_IO, "cannot run %s: %s", command[0], strerror(errno));
    pid_t child;
    int code = spawn(command, environment, ends[1], &child), status = 0;
    close(ends[1]);
    drain(ends[0], output);
    close(ends[0]);
    if (code)
        return FAIL(SEGOPS_ERR_NO_COMPILER, "cannot run %s: %s", command[0], strerror(code));
    /* Where the program ignores SIGCHLD there is no status, and missing output tells instead. */
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    TRY(buffer_check(output));
    if (WIFSIGNALED(status))
        return FAIL(SEGOPS_ERR_IO, "nvcc was ended by signal %d", WTERMSIG(status));
    return status ? fail_run(buffer_text(output)) : SEGOPS_OK;
}

static int describe_nvcc(const char *path, Buffer *output, CompilerInfo *nvcc) {
    if (run((const char *[]){path, "--version", NULL}, environ, output) ||
        run((const char *[]){path, "--list-gpu-code", NULL}, environ, output))
        return FAIL(SEGOPS_ERR_NO_COMPILER, "%s does not work: %s", path, segops_last_error());
    *nvcc = (CompilerInfo){.name = "nvcc"};
    snprintf(nvcc->path, sizeof nvcc->path, "%s", path);
    char *at = strstr(buffer_text(output), "release ");
    if (!at)
        return FAIL(SEGOPS_ERR_NO_COMPILER, "%s does not tell its version as nvcc does", path);
    int major = (int)strtol(at + strlen("release "), &at, 10);
    int minor = *at == '.' ? (int)strtol(at + 1, &at, 10) : 0;
    while (nvcc->target_count < MAX_TARGETS && (at = strstr(at, "sm_")))
        nvcc->targets[nvcc->target_count++] = (int)strtol(at + strlen("sm_"), &at, 10);
    nvcc->version = 1000 * major + 10 * minor;
    return SEGOPS_OK;
}

static int find_nvcc(CompilerInfo *nvcc) {
    Buffer path = {0}, output = {0};
    int error = toolkit_find_nvcc(&path);
    if (!error)
        error = describe_nvcc(path.data, &output, nvcc);
    buffer_free(&path);
    buffer_free(&output);
    return error;
}

int nvcc_load(const CompilerInfo **compiler) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static CompilerInfo nvcc;
    pthread_mutex_lock(&lock);
    int error = nvcc.version ? SEGOPS_OK : find_nvcc(&nvcc);
    pthread_mutex_unlock(&lock);
    TRY(error);
    if (!toolkit_allows_major(nvcc.version / 1000))
        return FAIL(SEGOPS_ERR_NO_COMPILER,
                    "this driver is too old for code from %s: set NVCC to the one from CUDA 12",
                    nvcc.path);
    *compiler = &nvcc;
    return SEGOPS_OK;
}

typedef struct {
    Compilation *job;
    char folder[PATH_MAX / 2];
    Words environment, options;
    Buffer text; /* of whichever file or log is at hand */
} Workshop;

typedef struct {
    char text[PATH_MAX];
} Path;

static Path path_in(const Workshop *shop, const char *name) {
    Path path;
    snprintf(path.text, sizeof path.text, "%s/%s", shop->folder, name);
    return path;
}

static int write_file(const Workshop *shop, const char *name, const char *text) {
    Path path = path_in(shop, name);
    bool failed = file_make_parents(path.text) || file_replace(path.text, text, strlen(text));
    return failed ? SEGOPS_ERR_IO : SEGOPS_OK;
}

/* Empties the text. */
static int write_text(Workshop *shop, const char *name) {
    TRY(buffer_check(&shop->text));
    TRY(write_file(shop, name, buffer_text(&shop->text)));
    buffer_clear(&shop->text);
    return SEGOPS_OK;
}

/* They lie so deep that no ".." in a spelling leaves the workshop. nvcc reads a header with an
 * absolute name where it lies. */
static int write_aliases(Workshop *shop, const Unit *unit) {
    size_t depth = 0;
    for (size_t i = unit->first_alias; i < unit->count; i++) {
        size_t climbs = 0;
        for (const char *at = unit->names[i]; (at = strstr(at, "..")); at += 2)
            climbs++;
        depth = climbs > depth ? climbs : depth;
    }
    char folder[PATH_MAX / 4] = "names", name[PATH_MAX / 2];
    for (size_t length = strlen(folder); depth--; length += 2)
        if (snprintf(folder + length, sizeof folder - length, "/_") >=
            (int)(sizeof folder - length))
            return FAIL(SEGOPS_ERR_COMPILE, "a header's name climbs too many folders");
    for (size_t i = unit->first_alias; i < unit->count; i++) {
        if (snprintf(name, sizeof name, "%s/%s", folder, unit->names[i]) >= (int)sizeof name)
            return FAIL(SEGOPS_ERR_COMPILE, "the header's name %s is too long", unit->names[i]);
        if (*unit->names[i] != '/')
            TRY(write_file(shop, name, unit->texts[i]));
    }
    /* In this order, an #include_next in one of our copies goes on to the system's folders. */
    words_add(&shop->options, "-I%s", path_in(shop, folder).text);
    words_add(&shop->options, "-I%s", path_in(shop, "files").text);
    return SEGOPS_OK;
}

static int write_unit(Workshop *shop) {
    Compilation *job = shop->job;
    Unit unit;
    TRY(unit_make(job, &(Bundle){0}, &unit));
    for (size_t i = 0; i < unit.first_alias; i++) {
        char name[64];
        snprintf(name, sizeof name, "files/%s", unit.names[i]);
        TRY(write_file(shop, name, unit.texts[i]));
    }
    TRY(write_aliases(shop, &unit));
    if (job->request->call_types) {
        call_append_support(&shop->text);
        buffer_printf(&shop->text, "%s", unit.root);
        call_append_entry(job->request, &shop->text);
        return write_text(shop, "unit.cu");
    }
    buffer_printf(&shop->text, "%s", unit.root);
    if (job->request->instance)
        buffer_printf(&shop->text,
                      "#line 1 \"<kernel name>\"\n"
                      "__device__ void *" INSTANCE_POINTER " = (void *)%s;\n",
                      job->request->instance);
    probe_append(job, &shop->text);
    if (probe_count(job))
        buffer_printf(&shop->text, "template <class> __device__ char " PROBE_REPORT ";\n");
    for (size_t i = 0; i < probe_count(job); i++)
        buffer_printf(&shop->text, "template __device__ char " PROBE_REPORT "<" PROBE_TYPES ">;\n",
                      i);
    return write_text(shop, "unit.cu");
}

static void append_host_option(const char *option, Buffer *text) {
    for (const char *at = option; *at; at++)
        buffer_printf(text, "%s%c", strchr("\\'\" \t\n", *at) ? "\\" : "", *at);
    buffer_printf(text, "\n");
}

/* The toolkit's libraries, such as cuBLAS, may be off the loader's path. */
static int add_call_options(Workshop *shop) {
    const char *nvcc = shop->job->compiler->path;
    call_append_host_options(&shop->text);
    buffer_printf(&shop->text, "-Wl,--version-script=%s\n", path_in(shop, "exports").text);
    for (int wide = 0; wide < 2; wide++) {
        char option[PATH_MAX + 32];
        snprintf(option, sizeof option, "-Wl,-rpath=%.*s/../lib%s",
                 (int)(strrchr(nvcc, '/') - nvcc), nvcc, wide ? "64" : "");
        append_host_option(option, &shop->text);
    }
    words_add(&shop->options, "-lcuda");
    words_add(&shop->options, "--keep");
    words_add(&shop->options, "--keep-dir=%s", shop->folder);
    words_add(&shop->options, "-MD"); /* the host compiler runs again, on text with no #include */
    words_add(&shop->options, "-MF=%s", path_in(shop, "unit.d").text);
    return write_file(shop, "exports", call_exports);
}

/* nvcc pastes its options into shell commands. So macros and the host compiler's options, which may
 * hold any text, go in a file that only the host compiler reads. */
static int write_options(Workshop *shop) {
    const CompileRequest *request = shop->job->request;
    words_add_defaults(&shop->options, shop->job);
    if (request->call_types)
        append_host_option("-O2", &shop->text);
    for (size_t i = 0; i < request_option_count(request); i++) {
        const char *option = request_option(request, i), *fault = shell_text_fault(option);
        if (strncmp(option, HOST_OPTION, strlen(HOST_OPTION)) == 0)
            append_host_option(option + strlen(HOST_OPTION), &shop->text);
        else if (strncmp(option, "-D", 2) == 0 || strncmp(option, "-U", 2) == 0)
            append_host_option(option, &shop->text);
        else if (fault)
            return FAIL(SEGOPS_ERR_COMPILE, "the option %s is refused: %s", option, fault);
        else if (!option_is_target(option))
            words_add(&shop->options, "%s", option);
    }
    if (request->call_types)
        TRY(add_call_options(shop));
    else
        buffer_printf(&shop->text, "-MD -MF %s\n", path_in(shop, "unit.d").text);
    words_add(&shop->options, HOST_OPTION "@%s", path_in(shop, "host.options").text);
    return write_text(shop, "host.options");
}

/* Notes the headers in the host compiler's list, a rule for make, that are not our own copies. */
static int note_headers(Workshop *shop) {
    Buffer rule = {0};
    int error = file_read(path_in(shop, "unit.d").text, MAX_OUTPUT_BYTES, &rule);
    for (char *at = rule.data; !error && *(at += strspn(at, " \n"));) {
        char *path = at, *end = at;
        for (; *at && *at != ' ' && *at != '\n'; at++) {
            at += (*at == '\\' && at[1] && strchr(" #", at[1])) || (*at == '$' && at[1] == '$');
            *end++ = *at;
        }
        at += *at != '\0';
        *end = '\0';
        if (*path == '/' && strncmp(path, shop->folder, strlen(shop->folder)) != 0)
            notes_add_installed(path, &shop->job->notes);
    }
    buffer_free(&rule);
    return error == SEGOPS_ERR_NOT_FOUND ? SEGOPS_ERR_IO : error;
}

/* Appends the file that nvcc makes from `input` to `result`, which may be the workshop's text. */
static int translate(Workshop *shop, const char *phase, const char *input, const char *output,
                     Buffer *result) {
    Words command = {.arena = &shop->job->arena};
    words_add(&command, "%s", shop->job->compiler->path);
    words_add(&command, "%s", phase);
    for (size_t i = 0; i < shop->options.count; i++)
        words_add(&command, "%s", shop->options.items[i]);
    words_add(&command, "--output-file=%s", path_in(shop, output).text);
    words_add(&command, "%s", path_in(shop, input).text);
    if (command.failed || shop->options.failed || shop->environment.failed)
        return FAIL_MEMORY();
    buffer_clear(&shop->text);
    TRY(run(command.items, (char *const *)shop->environment.items, &shop->text));
    if (access(path_in(shop, output).text, F_OK) != 0)
        return fail_run(buffer_text(&shop->text));
    buffer_clear(&shop->text);
    return file_read(path_in(shop, output).text, MAX_OUTPUT_BYTES, result);
}

/* Blanks a variable of ours once it is read, so the binary holds nothing but the user's code. */
static void blank_line(const Buffer *ptx, char *inside) {
    while (inside > ptx->data && inside[-1] != '\n')
        inside--;
    if (!strstr(inside, ".section\t.debug_info")) /* which would refer to the variable */
        memset(inside, ' ', strcspn(inside, "\n"));
}

/* In PTX, the pointer to the instance is a line that spells out its lowered name. */
static int take_symbol(Buffer *ptx, Compilation *job) {
    char *start = strstr(ptx->data, " " INSTANCE_POINTER " = ");
    if (!start)
        return FAIL(SEGOPS_ERR_COMPILE, "'%s' is not a kernel", job->request->instance);
    const char *symbol = strchr(start, '=') + 2;
    buffer_append(&job->symbol, symbol, strcspn(symbol, ";\n"));
    blank_line(ptx, start);
    return SEGOPS_OK;
}

static void take_reports(Buffer *ptx, Compilation *job) {
    for (char *at = ptx->data; (at = strstr(at, PROBE_REPORT));) {
        size_t length = strcspn(at, "\n");
        if (at[length - 1] == ';') {
            buffer_printf(&job->reports, "%.*s\n", (int)length, at);
            blank_line(ptx, at);
        }
        at += length;
    }
}

/* The name of the cubin that nvcc keeps differs by version. */
static int build_library(Workshop *shop) {
    Buffer cubin = {0};
    glob_t kept;
    TRY(translate(shop, "-shared", "unit.cu", "call.so", &shop->text));
    TRY(note_headers(shop));
    if (glob(path_in(shop, "unit*.cubin").text, 0, NULL, &kept) != 0)
        return FAIL(SEGOPS_ERR_COMPILE,
                    "the options ask for something other than a library with a cubin");
    int error = file_read(kept.gl_pathv[0], MAX_OUTPUT_BYTES, &cubin);
    globfree(&kept);
    if (!error)
        error = call_take_results(&shop->text, &cubin, shop->job);
    buffer_free(&cubin);
    return error;
}

static int compile_in(Workshop *shop) {
    Compilation *job = shop->job;
    words_add(&shop->environment, "TMPDIR=%s", shop->folder);
    words_add(&shop->environment, "LC_ALL=C"); /* the log is searched for English words */
    for (char **setting = environ; setting && *setting; setting++)
        if (strncmp(*setting, "TMPDIR=", strlen("TMPDIR=")) != 0 &&
            strncmp(*setting, "LC_ALL=", strlen("LC_ALL=")) != 0 &&
            !options_cover_setting(*setting))
            words_add(&shop->environment, "%s", *setting);
    TRY(write_options(shop));
    TRY(write_unit(shop));
    if (job->request->call_types)
        return build_library(shop);
    if (!job->request->instance && !probe_count(job)) {
        TRY(translate(shop, "-cubin", "unit.cu", "unit.cubin", &job->cubin));
        return note_headers(shop);
    }
    TRY(translate(shop, "-ptx", "unit.cu", "unit.ptx", &shop->text));
    TRY(note_headers(shop));
    if (job->request->instance)
        TRY(take_symbol(&shop->text, job));
    take_reports(&shop->text, job);
    TRY(write_text(shop, "unit.ptx"));
    return translate(shop, "-cubin", "unit.ptx", "unit.cubin", &job->cubin);
}

static int compile_in_new_folder(Compilation *job) {
    Workshop shop = {.job = job, .environment.arena = &job->arena, .options.arena = &job->arena};
    const char *root = secure_getenv("TMPDIR");
    if (!root || *root != '/' || shell_text_fault(root) || strchr(root, ',') ||
        strlen(root) > sizeof shop.folder / 2)
        root = "/tmp";
    snprintf(shop.folder, sizeof shop.folder, "%s/segops-nvcc-XXXXXX", root);
    if (!mkdtemp(shop.folder))
        return FAIL(SEGOPS_ERR_IO, "cannot make a folder for nvcc in %s: %s", root,
                    strerror(errno));
    int error = compile_in(&shop);
    file_remove_folder(shop.folder);
    buffer_free(&shop.text);
    return error;
}

/* An error in an installed header, or one of nvcc's own, may come from a host compiler that it
 * cannot use. Then an empty source fails too. */
int nvcc_compile(Compilation *job) {
    int error = compile_in_new_folder(job);
    const Source *source = job->request->source;
    if (error != SEGOPS_ERR_COMPILE || log_is_about(segops_last_error(), source))
        return error;
    char message[ERROR_MESSAGE_BYTES];
    snprintf(message, sizeof message, "%s", segops_last_error());
    Source empty = {.file = {"<empty>", "", 0}, .compiler = COMPILER_NVCC};
    Compilation control = {.request = &(CompileRequest){.source = &empty},
                           .compiler = job->compiler,
                           .target = job->target,
                           .probed = ""};
    error = compile_in_new_folder(&control);
    compilation_free(&control);
    return error ? FAIL(error == SEGOPS_ERR_COMPILE ? SEGOPS_ERR_NO_COMPILER : error,
                        "nvcc cannot compile even an empty file: %s", segops_last_error())
                 : FAIL(SEGOPS_ERR_COMPILE, "%s", message);
}
