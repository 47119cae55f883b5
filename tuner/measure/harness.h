/* The tuner's own kernels and memory, on one stream of the current context. */
#ifndef TUNER_MEASURE_HARNESS_H
#define TUNER_MEASURE_HARNESS_H

#include "runtime/compile/compile.h"
#include "runtime/launch/context.h"
#include "runtime/launch/kernel.h"
#include "tuner/measure/harness.cuh"

#define HARNESS_PREFIX "segtune_"
#define HARNESS_START_KERNEL "segtune_start"

typedef enum {
    KERNEL_GENERATE,
    KERNEL_SET,
    KERNEL_COPY,
    KERNEL_BLANK,
    KERNEL_GATHER,
    KERNEL_POISON,
    KERNEL_COMPARE,
    KERNEL_SURVEY,
    KERNEL_AUDIT,
    KERNEL_NUDGE,
    KERNEL_OBSERVE,
    KERNEL_PAINT,
    KERNEL_CHECKSUM,
    KERNEL_SET_GUARDS,
    KERNEL_CHECK_GUARDS,
    KERNEL_WAIT,
    KERNEL_START,
    KERNEL_NOTHING,
    KERNEL_NOTHING_LARGE,
    KERNEL_COUNT
} HarnessKernel;

typedef struct {
    const Context *context;
    CUstream stream;
    bool is_guest; /* in a program, which gets all freed memory back at once */
    Map binaries, kernels;
    CUfunction functions[KERNEL_COUNT]; /* NULL until harness_load() */
    int loaded_calls;
    CUdeviceptr notes; /* where kernels leave what the host reads next */
} Harness;

enum { HARNESS_NOTES_BYTES = (MAX_ARGS + 1) * sizeof(Findings) };

/* The harness is in parts, which can compile at once. Each must be added before harness_load(). */
enum { HARNESS_PARTS = 7 };
void harness_request(int part, int cc, CompileRequest *request, uint64_t *key);

/* Call harness_close() even after a failure. */
int harness_open(const Context *context, CUstream stream, Harness *harness);
void harness_close(Harness *harness);
/* Keeps a copy of the binary. */
int harness_add_binary(Harness *harness, uint64_t key, const void *bytes, size_t length);
int harness_load(Harness *harness);
/* Binds a plan to the binaries that were added. */
int harness_bind(Harness *harness, Plan *plan);

int harness_allocate(Harness *harness, int64_t bytes, CUdeviceptr *memory);
void harness_free(Harness *harness, CUdeviceptr memory);
int harness_wait(Harness *harness);
/* Waits for the GPU. */
int harness_read(Harness *harness, void *to, CUdeviceptr from, size_t bytes);

/* Launches enough threads for `items`. `params` holds the address of each parameter. */
int harness_launch(Harness *harness, HarnessKernel kernel, int64_t items,
                   const void *const *params);
#define HARNESS_LAUNCH(harness, kernel, items, ...)                                                \
    harness_launch(harness, kernel, items, (const void *[]){__VA_ARGS__})
/* Sets each byte of memory that is aligned and sized in multiples of 8. */
int harness_set(Harness *harness, CUdeviceptr memory, int64_t bytes, int byte);
/* Copies as many elements as `array` has. */
int harness_copy(Harness *harness, Array array, CUdeviceptr to, CUdeviceptr from);

Array array_of(CUdeviceptr data, segops_type type, int64_t count);
static inline bool array_is_float(const Array *array) { return array->kind >= NUMBER_FLOAT; }

#endif
