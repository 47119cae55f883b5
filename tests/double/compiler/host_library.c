#include "tests/double/compiler/host_library.h"

#include "base/file.h"
#include "runtime/compile/probe.h"
#include "tests/double/compiler/rewrite.h"
#include "tests/double/state.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef EMULATOR_CHECKSUM
#define EMULATOR_CHECKSUM 0
#endif

char *__cxa_demangle(const char *symbol, char *buffer, size_t *length, int *status); // NOLINT

/* Headers by their own names, for an #include of a macro. It is deep enough for a few "..". */
#define NAMES "names/_/_/_"

/* Runs in the build's folder; $0 is the folder of device headers. Misaligned accesses trap. */
static const char build_script[] =
    "exec g++ -xc++ -std=gnu++17 -Og -w -pipe -shared -fPIC -fno-semantic-interposition "
    "-fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-gnu-unique -fno-strict-aliasing "
    "-fno-asynchronous-unwind-tables -fno-stack-protector -fno-math-errno -fwrapv -fpermissive "
    "-ffp-contract=off -fsanitize=alignment -fsanitize-undefined-trap-on-error -fmax-errors=5 "
    "-fno-diagnostics-show-caret -ftrack-macro-expansion=0 "
    "-I\"$0\" -I. -idirafter " NAMES
    " \"$@\" main.cc -nodefaultlibs -lm -lgcc -lc -Wl,-Bsymbolic,-z,defs "
    "-Wl,-T,\"$0/shared.ld\" -o library.so >log 2>&1";

void kept_path(uint64_t key, const char *suffix, Buffer *path) {
    const char *chosen = getenv("SEGOPS_DOUBLE_CACHE");
    if (chosen && *chosen)
        buffer_printf(path, "%s", chosen);
    else if (!file_own_folder(path))
        buffer_printf(path, "/cache");
    buffer_printf(path, "/%016" PRIx64 "%s", key, suffix);
}

/* The "(" that the text's last ")" closes. */
static char *find_parameters(char *signature) {
    char *at = strrchr(signature, ')');
    for (int depth = 1; depth;) {
        at--;
        depth += (*at == ')') - (*at == '(');
    }
    return at;
}

static void append_kernel_name(const char *symbol, Recipe recipe, Buffer *out) {
    Item lowered;
    EACH_ITEM(&lowered, recipe, ITEM_LOWERED) {
        if (!strcmp(lowered.text, symbol)) {
            buffer_printf(out, "%s", lowered.name);
            return;
        }
    }
    char *signature = strncmp(symbol, "_Z", 2) ? NULL : __cxa_demangle(symbol, NULL, NULL, NULL);
    if (!signature) {
        buffer_printf(out, "::%s", symbol);
        return;
    }
    static const char unnamed[] = "(anonymous namespace)::";
    for (char *at; (at = strstr(signature, unnamed));)
        memset(at, ' ', strlen(unnamed));
    char *parameters = find_parameters(signature);
    int length = (int)(parameters - signature);
    if (!strncmp(signature, "void ", 5)) /* only a template's symbol holds its result */
        buffer_printf(out, "%.*s", length - 5, signature + 5);
    else
        buffer_printf(out, "(void (*)%s)%.*s", parameters, length, signature);
    free(signature);
}

typedef struct {
    Recipe recipe;
    Buffer *out;
} Table;

static int append_entry(const KernelInfo *kernel, void *user) {
    Table *table = user;
    buffer_printf(table->out, "{\"%s\", [](void **emu_params) { emu::call(", kernel->symbol);
    append_kernel_name(kernel->symbol, table->recipe, table->out);
    buffer_printf(table->out, ", emu_params); }},\n");
    return 0;
}

static const char *after(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

static void append_define(const char *definition, Buffer *out) {
    int length = (int)strcspn(definition, "=");
    buffer_printf(out, "#define %.*s %s\n", length, definition,
                  definition[length] ? definition + length + 1 : "1");
}

/* Macros come after the prelude, whose own names they could otherwise replace. */
static void append_options(Recipe recipe, Buffer *out) {
    Item option;
    const char *value;
    EACH_ITEM(&option, recipe, ITEM_OPTION) {
        if ((value = after(option.text, "-D")) || (value = after(option.text, "--define-macro=")))
            append_define(value, out);
        else if ((value = strstr(option.text, "=sm_")))
            buffer_printf(out, "#define __CUDA_ARCH__ %ld0\n", strtol(value + 4, NULL, 10));
    }
}

static int write_file(const char *folder, const char *name, Buffer *text) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    file_make_parents(path);
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    bool written = fd >= 0 && file_write_all(fd, text->data, text->length);
    close(fd);
    buffer_free(text);
    return written ? SEGOPS_OK : FAIL(SEGOPS_ERR_IO, "cannot write %s", path);
}

static int write_sources(const char *folder, Recipe recipe, const void *cubin, size_t bytes) {
    Buffer text = {0};
    Item file;
    int number = 0;
    EACH_ITEM(&file, recipe, ITEM_HEADER) {
        char name[PATH_MAX / 2];
        if (*file.name != '/' && !strstr(file.name, "../../../../")) {
            snprintf(name, sizeof name, NAMES "/%s", file.name);
            buffer_printf(&text, "#include <header-%d>\n", number);
            TRY(write_file(folder, name, &text));
        }
        snprintf(name, sizeof name, "header-%d", number++);
        rewrite_source(file, recipe, &text);
        TRY(write_file(folder, name, &text));
    }
    buffer_printf(&text, "#include <prelude.cuh>\n");
    append_options(recipe, &text);
    EACH_ITEM(&file, recipe, ITEM_SOURCE) { rewrite_source(file, recipe, &text); }
    const char *probe = strstr(buffer_text(&text), "#line 1 \"" PROBE_FILE);
    if (probe) /* only the real compiler is asked for types */
        text.length = (size_t)(probe - text.data);
    buffer_printf(&text, "#line 1 \"kernel table\"\nconst EmuKernel emu_kernels[] = {\n");
    cubin_each_kernel(cubin, bytes, append_entry, &(Table){recipe, &text});
    buffer_printf(&text, "{}};\n");
    return write_file(folder, "main.cc", &text);
}

static void run_compiler(const char *folder, Recipe recipe) {
    Buffer includes = {0};
    file_own_folder(&includes);
    buffer_printf(&includes, "/device");
    char *args[] = {"sh", "-c", (char *)build_script, includes.data, NULL, NULL};
    Item option;
    EACH_ITEM(&option, recipe, ITEM_OPTION) {
        if (strstr(option.text, "std=c++20"))
            args[4] = "-std=gnu++20";
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, folder);
    pid_t child;
    if (!posix_spawn(&child, "/bin/sh", &actions, NULL, args, environ))
        while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
            continue;
    posix_spawn_file_actions_destroy(&actions);
    buffer_free(&includes);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

/* A failed build's folder stays, to be looked at. */
static int build(const char *target, Recipe recipe, const void *cubin, size_t bytes) {
    char folder[PATH_MAX - 32], path[PATH_MAX];
    snprintf(folder, sizeof folder, "%s.XXXXXX", target);
    TRY(file_make_parents(target));
    if (!mkdtemp(folder))
        return FAIL(SEGOPS_ERR_IO, "cannot make %s", folder);
    TRY(write_sources(folder, recipe, cubin, bytes));
    run_compiler(folder, recipe);
    snprintf(path, sizeof path, "%s/library.so", folder);
    if (!rename(path, target))
        return nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    Buffer log = {0};
    snprintf(path, sizeof path, "%s/log", folder);
    file_read(path, SIZE_MAX, &log);
    error_set("g++ failed in %s:\n%s", folder, buffer_text(&log));
    buffer_free(&log);
    return SEGOPS_ERR_COMPILE;
}

/* Each load has its own variables, but the loader maps a file only once. */
static void *open_anew(const char *path) {
    void *open_already = dlopen(path, RTLD_NOW | RTLD_NOLOAD);
    if (!open_already)
        return dlopen(path, RTLD_NOW | RTLD_LOCAL);
    static unsigned copies;
    Buffer bytes = {0}, copy = {0};
    buffer_printf(&copy, "%s.%d.%u", path, (int)getpid(), ++copies);
    if (!file_read(path, SIZE_MAX, &bytes))
        file_replace(copy.data, bytes.data, bytes.length);
    void *library = dlopen(copy.data, RTLD_NOW | RTLD_LOCAL);
    unlink(copy.data);
    buffer_free(&bytes);
    buffer_free(&copy);
    return library;
}

void *host_library_open(Recipe recipe, const void *cubin, size_t bytes) {
    Buffer path = {0};
    kept_path(recipe_hash(EMULATOR_CHECKSUM, recipe), ".so", &path);
    void *library = NULL;
    if (access(path.data, R_OK) && build(path.data, recipe, cubin, bytes))
        report("cannot emulate a kernel: %s", segops_last_error());
    else if (!(library = open_anew(path.data)))
        report("cannot emulate a kernel: %s", dlerror());
    buffer_free(&path);
    return library;
}
