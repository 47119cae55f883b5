#include "tuner/store/freshness.h"

#include "runtime/plan/assumptions.h"
#include "runtime/plan/coverage.h"
#include "tuner/process/system.h"

#include <stdlib.h>
#include <string.h>

const char *freshness_name(Freshness freshness) {
    static const char *const names[] = {"unknown", "retired",   "stale",
                                        "newer",   "withdrawn", "fresh"};
    return names[freshness];
}

Freshness freshness_for(const Op *op, const Record *record) {
    if (record->space_version != op->version)
        return record->space_version < op->version ? FRESHNESS_RETIRED : FRESHNESS_NEWER;
    Buffer assumptions = {0};
    assumptions_print(op, &assumptions);
    bool is_current = record_is_current(record, op, buffer_text(&assumptions));
    buffer_free(&assumptions);
    if (!is_current)
        return FRESHNESS_STALE;
    return strcmp(record->verified, VERIFIED_WITHDRAWN) == 0 ? FRESHNESS_WITHDRAWN
                                                             : FRESHNESS_FRESH;
}

int projects_find(const SpaceList *spaces, const Cache *cache, const char *cache_path,
                  Projects *projects) {
    *projects = (Projects){0};
    for (int i = 0; i < spaces->count; i++)
        for (int op = 0; op < spaces->all[i].space->op_count; op++) {
            TRY(PUSH(projects->all, projects->count, (Project){0}));
            project_find(&spaces->all[i], &spaces->all[i].space->ops[op], cache, cache_path,
                         &projects->all[projects->count - 1]);
        }
    return SEGOPS_OK;
}

void projects_free(Projects *projects) {
    free(projects->all);
    *projects = (Projects){0};
}

Freshness freshness_of(const Projects *projects, const Record *record) {
    Freshness best = FRESHNESS_UNKNOWN;
    for (size_t i = 0; i < projects->count; i++) {
        const Project *project = &projects->all[i];
        if (strcmp(project->op->name, record->op) != 0)
            continue;
        Freshness freshness = freshness_for(project->op, record);
        if (freshness > best && (freshness == FRESHNESS_FRESH || project_owns(project, record)))
            best = freshness;
    }
    return best;
}
