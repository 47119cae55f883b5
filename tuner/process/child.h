/* Worker processes: copies of this executable that exchange messages over a socket. A worker has
 * its own process group, and kills that group when its parent is gone. */
#ifndef TUNER_PROCESS_CHILD_H
#define TUNER_PROCESS_CHILD_H

#include "base/buffer.h"

#include <sys/types.h>

typedef struct {
    pid_t pid; /* 0 while there is no process */
    int socket;
} Child;

typedef enum { RECEIVED, RECEIVE_CLOSED, RECEIVE_TIMED_OUT } Received;

int child_start(const char *word, Child *child);
/* Kills and reaps the child, if there is one. Returns the signal that ended it, or 0. */
int child_stop(Child *child);
/* Kills every child, for a process that is about to exit. Threads that then try to talk to one are
 * held for good, so that none takes its death for a candidate's fault. */
void children_abandon(void);

/* In a worker: returns the socket to its parent, or -1 if segtune did not start it. */
int child_attach(void);

/* A failure to send shows in the next receive. */
void message_send(int socket, const void *bytes, size_t length);
/* Replaces the contents of `message`. */
Received message_receive(int socket, Buffer *message);
/* The same, with a deadline. The time that a busy machine keeps the child waiting for a core does
 * not count, so load alone makes nothing time out. */
Received child_receive(const Child *child, double seconds, Buffer *message);

/* Reads what buffer_append() and message_put_text() wrote. Both ends are one executable. */
typedef struct {
    const char *at;
} MessageReader;

void message_put_text(Buffer *message, const char *text);
void message_take(MessageReader *reader, void *value, size_t size);
const char *message_take_text(MessageReader *reader);

#endif
