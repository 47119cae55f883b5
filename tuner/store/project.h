/* Which of a cache's records an op may replace and prune (cache/origin.h). */
#ifndef TUNER_STORE_PROJECT_H
#define TUNER_STORE_PROJECT_H

#include "tuner/store/origins.h"

/* Starts the origin of a space that is in no file. The program's path follows. */
#define ORIGIN_OF_TEXT "text in "

/* Where the cache's note for the op's records of format 1 leads. */
typedef enum { NOTE_ABSENT, NOTE_HERE, NOTE_ELSEWHERE, NOTE_NOWHERE } NoteTarget;

typedef struct {
    const Op *op;
    uint64_t id;
    char origin[PATH_MAX];
    NoteTarget format_1;
} Project;

/* A space that has moved is known by its code, or by lying beside the cache, and keeps its id.
 * `cache` may be NULL. */
void project_find(const NamedSpace *space, const Op *op, const Cache *cache, const char *cache_path,
                  Project *project);
bool project_owns(const Project *project, const Record *record);
bool project_is_shipped(uint64_t id);
/* Whether the record may be this project's from before a move: its own space is nowhere to be
 * found. */
bool project_may_own(const Project *project, const Cache *cache, const Record *record);
/* The blob that notes where the project's space lies. Its name lives in `arena`. */
int project_note(const Project *project, Arena *arena, Blob *blob);

#endif
