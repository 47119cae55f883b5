/* Collects the start of what a worker prints, as a kernel may print from every thread. */
#ifndef TUNER_PROCESS_PRINTED_H
#define TUNER_PROCESS_PRINTED_H

#include <stddef.h>

enum { PRINTED_KEPT_BYTES = 1500 };

/* Start from {0}. */
typedef struct {
    int fd;                            /* for the worker to write to */
    char text[PRINTED_KEPT_BYTES + 1]; /* with '?' for what a terminal would take as a command */
    size_t bytes;                      /* of all that was printed */
} Printed;

/* Does nothing to one that is open. */
int printed_open(Printed *printed);
/* Takes what has been written since the last call. */
void printed_collect(Printed *printed);
void printed_close(Printed *printed);

#endif
