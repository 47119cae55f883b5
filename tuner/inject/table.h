/* What `segtune capture` and the library that it injects tell each other. Each process that starts
 * CUDA makes a folder with a table of its kernels, mapped so that a crash loses nothing, and beside
 * it a folder for each saved launch, named by its kernel's row. */
#ifndef TUNER_INJECT_TABLE_H
#define TUNER_INJECT_TABLE_H

#include "base/map.h"
#include "runtime/cuda/gpu.h"

#define INJECTED_LIBRARY "libsegcapture.so"
#define TABLE_FILE "table"
#define FOLDER_VARIABLE "SEGTUNE_CAPTURE_FOLDER"
#define PATTERN_VARIABLE "SEGTUNE_CAPTURE_KERNEL" /* this and the next may be empty */
#define SKIP_VARIABLE "SEGTUNE_CAPTURE_SKIP"
#define BYTES_VARIABLE "SEGTUNE_CAPTURE_BYTES"

enum { MAX_ROWS = 4096, NAME_POOL_BYTES = 2 << 20, CAUSE_BYTES = 256 };

typedef struct {
    _Atomic uint64_t count, ns;
} Timed;

typedef struct {
    MapNode node;
    uint32_t symbol;           /* its offset in the table's names */
    _Atomic uint64_t launches; /* outside graphs */
    Timed timed, timed_in_graphs;
    uint64_t longest_ns;
    int registers, threads, shared_bytes; /* of its longest launch */
    char library[32];                     /* that launched it, unless it is the program's own */
    bool is_seen, is_wanted, is_saved;
    int attempts;
    uint64_t saved_ns, saved_threads, saved_bytes;
    char cause[CAUSE_BYTES]; /* why no launch is saved */
} KernelRow;

typedef struct {
    char version[16];
    char failure[ERROR_MESSAGE_BYTES];
    Gpu gpu; /* of the first launch */
    _Atomic uint64_t graph_launches, timed_graph_launches;
    uint32_t row_count, name_bytes;
    KernelRow rows[MAX_ROWS];
    char names[NAME_POOL_BYTES];
} KernelTable;

/* Where launches come fast only some are timed, and these two estimate the rest from them. */
static inline double row_graph_scale(const KernelTable *table) {
    uint64_t timed = table->timed_graph_launches;
    return timed ? (double)table->graph_launches / (double)timed : 1;
}

static inline double row_total_ns(const KernelTable *table, const KernelRow *row) {
    uint64_t timed = row->timed.count, launches = row->launches;
    double scale = timed && launches > timed ? (double)launches / (double)timed : 1;
    return (double)row->timed.ns * scale + (double)row->timed_in_graphs.ns * row_graph_scale(table);
}

#endif
