/* Compiles with nvcc, in a private folder. */
#include "base/file.h"
#include "runtime/compile/backend.h"
#include "runtime/compile/unit.h"
#include "runtime/cuda/toolkit.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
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
    return status ? fail_with_log(buffer_text(output), NULL) : SEGOPS_OK;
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

static int write_text(Workshop *shop, const char *name) {
    TRY(buffer_check(&shop->text));
    return file_replace(path_in(shop, name).text, buffer_text(&shop->text), shop->text.length);
}

static int write_unit(Workshop *shop) {
    Unit unit;
    TRY(unit_make(shop->job->request, &(Bundle){0}, &shop->job->arena, &unit));
    for (size_t i = 0; i < unit.count; i++)
        TRY(file_replace(path_in(shop, unit.names[i]).text, unit.texts[i], strlen(unit.texts[i])));
    buffer_printf(&shop->text, "%s", unit.root);
    if (shop->job->request->instance)
        buffer_printf(&shop->text,
                      "#line 1 \"<kernel name>\"\n"
                      "__device__ void *" INSTANCE_POINTER " = (void *)%s;\n",
                      shop->job->request->instance);
    return write_text(shop, "unit.cu");
}

/* nvcc splits paths at commas and hands them to a shell, so it only sees links with plain names. */
static int link_include_folders(Workshop *shop) {
    const Source *source = shop->job->request->source;
    for (size_t i = 0; source->on_disk && i < source->include_count; i++) {
        char name[32], target[PATH_MAX];
        snprintf(name, sizeof name, "include%zu", i);
        Path link = path_in(shop, name);
        if (!realpath(source->include_folders[i], target))
            continue;
        if (symlink(target, link.text) != 0)
            return FAIL(SEGOPS_ERR_IO, "cannot make %s: %s", link.text, strerror(errno));
        words_add(&shop->options, "-I%s", link.text);
    }
    return SEGOPS_OK;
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
        return fail_with_log(buffer_text(&shop->text), NULL);
    buffer_clear(&shop->text);
    return file_read(path_in(shop, output).text, MAX_OUTPUT_BYTES, result);
}

/* In PTX, the pointer to the instance is a line that spells out its lowered name. The line is
 * blanked once read, so the binary holds nothing but the user's code. */
static int take_symbol(Buffer *ptx, Compilation *job) {
    char *start = strstr(ptx->data, " " INSTANCE_POINTER " = ");
    if (!start)
        return FAIL(SEGOPS_ERR_COMPILE, "'%s' is not a kernel", job->request->instance);
    const char *symbol = strchr(start, '=') + 2;
    buffer_append(&job->symbol, symbol, strcspn(symbol, ";\n"));
    while (start > ptx->data && start[-1] != '\n')
        start--;
    if (!strstr(start, ".section\t.debug_info")) /* which would refer to the pointer */
        memset(start, ' ', strcspn(start, "\n"));
    return SEGOPS_OK;
}

static int compile_in(Workshop *shop) {
    Compilation *job = shop->job;
    words_add(&shop->environment, "TMPDIR=%s", shop->folder);
    for (char **setting = environ; setting && *setting; setting++)
        if (strncmp(*setting, "TMPDIR=", strlen("TMPDIR=")) != 0)
            words_add(&shop->environment, "%s", *setting);
    words_add_options(&shop->options, job);
    TRY(link_include_folders(shop));
    TRY(write_unit(shop));
    if (!job->request->instance)
        return translate(shop, "-cubin", "unit.cu", "unit.cubin", &job->cubin);
    TRY(translate(shop, "-ptx", "unit.cu", "unit.ptx", &shop->text));
    TRY(take_symbol(&shop->text, job));
    TRY(write_text(shop, "unit.ptx"));
    return translate(shop, "-cubin", "unit.ptx", "unit.cubin", &job->cubin);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    remove(path);
    return 0;
}

int nvcc_compile(Compilation *job) {
    Workshop shop = {.job = job, .environment.arena = &job->arena, .options.arena = &job->arena};
    const char *root = secure_getenv("TMPDIR");
    if (!root || *root != '/' || strpbrk(root, ",$`\"\\") || strlen(root) > sizeof shop.folder / 2)
        root = "/tmp";
    snprintf(shop.folder, sizeof shop.folder, "%s/segops-nvcc-XXXXXX", root);
    if (!mkdtemp(shop.folder))
        return FAIL(SEGOPS_ERR_IO, "cannot make a folder for nvcc in %s: %s", root,
                    strerror(errno));
    int error = compile_in(&shop);
    nftw(shop.folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    buffer_free(&shop.text);
    return error;
}
