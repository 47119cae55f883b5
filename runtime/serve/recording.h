/* SEGOPS_RECORD_DATA: keeps the inputs of a call, as a folder beside the workload. */
#ifndef RUNTIME_SERVE_RECORDING_H
#define RUNTIME_SERVE_RECORDING_H

#include "runtime/launch/context.h"
#include "runtime/plan/plan.h"

#include <limits.h>

/* Where a workload's recordings go. */
typedef struct {
    char path[PATH_MAX / 2];
    int64_t cap; /* in bytes, for all processes together */
} Recordings;

/* Makes the private folder WORKLOAD.data. `cap_mib` may be NULL. */
int recordings_open(const char *workload, const char *cap_mib, Recordings *recordings);
/* Waits for the stream and keeps what the call reads, unless some process has done so for a call
 * like it. `call` tells calls apart. Appends the folder, relative to the workload. */
int recording_keep(const Recordings *recordings, const char *call, const Plan *plan,
                   const void *const *args, CUstream stream, Buffer *folder);

/* Whether a recording has this argument, where the call has passed it. */
static inline bool recording_holds(const PlannedArg *arg) {
    return arg->present && arg->role != ARG_OUT;
}
/* The file of its elements, such as FOLDER/x.f32. */
void recording_file(const char *folder, const Plan *plan, int arg, char path[PATH_MAX]);

#endif
