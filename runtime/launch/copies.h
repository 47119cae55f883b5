/* A loaded binary has each __constant__ once, so calls that may overlap need a copy of it each.
 * Streams share a few copies, and an event orders the uses of one. A graph keeps its own until it
 * is destroyed. */
#ifndef RUNTIME_LAUNCH_COPIES_H
#define RUNTIME_LAUNCH_COPIES_H

#include "runtime/launch/context.h"
#include "runtime/launch/kernel.h"

typedef struct copy Copy;

/* Loads the copies for a kernel of `library` that has constants. The kernel must not move. */
int copies_prepare(const Plan *plan, const Context *context, CUlibrary library, Kernel *kernel);

/* Takes a copy for what is queued on the stream until copy_release(). It loads one more, and so
 * locks and allocates, only if graphs or other threads' calls in progress hold them all. */
int copies_claim(struct copies *copies, CUstream stream, Copy **copy);
/* The copy's own form of a kernel. */
int copy_find_kernel(Copy *copy, const Plan *plan, const Kernel *original, const Kernel **kernel);
CUresult copy_release(Copy *copy, CUstream stream);

#endif
