#include "tuner/process/child.h"

#include "base/file.h"
#include "tuner/process/system.h"
#include "tuner/segtune.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILD_SOCKET = 3, STOP_CHECK_MS = 50 };
/* Most answers come within this time, and need no look at the scheduler. */
static const double PROMPT_SECONDS = 0.02;

int workers_check(const Workers *workers) {
    return workers->stopping ? FAIL(SEGTUNE_STOPPED, "stopped on request") : SEGOPS_OK;
}

static int spawn(const char *program, const char *word, int socket, int output, pid_t *pid) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, socket, CHILD_SOCKET);
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    char *words[] = {"segtune", (char *)word, SEGOPS_VERSION, NULL};
    int result = posix_spawnp(pid, program, &actions, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return result;
}

int child_start(const Workers *workers, const char *word, int output, Child *child) {
    TRY(workers_check(workers));
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return FAIL(SEGOPS_ERR_IO, "cannot start a worker: %s", strerror(errno));
    pid_t pid = 0;
    int result = spawn(workers->program, word, sockets[1], output, &pid);
    close(sockets[1]);
    if (result != 0) {
        close(sockets[0]);
        return FAIL(SEGOPS_ERR_IO, "cannot start %s as a worker: %s", workers->program,
                    strerror(result));
    }
    *child = (Child){workers, pid, sockets[0]};
    return SEGOPS_OK;
}

int child_stop(Child *child) {
    if (!child->pid)
        return 0;
    int status = 0;
    kill(-child->pid, SIGKILL);
    while (waitpid(child->pid, &status, 0) < 0 && errno == EINTR)
        ;
    close(child->socket);
    child->pid = 0;
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

int child_excuse(const Child *child, Received result) {
    return result == RECEIVE_NO_MEMORY ? FAIL_MEMORY() : workers_check(child->workers);
}

static void *outlive_no_parent(void *unused) {
    struct pollfd parent = {.fd = CHILD_SOCKET, .events = POLLRDHUP};
    while (poll(&parent, 1, -1) < 0)
        ;
    kill(0, SIGKILL);
    return unused;
}

int child_attach(const char *parent_version, int *socket) {
    struct stat status;
    if (fstat(CHILD_SOCKET, &status) != 0 || !S_ISSOCK(status.st_mode) || getpgrp() != getpid())
        return FAIL(SEGOPS_ERR_ARGUMENT, "only a tuning run starts a worker");
    if (strcmp(parent_version, SEGOPS_VERSION) != 0)
        return FAIL(SEGOPS_ERR_ARGUMENT, "version " SEGOPS_VERSION " cannot work for libsegtune %s",
                    parent_version);
    fcntl(CHILD_SOCKET, F_SETFD, FD_CLOEXEC); /* or nvcc would hold it open */
    setvbuf(stdout, NULL, _IOLBF, 0);         /* a worker ends by being killed */
    signal(SIGTTOU, SIG_IGN); /* this group is not the terminal's, but may write to it */
    pthread_t watchdog;
    *socket = CHILD_SOCKET;
    return pthread_create(&watchdog, NULL, outlive_no_parent, NULL) ? FAIL_MEMORY() : SEGOPS_OK;
}

static bool send_all(int socket, const char *bytes, size_t length) {
    while (length) {
        ssize_t sent = send(socket, bytes, length, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return false;
        bytes += sent > 0 ? sent : 0;
        length -= sent > 0 ? (size_t)sent : 0;
    }
    return true;
}

void message_send(int socket, const void *bytes, size_t length) {
    if (send_all(socket, (const char *)&length, sizeof length))
        send_all(socket, bytes, length);
}

static Received receive_all(int socket, char *bytes, size_t length) {
    while (length) {
        ssize_t got = recv(socket, bytes, length, 0);
        if (got == 0 || (got < 0 && errno != EINTR))
            return RECEIVE_CLOSED;
        bytes += got > 0 ? got : 0;
        length -= got > 0 ? (size_t)got : 0;
    }
    return RECEIVED;
}

Received message_receive(int socket, Buffer *message) {
    size_t length = 0;
    buffer_clear(message);
    Received result = receive_all(socket, (char *)&length, sizeof length);
    if (result != RECEIVED)
        return result;
    char *bytes = buffer_extend(message, length);
    return bytes ? receive_all(socket, bytes, length) : RECEIVE_NO_MEMORY;
}

/* Also true once the run is stopping. */
static bool becomes_readable(const Child *child, double seconds) {
    struct pollfd wanted = {.fd = child->socket, .events = POLLIN};
    double end = now_seconds() + seconds;
    while (!child->workers->stopping &&
           poll(&wanted, 1, (int)fmin(1e3 * seconds + 1, STOP_CHECK_MS)) <= 0) {
        seconds = end - now_seconds();
        if (seconds <= 0)
            return false;
    }
    return true;
}

double seconds_starved(pid_t pid) {
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/schedstat", (int)pid);
    Buffer text = {0};
    const char *second = file_read(path, 256, &text) ? NULL : strchr(buffer_text(&text), ' ');
    double seconds = second ? 1e-9 * (double)strtoull(second, NULL, 10) : 0;
    buffer_free(&text);
    return seconds;
}

static bool answers_in_time(const Child *child, double seconds) {
    if (becomes_readable(child, PROMPT_SECONDS))
        return true;
    double starved = seconds_starved(child->pid);
    do {
        if (becomes_readable(child, seconds))
            return true;
        seconds = seconds_starved(child->pid) - starved;
        starved += seconds;
    } while (seconds > PROMPT_SECONDS);
    return false;
}

Received child_receive(const Child *child, double seconds, Buffer *message) {
    if (!answers_in_time(child, seconds))
        return RECEIVE_TIMED_OUT;
    return child->workers->stopping ? RECEIVE_STOPPED : message_receive(child->socket, message);
}

void message_put_text(Buffer *message, const char *text) {
    buffer_append(message, text, strlen(text) + 1);
}

void message_take(MessageReader *reader, void *value, size_t size) {
    memcpy(value, reader->at, size);
    reader->at += size;
}

const char *message_take_text(MessageReader *reader) {
    const char *text = reader->at;
    reader->at += strlen(text) + 1;
    return text;
}
