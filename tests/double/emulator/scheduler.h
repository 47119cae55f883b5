/* The threads of the running cluster. A launch without clusters has clusters of one block. */
#ifndef TESTS_DOUBLE_EMULATOR_SCHEDULER_H
#define TESTS_DOUBLE_EMULATOR_SCHEDULER_H

#include "base/error.h"
#include "tests/double/emulator/emulator.h"

enum { MAX_CLUSTER_BLOCKS = 16, MAX_BLOCK_WARPS = 32, PARTIAL_EXCHANGES = 64 };

typedef struct {
    void *resume; /* NULL until it first waits */
    char *stack;
    EmuIndex index;
    unsigned cluster_phase; /* one more than the phase in which it last arrived */
    uint64_t slept_ns;
} Thread;

/* A thread that has not ended is in one of its warp's other masks, or running. */
typedef struct {
    unsigned live, ready, yielded, at_barrier, at_cluster_barrier, exchanging, converging;
    unsigned rank; /* of its block */
    Thread threads[32];
    /* For each waiting lane: what it waits for, what it brought, and what it gets. */
    uint64_t keys[32];
    unsigned long long offers[32];
    const EmuExchange *results[32];
    EmuExchange whole;
} Warp;

typedef struct {
    EmuIndex index;
    Warp *warps;
    unsigned live;
    EmuTally arriving, released;
} Block;

typedef struct {
    const Grid *grid;
    EmuMachine *machine;
    Outcome outcome;
    unsigned block_count, block_warps;
    Block blocks[MAX_CLUSTER_BLOCKS];
    unsigned live, arrived, phase; /* for the cluster's barrier */
    Warp *warp;                    /* the running thread's */
    unsigned lane;
    bool block_released; /* a barrier has opened, so the block starts again at its first warp */
    int64_t first_clock, last_clock;
} Cluster;

extern Cluster cluster;

/* Runs other threads until the calling one is ready again. */
void scheduler_wait(void);
/* Reports the cause and abandons the grid. */
_Noreturn void scheduler_fault(int error, const char *format, ...) PRINTF_LIKE(2);

/* From sync.c. */
extern const EmuCalls sync_calls;
/* The running thread has ended, so nobody waits for it any more. */
void sync_thread_ended(void);
/* No lane of the warp can run, so those that asked for the active mask get it. */
void sync_converge(Warp *warp);

#endif
