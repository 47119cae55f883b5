#include "runtime/serve/snapshot.h"

#include "runtime/serve/table.h"

enum { EXPECTED_TABLES = 64 };

/* Caches that the handle was opened with stay until it is closed: baked spaces lie in them. */
static void empty_snapshot(const segops *handle, Snapshot *snapshot) {
    map_free(&snapshot->tables, table_release);
    for (int i = 0; snapshot->layers && i < handle->layer_count; i++)
        if (snapshot->layers[i].cache != handle->layers[i].cache)
            cache_close(snapshot->layers[i].cache);
    arena_free(&snapshot->arena);
}

/* Takes over `read`, unless it fails. */
static int make_current(segops *handle, Snapshot *read) {
    TRY(map_init(&read->tables, EXPECTED_TABLES));
    pthread_mutex_lock(&handle->lock);
    Snapshot *made = arena_alloc(&handle->arena, 1, sizeof *made);
    pthread_mutex_unlock(&handle->lock);
    if (!made)
        return FAIL_MEMORY();
    *made = *read;
    Snapshot *last = atomic_exchange(&handle->current, made);
    *(last ? &last->newer : &handle->oldest) = made;
    return SEGOPS_OK;
}

int snapshots_start(segops *handle) {
    Snapshot first = {.layers = handle->layers};
    int error = make_current(handle, &first);
    if (error)
        empty_snapshot(handle, &first);
    return error;
}

void snapshots_free(segops *handle) {
    for (Snapshot *snapshot = handle->oldest; snapshot; snapshot = snapshot->newer)
        empty_snapshot(handle, snapshot);
}

Snapshot *snapshot_hold(segops *handle) {
    for (;;) {
        Snapshot *snapshot = handle->current;
        snapshot->holders++;
        if (snapshot == handle->current)
            return snapshot;
        snapshot->holders--;
    }
}

void snapshot_drop(Snapshot *snapshot) { snapshot->holders--; }

static bool is_same(const Layer *a, const Layer *b) {
    return a->cache && b->cache ? cache_checksum(a->cache) == cache_checksum(b->cache)
                                : a->error == b->error;
}

/* A missing file is no error, nor is one that was unreadable before. */
static int read_again(const Layer *first, const Layer *served, Arena *arena, Layer *layer) {
    if (!first->file) {
        *layer = *first;
        return SEGOPS_OK;
    }
    *layer = (Layer){.path = first->path, .file = first->file, .problem = ""};
    layer->error = cache_open(layer->file, &layer->cache);
    if (layer->error && layer->error != SEGOPS_ERR_NOT_FOUND && layer->error != served->error)
        return layer->error;
    if (layer->error)
        layer->problem = arena_string(arena, segops_last_error());
    else if (is_same(layer, first)) {
        cache_close(layer->cache);
        *layer = *first;
    }
    return layer->problem ? SEGOPS_OK : FAIL_MEMORY();
}

static int read_layers(const segops *handle, Snapshot *read, bool *changed) {
    const Layer *served = handle->current->layers;
    read->layers = arena_alloc(&read->arena, (size_t)handle->layer_count + 1, sizeof *read->layers);
    if (!read->layers)
        return FAIL_MEMORY();
    for (int i = 0; i < handle->layer_count; i++) {
        TRY(read_again(&handle->layers[i], &served[i], &read->arena, &read->layers[i]));
        *changed |= !is_same(&read->layers[i], &served[i]);
    }
    return SEGOPS_OK;
}

/* SEGOPS_LOG prints the records of warm calls, which hold no snapshot. */
static void free_unused(segops *handle) {
    while (!handle->log && handle->oldest != handle->current && !handle->oldest->holders) {
        empty_snapshot(handle, handle->oldest);
        handle->oldest = handle->oldest->newer;
    }
}

int segops_reload(segops *handle) {
    TRY(handle_resolve(handle, &handle));
    Snapshot read = {0};
    bool changed = false;
    pthread_mutex_lock(&handle->reload_lock);
    int error = read_layers(handle, &read, &changed);
    if (!error && changed)
        error = make_current(handle, &read);
    if (error || !changed)
        empty_snapshot(handle, &read);
    free_unused(handle);
    pthread_mutex_unlock(&handle->reload_lock);
    return error;
}
