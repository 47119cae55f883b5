/* A configuration, ready to launch in a case. */
#ifndef TUNER_MEASURE_LAUNCH_H
#define TUNER_MEASURE_LAUNCH_H

#include "tuner/measure/buffers.h"

typedef struct {
    Plan plan;
    Config config;
    CUdeviceptr memory; /* its own arrays, with a guard round each */
    const void *pointers[MAX_ARGS];
} Launch;

/* Scratch, and the outputs that are not compared as they are. */
static inline bool launch_owns(const Op *op, int arg) {
    return arg >= op->checked_arg_count || op->args[arg].is_partial || arg_varies(&op->args[arg]);
}

/* After a failure too, the caller frees `memory`. It lacks only that after SEGOPS_ERR_MEMORY. */
int launch_prepare(Harness *harness, const Buffers *buffers, const Config *config, Launch *launch);
int launch_issue(Launch *launch, CUstream stream);
/* After that, leaves in the buffers' outputs what is to be compared. */
int launch_finish(Harness *harness, const Buffers *buffers, const Launch *launch);
/* Runs steps that are not timed, on `plan`'s shape and parameters. */
int program_run(Harness *harness, const Program *program, Plan *plan, const void *const *pointers);
/* Makes the padding of an output, which lies at `data`, the same after every run. */
int padding_blank(Harness *harness, const Buffers *buffers, int arg, CUdeviceptr data);

#endif
