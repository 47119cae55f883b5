/* Driver functions that tests need and the product does not. */
#ifndef TESTS_SUPPORT_DRIVER_EXTRAS_H
#define TESTS_SUPPORT_DRIVER_EXTRAS_H

#include "runtime/cuda/driver.h"

typedef CUresult (*PFN_cuCtxCreate_v3020)(CUcontext *, unsigned, CUdevice); /* hidden in CUDA 13 */

/* clang-format off */
#define DRIVER_EXTRAS(X) \
    X(CtxCreate, 3020) X(CtxDestroy, 4000) X(CtxPushCurrent, 4000) X(CtxPopCurrent, 4000) \
    X(DevicePrimaryCtxRelease, 11000) X(MemFreeHost, 2000) X(StreamQuery, 2000) \
    X(StreamBeginCapture, 10010) X(StreamEndCapture, 10000) X(GraphInstantiateWithFlags, 11040) \
    X(GraphLaunch, 10000) X(GraphDestroy, 10000) X(GraphExecDestroy, 10000)
/* clang-format on */

typedef struct {
#define DECLARE(name, version) PFN_cu##name##_v##version name;
    DRIVER_EXTRAS(DECLARE)
#undef DECLARE
} DriverExtras;

/* Valid after require_device(). */
extern DriverExtras cu_extra;

/* One that does not follow the default stream. */
CUstream new_stream(void);

/* What is queued on `stream` between graph_begin() and graph_end(). */
typedef struct {
    CUstream stream;
    CUgraph captured;
    CUgraphExec executable;
} TestGraph;

TestGraph graph_begin(void);
void graph_end(TestGraph *graph);
void graph_replay(const TestGraph *graph);
void graph_free(const TestGraph *graph);

/* assert_cuda(cu_extra.GraphLaunch(graph, stream)); */
#define assert_cuda(call) assert_ok(driver_check(call, "the driver"))

#endif
