/* A saved launch set up on the GPU, with the program's own cubin. For a process of its own: nothing
 * is ever freed. */
#ifndef TUNER_CAPTURE_STAGE_H
#define TUNER_CAPTURE_STAGE_H

#include "runtime/cuda/driver.h"
#include "tuner/capture/draft.h"

typedef struct {
    CUdeviceptr address; /* 0 for a variable that keeps the value that it is loaded with */
    char *initial;       /* that value */
    bool is_stale;       /* it may differ from what the launch found */
} StagedArray;

typedef struct {
    const Draft *draft;
    CUfunction function;
    void *params[CUBIN_MAX_PARAMS];
    StagedArray arrays[MAX_REGIONS + MAX_POINTERS];
    char *read; /* room for any array */
} Stage;

int stage_open(const Draft *draft, Stage *stage);
/* Launches on what the program's launch found, but with `contents` in the array `index`, unless
 * that is negative. A fault is SEGOPS_ERR_DATA. */
int stage_run(Stage *stage, int index, const char *contents);
/* Into stage->read. */
int stage_read(Stage *stage, int index);
/* SEGOPS_ERR_DATA if a launch has written beside the array. */
int stage_check_margins(Stage *stage, int index);

#endif
