#include "tuner/store/project.h"

#include "base/hash.h"
#include "runtime/plan/assumptions.h"
#include "runtime/plan/shape.h"
#include "runtime/serve/handle.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool project_is_shipped(uint64_t id) {
    bool found = false;
    for (size_t i = 0; i < shipped_files.count && !found; i++) {
        Buffer name = {0};
        found = shipped_space_name(&shipped_files.files[i], &name) &&
                origin_project(buffer_text(&name)) == id;
        buffer_free(&name);
    }
    return found;
}

static bool is_gone(const char *noted) { return !noted || (*noted == '/' && access(noted, F_OK)); }

static bool leads_here(const Project *project, const char *noted, const char *cache_path) {
    char path[PATH_MAX];
    return noted &&
           (strcmp(noted, project->origin) == 0 ||
            (origin_locate(noted, cache_path, path) && strcmp(path, project->origin) == 0));
}

/* The id under which the cache has this project's records, or 0. */
static uint64_t find_stored_id(const Project *project, const Cache *cache, const char *cache_path) {
    const Op *op = project->op;
    Arena memory = {0};
    Record *records;
    size_t count = 0;
    uint64_t own = 0, moved = 0, by_path = origin_project(project->origin);
    if (!cache || cache_records(cache, op->name, &memory, &records, &count))
        count = 0;
    for (size_t i = 0; i < count && !own; i++) {
        const Record *record = &records[i];
        const char *noted = origin_noted(cache, op->name, record->project);
        if (noted ? strcmp(noted, project->origin) == 0 : record->project == by_path)
            own = record->project;
        else if (!moved && is_gone(noted) && !project_is_shipped(record->project) &&
                 (leads_here(project, noted, cache_path) ||
                  (record->fingerprint == op->fingerprint &&
                   record->reference_id == op_reference_id(op))))
            moved = record->project;
    }
    arena_free(&memory);
    return own ? own : moved;
}

void project_find(const NamedSpace *space, const Op *op, const Cache *cache, const char *cache_path,
                  Project *project) {
    *project = (Project){.op = op};
    bool is_shipped = space_name_is_shipped(space->name);
    char program[PATH_MAX];
    if (space->text && realpath("/proc/self/exe", program)) /* it has no file to be known by */
        snprintf(project->origin, sizeof project->origin, ORIGIN_OF_TEXT "%.4000s", program);
    else if (is_shipped || !realpath(space->name, project->origin))
        snprintf(project->origin, sizeof project->origin, "%s", space->name);
    const char *noted = origin_noted(cache, op->name, 0);
    project->format_1 = !noted                                   ? NOTE_ABSENT
                        : leads_here(project, noted, cache_path) ? NOTE_HERE
                        : is_gone(noted)                         ? NOTE_NOWHERE
                                                                 : NOTE_ELSEWHERE;
    project->id = is_shipped ? 0 : find_stored_id(project, cache, cache_path);
    if (project->id)
        return;
    /* A project that has moved away from this path may still hold its id. */
    for (project->id = origin_project(project->origin);
         (noted = origin_noted(cache, op->name, project->id)) &&
         strcmp(noted, project->origin) != 0;)
        project->id = hash_word(project->id, 0) | 1;
}

static bool shares_param(const Op *op, const Record *record) {
    for (size_t i = 0; i < record->param_count; i++)
        for (int j = 0; j < op->param_count; j++)
            if (strcmp(record->params[i].name, op->params[j].name) == 0)
                return true;
    return !op->param_count || !record->param_count;
}

/* Whether the record's axes and parameters could be those of some version of the op. */
static bool resembles(const Op *op, const Record *record) {
    Pair pair;
    for (const char *rest = record->bucket; *rest;)
        if (!pair_take(&rest, &pair) || op_find_axis(op, pair.name) < 0)
            return false;
    for (int i = 0; i < op->axis_count && !*record->bucket; i++)
        if (op->axes[i].keyed)
            return false;
    return shares_param(op, record);
}

bool project_owns(const Project *project, const Record *record) {
    const Op *op = project->op;
    if (strcmp(record->op, op->name) != 0)
        return false;
    if (record->project)
        return record->project == project->id;
    if (project->format_1 == NOTE_HERE || project->format_1 == NOTE_ELSEWHERE)
        return project->format_1 == NOTE_HERE;
    return record->fingerprint == op->fingerprint ||
           (project->format_1 == NOTE_ABSENT && resembles(op, record));
}

bool project_may_own(const Project *project, const Cache *cache, const Record *record) {
    return strcmp(record->op, project->op->name) == 0 && !project_is_shipped(project->id) &&
           !project_is_shipped(record->project) &&
           is_gone(origin_noted(cache, record->op, record->project)) &&
           resembles(project->op, record);
}

int project_note(const Project *project, Arena *arena, Blob *blob) {
    char *name = arena_alloc(arena, ORIGIN_NAME_BYTES, 1);
    if (!name)
        return FAIL_MEMORY();
    origin_note_name(project->op->name, project->id, name);
    *blob = (Blob){name, project->origin, strlen(project->origin)};
    return SEGOPS_OK;
}
