/* The parts of the library that the driver loads into a program under `segtune capture`. */
#ifndef TUNER_INJECT_INJECT_H
#define TUNER_INJECT_INJECT_H

#include "runtime/cuda/driver.h"
#include "tuner/inject/saved.h"
#include "tuner/inject/table.h"
#include "tuner/measure/cupti_api.h"

/* A launch as the program asks for it. */
typedef struct {
    const char *symbol;
    CUcontext context;
    CUfunction function; /* or a CUkernel */
    CUstream stream;
    Geometry geometry;
    void **params, **extra;
} LaunchCall;

/* ---- rows.c: the table, and the times in it ---- */

extern KernelTable *kernel_table;
int rows_open(const char *folder);
/* Finds or adds it. NULL once the table is full. */
KernelRow *row_of(const char *symbol);
void CUPTIAPI rows_take_records(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                size_t used);

/* ---- pace.c: which launches are timed. Calls must not overlap. ---- */

/* Call it before each launch of so many kernels. Returns whether that is timed. */
bool pace_admit(int kernels, bool must_time);

/* ---- graphs.c: which times in graphs are false ---- */

/* Call it before each launch of a graph. Calls must not overlap. */
void graphs_note_launch(CUgraphExec graph, uint32_t correlation, bool is_timed);
bool graphs_have_overwritten(uint32_t correlation);

/* ---- modules.c ---- */

void modules_add(const CUpti_ModuleResourceData *loaded);
/* The loaded kernel of that symbol and with so many registers. Its cubin is never freed. */
int modules_find_kernel(const char *symbol, int registers, KernelInfo *kernel);

/* ---- caller.c: both look at the calling thread's stack ---- */

/* The executable or shared library that is launching a kernel. */
void caller_path(char path[PATH_MAX]);
/* The name of the library that is launching one, or NULL if the program's own code is. */
const char *caller_library(void);

/* ---- reach.c ---- */

/* Adds the regions and pointers that the launch's parameters lead to, up to so many bytes. */
int reach_follow(SavedLaunch *launch, int64_t most_bytes);
/* Whether the words hold an address that the GPU can reach. `near` is such an address. */
bool reach_finds_pointer(const void *words, size_t bytes, uint64_t near);

/* ---- snapshot.c ---- */

typedef struct snapshot Snapshot;
/* Before a launch: waits for the GPU, and copies all that the launch can reach. */
int snapshot_take(const LaunchCall *call, int64_t most_bytes, Snapshot **taken);
/* After it: waits for the launch. */
int snapshot_wait(Snapshot *snapshot);
uint64_t snapshot_bytes(const Snapshot *snapshot);
int snapshot_write(Snapshot *snapshot, const char *folder);
/* Also takes NULL. */
void snapshot_free(Snapshot *snapshot);

/* ---- choose.c: which launches are saved. Calls must not overlap. ---- */

int choose_start(const char *folder);
/* Once for each row, on the thread that first launches its kernel. */
void choose_meet(KernelRow *row, const char *symbol);
bool choose_wants(const KernelRow *row, const LaunchCall *call);
/* These enclose a launch that is wanted. The second comes only if the first returns true. */
bool choose_before(KernelRow *row, const LaunchCall *call);
void choose_after(CUresult launched);

#endif
