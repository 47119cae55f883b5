/* Runs kernels that were built for the host. One grid at a time: callers hold the lock. */
#ifndef TESTS_DOUBLE_EMULATOR_EMULATOR_H
#define TESTS_DOUBLE_EMULATOR_EMULATOR_H

#include "tests/double/device/machine.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    EmuMachine *machine;
    const EmuKernel *kernel;
    void **params;
    EmuIndex grid, block, cluster;
    unsigned dynamic_shared, local_bytes;
    bool reverse; /* run each block's threads from last to first */
} Grid;

typedef struct {
    int error;          /* a CUresult; the cause has been reported */
    uint64_t switches;  /* between threads that had not ended */
    uint64_t waited_ns; /* the longest sleep of any thread, plus the time spent reading the clock */
} Outcome;

Outcome emulate(const Grid *grid);

#endif
