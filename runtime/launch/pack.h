/* Puts together the parameters of a step with structs, vectors, tensor maps, offsets or a stream.
 */
#ifndef RUNTIME_LAUNCH_PACK_H
#define RUNTIME_LAUNCH_PACK_H

#include "runtime/launch/kernel.h"

enum { PARAMETER_ALIGNMENT = 128 };

typedef struct {
    _Alignas(PARAMETER_ALIGNMENT) char bytes[MAX_PARAMETER_BYTES +
                                             MAX_KERNEL_ARGS * PARAMETER_ALIGNMENT];
} Packed;

/* Points the step's `params` into `packed`, for the arguments that the plan is passing now. */
int pack_parameters(Plan *plan, PlannedStep *planned, CUstream stream, Packed *packed);

#endif
