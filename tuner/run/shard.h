/* A shard's share of a run, and the marks by which a merge knows that it has them all. */
#ifndef TUNER_RUN_SHARD_H
#define TUNER_RUN_SHARD_H

#include "tuner/run/jobs.h"
#include "tuner/run/settings.h"
#include "tuner/store/shard_marks.h"

/* What all shards of a run have in common: "OP TASK-LIST on GPU", with two hashes. */
typedef struct {
    char name[SHARD_RUN_BYTES]; /* empty where there is no shard */
    size_t task_length;         /* of the part that stays when a space is edited */
} ShardRun;

/* Keeps a balanced share, which depends only on the list. The list must not be empty. */
int shard_keep_share(const Settings *settings, JobList *list, ShardRun *run);
/* The blob that says that the shard has begun, or is done. It lives in `arena`. */
int shard_mark(const Shard *shard, const ShardRun *run, bool is_done, Arena *arena, Blob *blob);
/* Whether a blob is this shard's mark from an earlier go at the same task. */
bool shard_mark_is_superseded(const Shard *shard, const ShardRun *run, const char *name);

#endif
