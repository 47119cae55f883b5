/* Worker processes: segtune, started with a worker's word, exchanges messages over a socket.
 * A worker has its own process group, and kills that group when its parent is gone. */
#ifndef TUNER_PROCESS_CHILD_H
#define TUNER_PROCESS_CHILD_H

#include "base/buffer.h"

#include <stdatomic.h>
#include <sys/types.h>

#define COMPILE_WORKER_WORD "compile-worker"
#define GPU_WORKER_WORD "gpu-worker"
/* The executable for a process that is segtune itself. */
#define OWN_EXECUTABLE "/proc/self/exe"

/* What all the children of one run share. */
typedef struct {
    const char *program;
    atomic_bool stopping; /* once set, nobody waits for a child any more */
} Workers;

typedef struct {
    const Workers *workers;
    pid_t pid; /* 0 while there is no process */
    int socket;
} Child;

typedef enum {
    RECEIVED,
    RECEIVE_CLOSED,
    RECEIVE_TIMED_OUT,
    RECEIVE_STOPPED,
    RECEIVE_NO_MEMORY
} Received;

/* SEGTUNE_STOPPED once the run is stopping. */
int workers_check(const Workers *workers);

/* What it prints goes to the descriptor `output`. */
int child_start(const Workers *workers, const char *word, int output, Child *child);
/* Kills and reaps the child, if there is one. Returns the signal that ended it, or 0. */
int child_stop(Child *child);
/* The error for a receive whose failure is none of the child's doing; else SEGOPS_OK. */
int child_excuse(const Child *child, Received result);

/* In a worker: sets the socket to its parent, whose version is the word after the worker's. */
int child_attach(const char *parent_version, int *socket);

/* A failure to send shows in the next receive. */
void message_send(int socket, const void *bytes, size_t length);
/* Replaces the contents of `message`. */
Received message_receive(int socket, Buffer *message);
/* The same, with a deadline. The time that a busy machine keeps the child waiting for a core does
 * not count, so load alone makes nothing time out. */
Received child_receive(const Child *child, double seconds, Buffer *message);

/* How long the process has been ready to run and had no core, or 0 where Linux does not say. */
double seconds_starved(pid_t pid);

/* Reads what buffer_append() and message_put_text() wrote. Both ends are of one version. */
typedef struct {
    const char *at;
} MessageReader;

void message_put_text(Buffer *message, const char *text);
void message_take(MessageReader *reader, void *value, size_t size);
const char *message_take_text(MessageReader *reader);

#endif
