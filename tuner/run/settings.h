/* A tuning run's options, parsed. */
#ifndef TUNER_RUN_SETTINGS_H
#define TUNER_RUN_SETTINGS_H

#include "tuner/cli/cli.h"
#include "tuner/eval/protocol.h"

enum { MAX_DEVICES = 64 };

typedef struct {
    int index, count;
    int local_rank; /* which picks the device, or -1 */
} Shard;

typedef struct {
    const Cli *cli;
    Buffer cache;   /* the file that is written */
    Buffer home;    /* the same, or the cache that a shard's file is named after */
    int64_t trials; /* for each bucket; 0 leaves it to the space */
    double seconds; /* for each bucket, or 0 */
    uint64_t seed;
    double timeout;
    int64_t memory_cap; /* for one bucket's arguments; 0 leaves it to the GPU's size */
    Method method;
    Shard shard;
    int devices[MAX_DEVICES], device_count; /* 0 for all */
} Settings;

/* Reads all but the cache's path. */
int settings_read(const Cli *cli, Settings *settings);
int settings_find_cache(Settings *settings);
void settings_free(Settings *settings);
/* The trials that a bucket of this op may take. */
int64_t settings_budget(const Settings *settings, const Op *op);
double settings_compile_deadline(const Settings *settings);

#endif
