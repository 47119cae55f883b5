#include "tuner/store/origins.h"

#include "runtime/serve/handle.h"

#include "tuner/process/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

int spaces_take(SpaceList *list, const char *name, Space *space) {
    char *copy = strdup(name);
    int error = copy ? PUSH(list->all, list->count, (NamedSpace){.name = copy, .space = space})
                     : FAIL_MEMORY();
    if (error) {
        free(copy);
        space_free(space);
    }
    return error;
}

int spaces_append(SpaceList *list, const char *name, const SpaceOptions *options) {
    SpaceOptions own = *options;
    char shipped[2 * MAX_NAME_BYTES];
    snprintf(shipped, sizeof shipped, "spaces/%s.yaml", name);
    own.bundle = space_name_is_shipped(name) ? &shipped_files : NULL;
    Space *space;
    TRY(space_read(own.bundle ? shipped : name, &own, &space));
    TRY(spaces_take(list, name, space));
    list->all[list->count - 1].text = options->text;
    return SEGOPS_OK;
}

int spaces_add(SpaceList *list, const char *name) {
    for (int i = 0; i < list->count; i++)
        if (strcmp(list->all[i].name, name) == 0)
            return SEGOPS_OK;
    return spaces_append(list, name, &(SpaceOptions){0});
}

int spaces_add_all_shipped(SpaceList *list) {
    int error = SEGOPS_OK;
    for (size_t i = 0; i < shipped_files.count && !error; i++) {
        Buffer name = {0};
        if (shipped_space_name(&shipped_files.files[i], &name))
            error = spaces_add(list, buffer_text(&name));
        buffer_free(&name);
    }
    return error;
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

bool origin_locate(const char *noted, const char *cache_path, char path[PATH_MAX]) {
    char beside[PATH_MAX];
    path_beside(cache_path, basename(noted), beside);
    return noted[0] == '/' && (realpath(noted, path) || realpath(beside, path));
}

const char *origin_of(const Cache *cache, const char *op) {
    Arena memory = {0};
    Record *records;
    size_t count = 0;
    const char *origin = NULL, *date = "";
    if (cache && !cache_records(cache, op, &memory, &records, &count))
        for (size_t i = 0; i < count; i++) {
            const char *noted = origin_noted(cache, op, records[i].project);
            if (noted && strcmp(records[i].date, date) >= 0) {
                origin = noted;
                date = records[i].date;
            }
        }
    arena_free(&memory);
    return origin;
}

int spaces_add_origin(SpaceList *list, const Cache *cache, const char *cache_path, const char *op) {
    const char *origin = spaces_have_op(list, op) ? NULL : origin_of(cache, op);
    char path[PATH_MAX];
    return origin && origin_locate(origin, cache_path, path) ? spaces_add(list, path) : SEGOPS_OK;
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

/* With `fresh_in` set, only if that cache has a record for the shipped code. */
static int add_shipped(SpaceList *list, const char *op, const Cache *fresh_in) {
    segops_options options = SEGOPS_INIT(segops_options);
    options.caches = (const char *[]){NULL};
    segops *handle;
    segops_op *shipped;
    TRY(segops_open(&options, &handle));
    bool is_meant = !handle_find_shipped(handle, op, &shipped) &&
                    (!fresh_in || has_fresh_record(fresh_in, shipped->op));
    int error = is_meant ? spaces_add(list, shipped->origin) : SEGOPS_OK;
    segops_close(handle);
    return error;
}

int spaces_add_shipped(SpaceList *list, const Cache *cache, const char *op) {
    if (spaces_have_op(list, op))
        return SEGOPS_OK;
    const char *origin = origin_of(cache, op);
    return add_shipped(list, op, origin && !space_name_is_shipped(origin) ? cache : NULL);
}

int spaces_add_owner(SpaceList *list, const Cache *cache, const char *cache_path,
                     const Record *record) {
    const char *noted = origin_noted(cache, record->op, record->project);
    char path[PATH_MAX];
    if (noted && origin_locate(noted, cache_path, path))
        return spaces_add(list, path);
    return add_shipped(list, record->op, noted && !space_name_is_shipped(noted) ? cache : NULL);
}
