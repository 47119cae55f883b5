/* The spaces that a command works on, and the origin/OP blobs by which a cache names them. */
#ifndef TUNER_MANAGE_ORIGINS_H
#define TUNER_MANAGE_ORIGINS_H

#include "cache/cache.h"
#include "runtime/space/space.h"

typedef struct {
    const char *name; /* as cli_read_space() takes it */
    Space *space;
} NamedSpace;

/* Where several spaces have an op of one name, the first hides the others. Start from {0}. */
typedef struct {
    NamedSpace *all;
    int count;
} SpaceList;

bool space_name_is_shipped(const char *name);
/* Reads a path or a shipped space, unless the list has it. */
int spaces_add(SpaceList *list, const char *name);
bool spaces_find_op(const SpaceList *list, const char *name, int *space, int *op);
bool spaces_have_op(const SpaceList *list, const char *name);
void spaces_free(SpaceList *list);

/* The next two do nothing where the list has the op, or no such space is found. `cache` may be
 * NULL. */

/* Adds the file that the op was tuned from: at its path then, else beside the cache. */
int spaces_add_origin(SpaceList *list, const Cache *cache, const char *cache_path, const char *op);
/* Adds the shipped space of the op, unless the cache's records are of a user's op of that name. */
int spaces_add_shipped(SpaceList *list, const Cache *cache, const char *op);

/* What the cache has noted, or NULL. */
const char *origin_of(const Cache *cache, const char *op);
/* The blob that notes an op's space. It lives in `arena`. */
Blob origin_blob(const NamedSpace *space, const Op *op, Arena *arena);

#endif
