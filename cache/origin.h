/* Projects. Ops of one name are told apart by their origin: the absolute path of the space that
 * they were first tuned from, or a shipped space's name. A record holds only a hash of it, and the
 * blob origin/OP/PROJECT notes where that space lies now. Format 1 has no projects, and one note
 * for each op, origin/OP, which stands for project 0. */
#ifndef CACHE_ORIGIN_H
#define CACHE_ORIGIN_H

#include "cache/cache.h"

enum { ORIGIN_NAME_BYTES = 288 };

/* Never 0. */
uint64_t origin_project(const char *origin);
void origin_note_name(const char *op, uint64_t project, char name[ORIGIN_NAME_BYTES]);
/* NULL if there is no such note. `cache` may be NULL. */
const char *origin_noted(const Cache *cache, const char *op, uint64_t project);

#endif
