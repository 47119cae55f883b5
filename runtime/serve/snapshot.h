/* A handle's caches as they were read at one time. segops_reload() makes a newer snapshot the
 * current one, and frees the older ones that no thread holds. */
#ifndef RUNTIME_SERVE_SNAPSHOT_H
#define RUNTIME_SERVE_SNAPSHOT_H

#include "base/map.h"
#include "cache/cache.h"

typedef struct {
    const char *path;    /* as it was given */
    const char *file;    /* absolute; NULL for the cache in memory */
    Cache *cache;        /* NULL if it could not be opened... */
    int error;           /* ...and then... */
    const char *problem; /* ...why */
} Layer;

/* The struct itself lives as long as the handle, so its address tells snapshots apart. */
typedef struct snapshot {
    struct snapshot *newer;
    Arena arena;
    Layer *layers;
    Map tables; /* one for each op and GPU model */
    atomic_int holders;
} Snapshot;

/* Makes the first snapshot, of the layers that the handle was opened with. */
int snapshots_start(segops *handle);
void snapshots_free(segops *handle);

/* Keeps the current snapshot, and all newer ones, from being freed. Takes no lock. Whoever reads
 * tables or layers beside a reload needs a hold. */
Snapshot *snapshot_hold(segops *handle);
void snapshot_drop(Snapshot *snapshot);

#endif
