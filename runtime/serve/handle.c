/* Opening and closing handles. */
#include "runtime/serve/handle.h"

#include "base/sized.h"
#include "runtime/serve/spaces.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *segops_version(void) { return SEGOPS_VERSION; }

/* The program may change its working folder before a reload. */
static const char *absolute_path(Arena *arena, const char *path) {
    Buffer text = {0};
    char folder[PATH_MAX];
    if (path[0] != '/' && getcwd(folder, sizeof folder))
        buffer_printf(&text, "%s/", folder);
    buffer_printf(&text, "%s", path);
    const char *kept = text.failed ? NULL : arena_string(arena, text.data);
    buffer_free(&text);
    return kept;
}

/* `error` is the result of opening the layer's cache. */
static int add_layer(segops *handle, const char *path, const char *file, Cache *cache, int error) {
    Layer *layer = &handle->layers[handle->layer_count++];
    *layer = (Layer){.file = file, .cache = cache, .error = error};
    if (!error)
        error = spaces_add_baked(handle, cache);
    if (error == SEGOPS_ERR_MEMORY)
        return error;
    if (error && handle->log)
        fprintf(stderr, "segops: %s\n", segops_last_error());
    layer->path = arena_string(&handle->arena, path);
    layer->problem = error ? arena_string(&handle->arena, segops_last_error()) : "";
    return layer->path && layer->problem ? SEGOPS_OK : FAIL_MEMORY();
}

/* `paths` holds each path with its NUL. */
static int open_layers(segops *handle, const segops_options *options, const Buffer *paths) {
    size_t count = 1;
    for (size_t i = 0; i < paths->length; i++)
        count += paths->data[i] == '\0';
    handle->layers = arena_alloc(&handle->arena, count, sizeof *handle->layers);
    if (!handle->layers)
        return FAIL_MEMORY();
    Cache *cache = NULL;
    if (options->cache_data) {
        int error = cache_open_memory(options->cache_data, options->cache_bytes, &cache);
        TRY(add_layer(handle, "(memory)", NULL, cache, error));
    }
    for (size_t at = 0; at < paths->length; at += strlen(paths->data + at) + 1) {
        const char *path = paths->data + at, *file = absolute_path(&handle->arena, path);
        if (!file)
            return FAIL_MEMORY();
        int error = cache_open(path, &cache);
        TRY(add_layer(handle, path, file, cache, error));
    }
    return snapshots_start(handle);
}

static int open_caches(segops *handle, const segops_options *options) {
    Buffer paths = {0};
    for (const char *const *path = options->caches; path && *path; path++)
        buffer_append(&paths, *path, strlen(*path) + 1);
    int error = options->caches ? buffer_check(&paths) : cache_layer_paths(&paths);
    if (!error)
        error = open_layers(handle, options, &paths);
    buffer_free(&paths);
    return error;
}

static int fill_handle(segops *handle, const segops_options *options) {
    const char *log = getenv("SEGOPS_LOG");
    handle->log = log && *log && strcmp(log, "0") != 0;
    TRY(map_init(&handle->ops, 64));
    TRY(map_init(&handle->failures, 16));
    for (const char *const *path = options->spaces; path && *path; path++)
        TRY(spaces_add_own(handle, *path, NULL));
    if (options->space_text)
        TRY(spaces_add_own(handle, "space_text", options->space_text));
    return open_caches(handle, options);
}

int segops_open(const segops_options *options, segops **handle) {
    if (!handle)
        return FAIL(SEGOPS_ERR_ARGUMENT, "segops_open: handle is a null pointer");
    *handle = NULL;
    segops_options own = SEGOPS_INIT(segops_options);
    if (options) {
        TRY(CHECK_SIZE(options, segops_options));
        COPY_SIZED(&own, options);
    }
    segops *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_MEMORY();
    pthread_mutex_init(&made->lock, NULL);
    pthread_mutex_init(&made->reload_lock, NULL);
    int error = fill_handle(made, &own);
    if (error)
        segops_close(made);
    else
        *handle = made;
    return error;
}

static void release_op(void *node) {
    segops_op *op = node;
    map_free(&op->served, NULL);
}

void segops_close(segops *handle) {
    if (!handle)
        return;
    snapshots_free(handle);
    map_free(&handle->ops, release_op);
    map_free(&handle->failures, NULL);
    for (HeldSpace *held = handle->spaces; held; held = held->next)
        space_free(held->space);
    for (int i = 0; i < handle->layer_count; i++)
        if (handle->layers[i].cache)
            cache_close(handle->layers[i].cache);
    pthread_mutex_destroy(&handle->lock);
    pthread_mutex_destroy(&handle->reload_lock);
    arena_free(&handle->arena);
    free(handle);
}

int handle_resolve(segops *given, segops **handle) {
    static _Atomic(segops *) process_handle;
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    *handle = given ? given : atomic_load(&process_handle);
    if (*handle)
        return SEGOPS_OK;
    pthread_mutex_lock(&lock);
    *handle = atomic_load(&process_handle);
    int error = *handle ? SEGOPS_OK : segops_open(NULL, handle);
    atomic_store(&process_handle, *handle);
    pthread_mutex_unlock(&lock);
    return error;
}
