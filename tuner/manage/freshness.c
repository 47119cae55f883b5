#include "tuner/manage/freshness.h"

#include "tuner/cli/cli.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

const char *freshness_name(Freshness freshness) {
    static const char *const names[] = {"unknown", "retired", "stale", "newer", "fresh"};
    return names[freshness];
}

int space_set_read(char *const *names, int name_count, SpaceSet *set) {
    *set = (SpaceSet){calloc(shipped_files.count + (size_t)name_count + 1, sizeof(Space *)), 0};
    if (!set->spaces)
        return FAIL_MEMORY();
    for (size_t i = 0; i < shipped_files.count; i++) {
        const char *path = shipped_files.files[i].path;
        if (fnmatch("spaces/*.yaml", path, FNM_PATHNAME) != 0)
            continue;
        TRY(space_read(path, &(SpaceOptions){.bundle = &shipped_files}, &set->spaces[set->count]));
        set->count++;
    }
    for (int i = 0; i < name_count; i++, set->count++)
        TRY(cli_read_space(names[i], false, &set->spaces[set->count]));
    return SEGOPS_OK;
}

void space_set_free(SpaceSet *set) {
    for (size_t i = 0; i < set->count; i++)
        space_free(set->spaces[i]);
    free((void *)set->spaces);
}

static Freshness freshness_for(const Op *op, const Record *record) {
    if (strcmp(op->name, record->op) != 0)
        return FRESHNESS_UNKNOWN;
    if (record->space_version != op->version)
        return record->space_version < op->version ? FRESHNESS_RETIRED : FRESHNESS_NEWER;
    return record->fingerprint == op->fingerprint ? FRESHNESS_FRESH : FRESHNESS_STALE;
}

Freshness freshness_of(const SpaceSet *set, const Record *record) {
    Freshness best = FRESHNESS_UNKNOWN;
    for (size_t i = 0; i < set->count; i++)
        for (int j = 0; j < set->spaces[i]->op_count; j++) {
            Freshness freshness = freshness_for(&set->spaces[i]->ops[j], record);
            best = freshness > best ? freshness : best;
        }
    return best;
}
