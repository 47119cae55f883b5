#include "tuner/capture/program.h"

#include "base/file.h"
#include "tuner/inject/saved.h"
#include "tuner/inject/table.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define INJECTION_VARIABLE "CUDA_INJECTION64_PATH"

static const int stopping[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};
static volatile sig_atomic_t running;

static int find_library(SavedPath *path) {
    static const char *const places[] = {INJECTED_LIBRARY, "../lib/segops/" INJECTED_LIBRARY};
    Buffer folder = {0};
    bool is_found = false;
    int error = file_own_folder(&folder);
    for (size_t i = 0; !error && !is_found && i < COUNT_OF(places); i++)
        is_found = access((*path = saved_path(folder.data, places[i])).text, R_OK) == 0;
    buffer_free(&folder);
    return error || is_found
               ? error
               : FAIL(SEGOPS_ERR_IO, "%s is neither beside segtune nor in ../lib/segops",
                      INJECTED_LIBRARY);
}

static int set_variables(const Orders *orders) {
    SavedPath library;
    TRY(find_library(&library));
    const char *other = getenv(INJECTION_VARIABLE);
    if (other && *other)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s is set: another tool is watching CUDA already",
                    INJECTION_VARIABLE);
    char bytes[24];
    snprintf(bytes, sizeof bytes, "%" PRId64, orders->most_bytes);
    bool failed = setenv(INJECTION_VARIABLE, library.text, 1) ||
                  setenv(FOLDER_VARIABLE, orders->folder, 1) || setenv(BYTES_VARIABLE, bytes, 1) ||
                  setenv(PATTERN_VARIABLE, orders->pattern ? orders->pattern : "", 1) ||
                  setenv(SKIP_VARIABLE, orders->skip ? orders->skip : "", 1);
    return failed ? FAIL_MEMORY() : SEGOPS_OK;
}

/* The terminal's signals reach the program by themselves. Either way, what it saved is still used.
 */
static void pass_on(int number, siginfo_t *info, void *context) {
    (void)context;
    if (running && info->si_code != SI_KERNEL)
        kill(running, number);
}

static int spawn(char *const *words, const sigset_t *blocked, pid_t *child) {
    posix_spawnattr_t attributes;
    sigset_t ignored_here;
    sigemptyset(&ignored_here);
    sigaddset(&ignored_here, SIGXFSZ);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &ignored_here);
    posix_spawnattr_setsigmask(&attributes, blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    int code = posix_spawnp(child, words[0], NULL, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    return code ? FAIL(SEGOPS_ERR_NOT_FOUND, "cannot run %s: %s", words[0], strerror(code))
                : SEGOPS_OK;
}

int program_run_captured(const Orders *orders, char *const *words, int *status) {
    TRY(set_variables(orders));
    signal(SIGCHLD, SIG_DFL);
    sigset_t all, blocked;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &blocked);
    pid_t child = 0;
    int error = spawn(words, &blocked, &child), ended = 0;
    unsetenv(INJECTION_VARIABLE);
    running = error ? 0 : child;
    struct sigaction passing = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO},
                     earlier[COUNT_OF(stopping)];
    for (size_t i = 0; i < COUNT_OF(stopping); i++)
        sigaction(stopping[i], &passing, &earlier[i]);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    while (running && waitpid(child, &ended, 0) < 0 && errno == EINTR)
        continue;
    running = 0;
    for (size_t i = 0; i < COUNT_OF(stopping); i++)
        sigaction(stopping[i], &earlier[i], NULL);
    *status = WIFSIGNALED(ended) ? 128 + WTERMSIG(ended) : WEXITSTATUS(ended);
    return error;
}
