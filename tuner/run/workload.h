/* Workloads: the logs that SEGOPS_RECORD writes, a line of JSON for each shape and count. */
#ifndef TUNER_RUN_WORKLOAD_H
#define TUNER_RUN_WORKLOAD_H

#include "base/arena.h"
#include "base/buffer.h"

typedef struct {
    const char *op, *shape;
    const char *space; /* empty where the log names none */
    const char *data;  /* the folder of a call's inputs, or empty */
    int64_t count;
    size_t line;
} WorkloadEntry;

typedef struct {
    Arena memory;
    WorkloadEntry *entries;
    size_t count;
    /* In a log of one entry to a line, text that is no whole entry is skipped. */
    size_t torn_count;
    Buffer first_torn; /* its place and cause */
} Workload;

/* Call workload_free() even after a failure. Errors name `origin` and the line. */
int workload_parse(const char *origin, const void *bytes, size_t length, Workload *workload);
int workload_read(const char *path, Workload *workload);
void workload_free(Workload *workload);

#endif
