/* What a handle holds. Its maps only grow, and only under `lock`, so warm calls need none. */
#ifndef RUNTIME_SERVE_HANDLE_H
#define RUNTIME_SERVE_HANDLE_H

#include "runtime/serve/snapshot.h"
#include "runtime/space/space.h"

#include <pthread.h>

typedef struct held_space {
    struct held_space *next;
    Space *space;
    const char *origin; /* what --space would take to tune it; empty if nothing would */
    bool shipped;
} HeldSpace;

struct segops {
    pthread_mutex_t lock;
    Arena arena;
    Layer *layers; /* as they were when it was opened */
    int layer_count;
    _Atomic(Snapshot *) current;
    Snapshot *oldest; /* that is not freed yet */
    pthread_mutex_t reload_lock;
    HeldSpace *spaces; /* in order of precedence; shipped ones are added when first needed */
    Map ops;
    Map failures; /* kernels that would not compile */
    bool log;
};

struct segops_op {
    MapNode node;
    segops *handle;
    Space *space;
    const Op *op;
    const char *origin;
    uint64_t serial; /* unique in the process, unlike an address */
    Map served;      /* the configurations that choices point to */
};

/* NULL stands for the process's default handle, which is opened on first use. */
int handle_resolve(segops *given, segops **handle);
/* Finds a shipped op even where one of the handle's own has its name. */
int handle_find_shipped(segops *given, const char *name, segops_op **op);

/* Appends the shipped space's name ("histogram") if `file` is one, and returns whether it is. */
bool shipped_space_name(const MemoryFile *file, Buffer *name);

#endif
