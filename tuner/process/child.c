#include "tuner/process/child.h"

#include "base/file.h"
#include "tuner/process/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILD_SOCKET = 3, MAX_CHILDREN = 1024 };
/* Most answers come within this time, and need no look at the scheduler. */
static const double PROMPT_SECONDS = 0.02;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pid_t children[MAX_CHILDREN];
static atomic_bool abandoned;

static void replace_pid(pid_t old, pid_t new) {
    for (int i = 0; i < MAX_CHILDREN; i++)
        if (children[i] == old) {
            children[i] = new;
            return;
        }
}

static int spawn(const char *word, int socket, pid_t *pid) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, CHILD_SOCKET);
    /* What a kernel prints must not mix with --json. */
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    char *words[] = {"segtune", (char *)word, NULL};
    int result = posix_spawn(pid, "/proc/self/exe", &actions, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return result;
}

int child_start(const char *word, Child *child) {
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return FAIL(SEGOPS_ERR_IO, "cannot start a worker: %s", strerror(errno));
    pid_t pid = 0;
    pthread_mutex_lock(&lock);
    int result = spawn(word, sockets[1], &pid);
    if (result == 0)
        replace_pid(0, pid);
    pthread_mutex_unlock(&lock);
    close(sockets[1]);
    if (result != 0) {
        close(sockets[0]);
        return FAIL(SEGOPS_ERR_IO, "cannot start a worker: %s", strerror(result));
    }
    *child = (Child){pid, sockets[0]};
    return SEGOPS_OK;
}

static int kill_and_reap(pid_t pid) {
    int status = 0;
    kill(-pid, SIGKILL);
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        ;
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

int child_stop(Child *child) {
    if (!child->pid)
        return 0;
    pthread_mutex_lock(&lock);
    replace_pid(child->pid, 0);
    pthread_mutex_unlock(&lock);
    int signal_number = kill_and_reap(child->pid);
    close(child->socket);
    *child = (Child){0};
    return signal_number;
}

void children_abandon(void) {
    abandoned = true;
    pthread_mutex_lock(&lock); /* and never unlocked, so that no new child starts */
    for (int i = 0; i < MAX_CHILDREN; i++)
        if (children[i])
            kill_and_reap(children[i]);
}

static void *outlive_no_parent(void *unused) {
    struct pollfd parent = {.fd = CHILD_SOCKET, .events = POLLRDHUP};
    while (poll(&parent, 1, -1) < 0)
        ;
    kill(0, SIGKILL);
    return unused;
}

int child_attach(void) {
    struct stat status;
    if (fstat(CHILD_SOCKET, &status) != 0 || !S_ISSOCK(status.st_mode) || getpgrp() != getpid())
        return -1;
    fcntl(CHILD_SOCKET, F_SETFD, FD_CLOEXEC); /* or nvcc would hold it open */
    setvbuf(stdout, NULL, _IOLBF, 0);         /* a worker ends by being killed */
    signal(SIGTTOU, SIG_IGN); /* this group is not the terminal's, but may write to it */
    pthread_t watchdog;
    return pthread_create(&watchdog, NULL, outlive_no_parent, NULL) == 0 ? CHILD_SOCKET : -1;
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
    return result == RECEIVED ? receive_all(socket, must(buffer_extend(message, length)), length)
                              : result;
}

static bool becomes_readable(int socket, double seconds) {
    struct pollfd wanted = {.fd = socket, .events = POLLIN};
    double end = now_seconds() + seconds;
    while (poll(&wanted, 1, (int)fmin(1e3 * seconds + 1, INT_MAX)) <= 0) {
        seconds = end - now_seconds();
        if (seconds <= 0)
            return false;
    }
    return true;
}

/* How long the process has been ready to run and had no core, or 0 where Linux does not say. */
static double seconds_starved(pid_t pid) {
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/schedstat", (int)pid);
    Buffer text = {0};
    const char *second = file_read(path, 256, &text) ? NULL : strchr(buffer_text(&text), ' ');
    double seconds = second ? 1e-9 * (double)strtoull(second, NULL, 10) : 0;
    buffer_free(&text);
    return seconds;
}

static bool answers_in_time(const Child *child, double seconds) {
    if (becomes_readable(child->socket, PROMPT_SECONDS))
        return true;
    double starved = seconds_starved(child->pid);
    do {
        if (becomes_readable(child->socket, seconds))
            return true;
        seconds = seconds_starved(child->pid) - starved;
        starved += seconds;
    } while (seconds > PROMPT_SECONDS);
    return false;
}

Received child_receive(const Child *child, double seconds, Buffer *message) {
    Received result = answers_in_time(child, seconds) ? message_receive(child->socket, message)
                                                      : RECEIVE_TIMED_OUT;
    while (abandoned)
        pause();
    return result;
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
