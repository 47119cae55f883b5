#include "runtime/serve/spaces.h"

#include "base/hash.h"
#include "base/text.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char space_folder[] = "spaces/", space_extension[] = ".yaml";

static bool is_space_file(const MemoryFile *file) {
    const char *dot = strrchr(file->path, '.');
    return strncmp(file->path, space_folder, strlen(space_folder)) == 0 && dot &&
           strcmp(dot, space_extension) == 0;
}

bool shipped_space_name(const MemoryFile *file, Buffer *name) {
    if (!is_space_file(file))
        return false;
    const char *start = file->path + strlen(space_folder);
    buffer_append(name, start, strlen(start) - strlen(space_extension));
    return true;
}

static int hold(segops *handle, Space *space, const char *origin, bool shipped) {
    HeldSpace *held = arena_alloc(&handle->arena, 1, sizeof *held), **end = &handle->spaces;
    origin = arena_string(&handle->arena, origin);
    if (!held || !origin) {
        space_free(space);
        return FAIL_MEMORY();
    }
    *held = (HeldSpace){.space = space, .origin = origin, .shipped = shipped};
    while (*end)
        end = &(*end)->next;
    *end = held;
    return SEGOPS_OK;
}

static const Op *find_held(const segops *handle, const char *name, bool shipped_only,
                           const HeldSpace **holder) {
    for (*holder = handle->spaces; *holder; *holder = (*holder)->next)
        for (int i = 0; ((*holder)->shipped || !shipped_only) && i < (*holder)->space->op_count;
             i++)
            if (strcmp((*holder)->space->ops[i].name, name) == 0)
                return &(*holder)->space->ops[i];
    return NULL;
}

int spaces_add_own(segops *handle, const char *path, const char *text) {
    Space *space;
    TRY(space_read(path, &(SpaceOptions){.text = text}, &space));
    for (int i = 0; i < space->op_count; i++) {
        const HeldSpace *other;
        if (!find_held(handle, space->ops[i].name, false, &other))
            continue;
        error_set("%s and %s both declare the op %s", other->space->path, path, space->ops[i].name);
        space_free(space);
        return SEGOPS_ERR_SPACE;
    }
    char absolute[PATH_MAX];
    return hold(handle, space, !text && realpath(path, absolute) ? absolute : "", false);
}

int space_read_baked(const Cache *cache, const Blob *entry, bool on_demand, Arena *arena,
                     Space **space) {
    char prefix[128];
    snprintf(prefix, sizeof prefix, "file/%s/", entry->name + strlen("space/"));
    const Blob *blobs;
    size_t count = cache_blobs(cache, prefix, &blobs);
    MemoryFile *files = arena_alloc(arena, count + 1, sizeof *files);
    if (!files)
        return FAIL_MEMORY();
    for (size_t i = 0; i < count; i++)
        files[i] = (MemoryFile){blobs[i].name + strlen(prefix), blobs[i].data, blobs[i].length};
    return space_read(entry->data,
                      &(SpaceOptions){.bundle = &(Bundle){files, count}, .on_demand = on_demand},
                      space);
}

int spaces_add_baked(segops *handle, const Cache *cache) {
    const Blob *entries;
    size_t count = cache_blobs(cache, "space/", &entries);
    for (size_t i = 0; i < count; i++) {
        Space *space;
        TRY(space_read_baked(cache, &entries[i], true, &handle->arena, &space));
        TRY(hold(handle, space, "", false));
    }
    return SEGOPS_OK;
}

static bool holds_shipped(const segops *handle, const char *name) {
    for (const HeldSpace *held = handle->spaces; held; held = held->next)
        if (held->shipped && strcmp(held->origin, name) == 0)
            return true;
    return false;
}

static int add_shipped(segops *handle, const MemoryFile *file) {
    Buffer name = {0};
    int error = SEGOPS_OK;
    if (shipped_space_name(file, &name) && !holds_shipped(handle, buffer_text(&name))) {
        Space *space;
        error = space_read(file->path, &(SpaceOptions){.bundle = &shipped_files, .on_demand = true},
                           &space);
        if (!error)
            error = hold(handle, space, buffer_text(&name), true);
    }
    buffer_free(&name);
    return error;
}

static int fail_unknown_op(segops *handle, const char *name) {
    for (size_t i = 0; i < shipped_files.count; i++)
        TRY(add_shipped(handle, &shipped_files.files[i]));
    Suggestion suggestion = {.typed = name};
    for (const HeldSpace *held = handle->spaces; held; held = held->next)
        for (int i = 0; i < held->space->op_count; i++)
            suggestion_offer(&suggestion, held->space->ops[i].name);
    if (suggestion.best)
        return FAIL(SEGOPS_ERR_NOT_FOUND, "no op is called '%s'; did you mean '%s'?", name,
                    suggestion.best);
    for (int i = 0; i < handle->layer_count; i++)
        if (handle->layers[i].problem[0])
            return FAIL(
                SEGOPS_ERR_NOT_FOUND,
                "no op is called '%s': name its space, or a cache that it is baked into (%s)", name,
                handle->layers[i].problem);
    return FAIL(SEGOPS_ERR_NOT_FOUND, "no op is called '%s': name its space", name);
}

static int add_op(segops *handle, const char *name, bool shipped_only, uint64_t key,
                  segops_op **found) {
    static _Atomic uint64_t last_serial;
    const HeldSpace *holder;
    const Op *op = find_held(handle, name, shipped_only, &holder);
    for (size_t i = 0; !op && i < shipped_files.count; i++)
        if (is_space_file(&shipped_files.files[i]) && strstr(shipped_files.files[i].text, name)) {
            TRY(add_shipped(handle, &shipped_files.files[i]));
            op = find_held(handle, name, shipped_only, &holder);
        }
    if (!op)
        return fail_unknown_op(handle, name);
    TRY(space_load_op(holder->space, (int)(op - holder->space->ops)));
    segops_op *made = arena_alloc(&handle->arena, 1, sizeof *made);
    if (!made)
        return FAIL_MEMORY();
    *made = (segops_op){.handle = handle,
                        .space = holder->space,
                        .op = op,
                        .origin = holder->origin,
                        .serial = ++last_serial};
    TRY(map_init(&made->served, 64));
    map_insert(&handle->ops, &made->node, key);
    *found = made;
    return SEGOPS_OK;
}

static int find_op(segops *given, const char *name, bool shipped_only, segops_op **op) {
    segops *handle;
    TRY(handle_resolve(given, &handle));
    uint64_t key = hash_string(shipped_only, name);
    *op = map_find(&handle->ops, key);
    if (*op)
        return SEGOPS_OK;
    pthread_mutex_lock(&handle->lock);
    *op = map_find(&handle->ops, key);
    int error = *op ? SEGOPS_OK : add_op(handle, name, shipped_only, key, op);
    pthread_mutex_unlock(&handle->lock);
    return error;
}

int handle_find_shipped(segops *given, const char *name, segops_op **op) {
    return find_op(given, name, true, op);
}

int segops_find(segops *handle, const char *name, segops_op **op) {
    if (!name || !op)
        return FAIL(SEGOPS_ERR_ARGUMENT, "segops_find: %s is a null pointer", name ? "op" : "name");
    return find_op(handle, name, false, op);
}
