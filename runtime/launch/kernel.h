/* Kernels loaded into the current context, and plans bound to them. */
#ifndef RUNTIME_LAUNCH_KERNEL_H
#define RUNTIME_LAUNCH_KERNEL_H

#include "runtime/cuda/driver.h"
#include "runtime/plan/unit.h"

#include <stdatomic.h>

typedef struct kernel {
    CUfunction function;
    /* In place of that, for a call; which may have been seen to use other streams than its own. */
    void (*entry)(void **parameters, segops_call_frame *frame);
    atomic_bool leaves_stream;
    bool has_constants;
    KernelInfo info;
    int max_threads; /* the driver's word, which overrules our own arithmetic */
    /* The last cluster launch that the driver said would fit, as a hash. */
    _Atomic uint64_t fitting_cluster;
    /* Where each constant argument goes, by its position in Op.args; 0 if it is not in this binary.
     */
    CUdeviceptr constants[MAX_ARGS];
    size_t constant_bytes[MAX_ARGS];
    struct copies *copies; /* NULL unless it has constants, and may run on several streams */
} Kernel;

/* Loads the cubin that holds a kernel. A call has none. */
int library_load(const KernelInfo *info, CUlibrary *library);
/* `info` names the kernel in `library`, and its bytes must outlive the kernel. */
int kernel_load(const Plan *plan, CUlibrary library, const KernelInfo *info, Kernel *kernel);
/* Checks that the step would launch with this kernel, and binds it. */
int kernel_bind(Plan *plan, PlannedStep *planned, Kernel *kernel);
/* After all steps are bound: each constant argument must have reached a kernel. */
int kernel_check_constants(const Plan *plan);

enum { MAX_LAUNCH_ATTRIBUTES = 3 };
/* A launch with the attributes that the plain call lacks. */
CUlaunchConfig kernel_launch_config(const Geometry *geometry, CUstream stream,
                                    CUlaunchAttribute *attributes);

#endif
