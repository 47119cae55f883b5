/* A run's options, checked and parsed. */
#ifndef TUNER_RUN_SETTINGS_H
#define TUNER_RUN_SETTINGS_H

#include "tuner/engine/tune_bucket.h"
#include "tuner/segtune.h"

#include <limits.h>

/* For base/sized.h. */
#define FIRST_LAST_segtune_options user
#define FIRST_LAST_segtune_callbacks stream
#define FIRST_LAST_segtune_call reference_name

enum { MAX_DEVICES = 64 };

typedef struct {
    int index, count;
    int local_rank; /* which picks the device, or -1 */
} Shard;

typedef struct {
    segtune_options given;
    Options options; /* the engine's share */
    Buffer cache;    /* the file that is written */
    Buffer home;     /* the same, or the cache that a shard's file is named after */
    Shard shard;
    int devices[MAX_DEVICES], device_count; /* 0 for all */
} Settings;

/* Reads all but the cache's path. */
int settings_read(const segtune_options *options, Settings *settings);
int settings_find_cache(Settings *settings);
void settings_free(Settings *settings);
double settings_compile_deadline(const Settings *settings);
/* The segtune executable that workers are started from. It may be put in `path`. */
const char *settings_worker(const Settings *settings, char path[PATH_MAX]);
/* Formats a notice for the caller's callback, if there is one. */
void settings_notify(const Settings *settings, const char *format, ...) PRINTF_LIKE(2);

#endif
