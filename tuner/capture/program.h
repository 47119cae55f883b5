/* Running a program with the library that saves its launches. */
#ifndef TUNER_CAPTURE_PROGRAM_H
#define TUNER_CAPTURE_PROGRAM_H

#include <stdint.h>

typedef struct {
    const char *folder;         /* absolute; its processes make their own in it */
    const char *pattern, *skip; /* or NULL */
    int64_t most_bytes;
} Orders;

/* Waits for it, and sets its exit status as a shell would. `words` ends with NULL. */
int program_run_captured(const Orders *orders, char *const *words, int *status);

#endif
