#include "tuner/process/child.h"

#include "tuner/process/system.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILD_SOCKET = 3, MAX_CHILDREN = 1024 };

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

static Received receive_all(int socket, double deadline, char *bytes, size_t length) {
    while (length) {
        ssize_t got = recv(socket, bytes, length, MSG_DONTWAIT);
        if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
            return RECEIVE_CLOSED;
        if (got > 0) {
            bytes += got;
            length -= (size_t)got;
            continue;
        }
        double left_ms = 1e3 * (deadline - now_seconds());
        if (left_ms <= 0)
            return RECEIVE_TIMED_OUT;
        poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, (int)fmin(left_ms + 1, INT_MAX));
    }
    return RECEIVED;
}

Received message_receive(int socket, double seconds, Buffer *message) {
    double deadline = now_seconds() + seconds;
    size_t length = 0;
    buffer_clear(message);
    Received result = receive_all(socket, deadline, (char *)&length, sizeof length);
    if (result == RECEIVED)
        result = receive_all(socket, deadline, must(buffer_extend(message, length)), length);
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
