#include "tuner/manage/origins.h"

#include "runtime/serve/handle.h"
#include "tuner/cli/cli.h"
#include "tuner/process/system.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BLOB_NAME_BYTES = sizeof ORIGIN_PREFIX + MAX_NAME_BYTES };

bool space_name_is_shipped(const char *name) {
    bool found = false;
    for (size_t i = 0; i < shipped_files.count && !found; i++) {
        Buffer shipped = {0};
        found = shipped_space_name(&shipped_files.files[i], &shipped) &&
                strcmp(buffer_text(&shipped), name) == 0;
        buffer_free(&shipped);
    }
    return found;
}

int spaces_add(SpaceList *list, const char *name) {
    for (int i = 0; i < list->count; i++)
        if (strcmp(list->all[i].name, name) == 0)
            return SEGOPS_OK;
    Space *space;
    TRY(cli_read_space(name, false, &space));
    *PUSH(list->all, list->count) = (NamedSpace){must_copy(name), space};
    return SEGOPS_OK;
}

bool spaces_find_op(const SpaceList *list, const char *name, int *space, int *op) {
    for (*space = 0; *space < list->count; ++*space)
        for (*op = 0; *op < list->all[*space].space->op_count; ++*op)
            if (strcmp(list->all[*space].space->ops[*op].name, name) == 0)
                return true;
    return false;
}

bool spaces_have_op(const SpaceList *list, const char *name) {
    int space, op;
    return spaces_find_op(list, name, &space, &op);
}

void spaces_free(SpaceList *list) {
    for (int i = 0; i < list->count; i++) {
        space_free(list->all[i].space);
        free((void *)list->all[i].name);
    }
    free(list->all);
}

const char *origin_of(const Cache *cache, const char *op) {
    char name[BLOB_NAME_BYTES];
    snprintf(name, sizeof name, ORIGIN_PREFIX "%s", op);
    const Blob *first;
    bool found = cache && cache_blobs(cache, name, &first) && strcmp(first->name, name) == 0;
    return found ? first->data : NULL;
}

Blob origin_blob(const NamedSpace *space, const Op *op, Arena *arena) {
    char name[BLOB_NAME_BYTES], path[PATH_MAX];
    snprintf(name, sizeof name, ORIGIN_PREFIX "%s", op->name);
    bool is_file = !space_name_is_shipped(space->name) && realpath(space->name, path);
    const char *origin = must(arena_string(arena, is_file ? path : space->name));
    return (Blob){must(arena_string(arena, name)), origin, strlen(origin)};
}

int spaces_add_origin(SpaceList *list, const Cache *cache, const char *cache_path, const char *op) {
    const char *origin = origin_of(cache, op);
    if (!origin || space_name_is_shipped(origin) || spaces_have_op(list, op))
        return SEGOPS_OK;
    if (access(origin, F_OK) == 0)
        return spaces_add(list, origin);
    char beside[PATH_MAX];
    path_beside(cache_path, basename(origin), beside);
    return access(beside, F_OK) == 0 ? spaces_add(list, beside) : SEGOPS_OK;
}

static bool has_fresh_record(const Cache *cache, const Op *op) {
    Arena memory = {0};
    Record *records;
    size_t count = 0;
    bool found = false;
    if (!cache_records(cache, op->name, &memory, &records, &count))
        for (size_t i = 0; i < count; i++)
            found |= records[i].fingerprint == op->fingerprint;
    arena_free(&memory);
    return found;
}

int spaces_add_shipped(SpaceList *list, const Cache *cache, const char *op) {
    if (spaces_have_op(list, op))
        return SEGOPS_OK;
    segops_options options = SEGOPS_INIT(segops_options);
    options.caches = (const char *[]){NULL};
    segops *handle;
    segops_op *shipped;
    TRY(segops_open(&options, &handle));
    const char *origin = origin_of(cache, op);
    bool is_meant =
        !handle_find_shipped(handle, op, &shipped) &&
        (!origin || space_name_is_shipped(origin) || has_fresh_record(cache, shipped->op));
    int error = is_meant ? spaces_add(list, shipped->origin) : SEGOPS_OK;
    segops_close(handle);
    return error;
}
