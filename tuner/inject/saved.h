/* A saved launch: a folder with launch.json, the cubin and the memory (docs/formats.md). */
#ifndef TUNER_INJECT_SAVED_H
#define TUNER_INJECT_SAVED_H

#include "base/arena.h"
#include "runtime/plan/plan.h"

#include <limits.h>

#define LAUNCH_FILE "launch.json"
#define CUBIN_FILE "module.cubin"

enum { MAX_REGIONS = 512, MAX_POINTERS = 256, REGION_ALIGNMENT = 256 };

/* Memory that the launch can reach: part of an allocation, or a variable of its module. */
typedef struct {
    int64_t address, bytes;
    const char *variable; /* its symbol, or NULL */
    bool is_changed;
    bool is_cut;         /* the cap left out some of the allocation */
    bool is_on_host;     /* pinned or managed */
    bool holds_pointers; /* to memory that the GPU can reach */
} Region;

typedef struct {
    int param, at; /* the parameter, and the offset in it */
    int region;
    int64_t offset; /* up to the region's size */
} SavedPointer;

typedef struct {
    char *bytes;
    int count;
} SavedParam;

typedef struct {
    Arena arena;
    const char *symbol;
    const char *binary, *working_folder; /* the file whose code launched it, and where that ran */
    Gpu gpu;
    Geometry geometry;
    SavedParam params[CUBIN_MAX_PARAMS];
    SavedPointer pointers[MAX_POINTERS];
    Region regions[MAX_REGIONS];
    int param_count, pointer_count, region_count;
} SavedLaunch;

typedef struct {
    char text[PATH_MAX];
} SavedPath;

SavedPath saved_path(const char *folder, const char *name);
/* The file with a region's contents. Only one that is changed has a file for afterwards. */
SavedPath region_path(const char *folder, int region, bool after);

int saved_write(const SavedLaunch *launch, const char *folder);
/* Takes any text, into a zeroed launch. A failure is SEGOPS_ERR_ARGUMENT. */
int saved_parse(const char *text, size_t length, SavedLaunch *launch);
/* Also takes NULL. */
void saved_free(SavedLaunch *launch);

#endif
