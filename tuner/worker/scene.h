/* A scene: the arguments of one case in GPU memory, with the outputs that are expected. */
#ifndef TUNER_WORKER_SCENE_H
#define TUNER_WORKER_SCENE_H

#include "tuner/worker/harness.h"
#include "tuner/worker/protocol.h"

enum { GUARD_BYTES = 4096 };

typedef struct {
    /* For an input, `sealed` is all its memory, guards included. For an output it holds the
     * expected values, then the first values of an in-place one, and `written` has the array. */
    CUdeviceptr sealed, written;
    int64_t sealed_bytes;
    uint64_t checksum; /* of `sealed` */
    Array array;       /* as kernels get it; for a list, one array over all its items */
    CUdeviceptr initial;
    uint64_t scalar[2];
} SceneArg;

typedef struct scene {
    struct scene *next; /* less recently used */
    Case input;
    const DataSet *data;
    int64_t bytes;
    bool used; /* by a candidate, which may have damaged it */
    SceneArg args[MAX_ARGS];
    const void *pointers[MAX_ARGS]; /* as issue_plan() takes them */
    segops_list list;
    Plan plan; /* with its shape and arguments */
} Scene;

/* Sizes the scene. Allocates no GPU memory. */
int scene_create(const Harness *harness, const Op *op, const Case *input, Scene **made);
/* Allocates it, makes its inputs and runs the reference. */
int scene_build(Harness *harness, Scene *scene);
void scene_free(Harness *harness, Scene *scene);
/* Gives in-place arguments their first values back. */
int scene_restore(Harness *harness, const Scene *scene);

static inline bool role_is_output(ArgRole role) { return role == ARG_OUT || role == ARG_INOUT; }

#endif
