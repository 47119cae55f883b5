/* The distinct GPUs that records are of. */
#ifndef TUNER_STORE_GPU_LIST_H
#define TUNER_STORE_GPU_LIST_H

#include "cache/record.h"
#include "runtime/cuda/gpu.h"

/* Start from {0}, and free `all`. */
typedef struct {
    Gpu *all;
    int count;
} GpuList;

/* Adds the GPU unless the list has it. */
int gpu_list_add(GpuList *list, const Gpu *gpu);
/* The same, but a record's own limits replace those from the table or a guess. */
int gpu_list_add_record(GpuList *list, const Record *record);

#endif
