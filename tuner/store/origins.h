/* The spaces that a command works on, and how a cache's notes lead to them. */
#ifndef TUNER_STORE_ORIGINS_H
#define TUNER_STORE_ORIGINS_H

#include "cache/origin.h"
#include "runtime/space/space.h"

#include <limits.h>

typedef struct {
    const char *name; /* a path, a shipped space's name, or a label for `text` */
    const char *text; /* of a space that is in no file; it must outlive the list */
    Space *space;
} NamedSpace;

/* Where several spaces have an op of one name, finding it gives the first. Start from {0}. */
typedef struct {
    NamedSpace *all;
    int count;
} SpaceList;

bool space_name_is_shipped(const char *name);
/* Takes the space, also after a failure. */
int spaces_take(SpaceList *list, const char *name, Space *space);
/* Reads a path, a shipped space or the options' text. */
int spaces_append(SpaceList *list, const char *name, const SpaceOptions *options);
/* The same for a file, unless the list has it. */
int spaces_add(SpaceList *list, const char *name);
int spaces_add_all_shipped(SpaceList *list);
bool spaces_find_op(const SpaceList *list, const char *name, int *space, int *op);
bool spaces_have_op(const SpaceList *list, const char *name);
void spaces_free(SpaceList *list);

/* In the rest, `cache` may be NULL. */

/* The absolute path of a noted file: where it was, else beside the cache. False if it is gone. */
bool origin_locate(const char *noted, const char *cache_path, char path[PATH_MAX]);
/* What the cache has noted for the project that tuned the op last, or NULL. */
const char *origin_of(const Cache *cache, const char *op);
/* Adds that project's file, unless the list has the op or the file is gone. */
int spaces_add_origin(SpaceList *list, const Cache *cache, const char *cache_path, const char *op);
/* Adds the op's shipped space, if it has one, unless the list has the op or the cache's records
 * are of a user's op of that name. */
int spaces_add_shipped(SpaceList *list, const Cache *cache, const char *op);
/* Adds the space that the record was tuned from, if it is found. */
int spaces_add_owner(SpaceList *list, const Cache *cache, const char *cache_path,
                     const Record *record);

#endif
