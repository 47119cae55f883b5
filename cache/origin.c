#include "cache/origin.h"

#include "base/hash.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

uint64_t origin_project(const char *origin) { return hash_string(0, origin) | 1; }

void origin_note_name(const char *op, uint64_t project, char name[ORIGIN_NAME_BYTES]) {
    if (project)
        snprintf(name, ORIGIN_NAME_BYTES, ORIGIN_PREFIX "%s/%016" PRIx64, op, project);
    else
        snprintf(name, ORIGIN_NAME_BYTES, ORIGIN_PREFIX "%s", op);
}

const char *origin_noted(const Cache *cache, const char *op, uint64_t project) {
    char name[ORIGIN_NAME_BYTES];
    origin_note_name(op, project, name);
    const Blob *first;
    bool found = cache && cache_blobs(cache, name, &first) && strcmp(first->name, name) == 0;
    return found ? first->data : NULL;
}
