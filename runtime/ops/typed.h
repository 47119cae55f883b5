/* What the typed calls share. Each turns its arguments into a shape and launches an op by name. */
#ifndef RUNTIME_OPS_TYPED_H
#define RUNTIME_OPS_TYPED_H

#include "base/error.h"

#include <stdbool.h>

/* One typed call, from typed_begin() to typed_end(). */
typedef struct {
    segops_call call; /* the caller's, with defaults filled in */
    segops_scratch scratch;
    void *pooled;
} TypedCall;

int typed_begin(const segops_call *call, TypedCall *typed);
/* Releases what typed_temporary() took, and returns `error`. */
int typed_end(TypedCall *typed, int error);

/* Launches a shipped op. Where the caller asked for an
 * explanation, launches nothing and explains the op, replacing any earlier explanation. */
int typed_launch(TypedCall *typed, const char *name, const int64_t *shape, size_t axes,
                 const void *const *args, size_t arg_count);
#define TYPED_LAUNCH(typed, name, shape, args)                                                     \
    typed_launch(typed, name, shape, COUNT_OF(shape), args, COUNT_OF(args))

/* Device memory that passes a result from one op to the next, taken from the call's scratch.
 * Once for each call. */
int typed_temporary(TypedCall *typed, size_t bytes, void **device);
/* Copies to the host, and waits for the stream. An error while the stream is being captured. */
int typed_read_back(TypedCall *typed, void *host, const void *device, size_t bytes);

#endif
