/* A GPU model: its identity and its limits. Plain data, so it can cross a pipe. */
#ifndef RUNTIME_CUDA_GPU_H
#define RUNTIME_CUDA_GPU_H

#include "base/buffer.h"

#include <stdint.h>

enum { GPU_NAME_BYTES = 96 };

typedef struct {
    /* The identity that records are keyed by. MIG slices differ in `sms`. */
    char name[GPU_NAME_BYTES];
    int cc; /* 90 for compute capability 9.0 */
    int sms;

    int shared_per_block; /* with opt-in */
    int shared_per_sm, threads_per_sm, blocks_per_sm, l2_bytes;
    int registers_per_block;
    bool is_guessed; /* its L2 and memory, as neither a driver nor our table gave them */
    int64_t memory_bytes;
} Gpu;

/* Asks the driver. */
int gpu_query(int device, Gpu *gpu);
/* A known model by its short name ("h100") or the driver's name for it, in any case. The error
 * lists the short names. Needs no driver. */
int gpu_by_name(const char *name, Gpu *gpu);
/* A model known only by its identity: the limits are those of its compute capability. */
int gpu_by_identity(const char *name, int cc, int sms, Gpu *gpu);
/* Appends the limits as a record keeps them. */
void gpu_print_limits(const Gpu *gpu, Buffer *text);
/* gpu_by_identity(), with the limits in `text` unless that is empty. */
int gpu_by_record(const char *name, int cc, int sms, const char *text, Gpu *gpu);

#endif
