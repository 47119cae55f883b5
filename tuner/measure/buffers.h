/* Buffers: the arguments of one case in GPU memory, with the outputs that are expected. */
#ifndef TUNER_MEASURE_BUFFERS_H
#define TUNER_MEASURE_BUFFERS_H

#include "tuner/measure/harness.h"
#include "tuner/measure/request.h"

enum { GUARD_BYTES = 4096 };

typedef struct {
    CUdeviceptr memory; /* the array, with all that is round it */
    /* For an input, `sealed` is the part of that between the outer ends of its guards. For an
     * output it is other memory, with the expected values and then the first values of an in-place
     * one. */
    CUdeviceptr sealed;
    bool is_output, is_read;
    int64_t sealed_bytes;
    uint64_t checksum; /* of `sealed` */
    Array array;       /* as kernels get it; for a list, one array over all its items */
    CUdeviceptr initial;
    uint64_t scalar[2];
    CUdeviceptr margins; /* a table, for an array that kernels read */
    int64_t margin_count;
    Tolerance tolerance; /* of an output */
    OutputCheck check;
} ArgBuffer;

typedef struct buffers {
    struct buffers *next; /* less recently used */
    Case input;
    const DataSet *data;
    int64_t bytes;
    bool used; /* by a candidate, which may have damaged it */
    bool calibrated;
    bool reference_is_inside; /* it is known not to read outside its inputs */
    /* The outputs hold what `suspect` gave, which calibration may yet show to be right. */
    bool has_suspect;
    Config suspect;
    ArgBuffer args[MAX_ARGS];
    const void *pointers[MAX_ARGS]; /* as issue_plan() takes them */
    segops_list list;
    Plan plan; /* with its shape and arguments */
    /* Where a program runs its own reference. */
    int (*run_reference)(void *user);
    void *user;
} Buffers;

static inline const void *as_pointer(CUdeviceptr address) {
    return (const void *)address; // NOLINT(performance-no-int-to-ptr): device pointers are integers
}

/* Sizes the buffers, which leave out partial outputs. Allocates no GPU memory. */
int buffers_create(const Harness *harness, const Op *op, const Case *input, Buffers **made);
/* Allocates it, makes its inputs and runs the reference. */
int buffers_build(Harness *harness, Buffers *buffers);
void buffers_free(Harness *harness, Buffers *buffers);
/* Gives in-place arguments their first values back. */
int buffers_restore(Harness *harness, const Buffers *buffers);

/* Marks `out` arrays as unwritten, and runs the reference's steps or the default. */
int buffers_run_reference(Harness *harness, Buffers *buffers);

static inline bool buffers_has_program(const Buffers *buffers) {
    return buffers->plan.op->reference.kind != REFERENCE_FILES;
}

#endif
