/* Compiles on all cores, in worker processes with a deadline, each distinct binary once. */
#ifndef TUNER_PROCESS_COMPILER_POOL_H
#define TUNER_PROCESS_COMPILER_POOL_H

#include "base/map.h"
#include "runtime/plan/unit.h"
#include "tuner/process/child.h"

typedef enum { BINARY_QUEUED, BINARY_COMPILING, BINARY_GIVEN_UP, BINARY_DONE } BinaryState;

/* Valid after compiler_pool_wait(), and then until the pool is freed. */
typedef struct binary {
    MapNode node; /* its key is the unit's */
    int error;
    bool timed_out;
    Buffer bytes; /* or the error's message */
    int compiler_version;
    double seconds; /* 0 if it came from the disk */

    /* The rest is the pool's own. */
    Buffer order;
    double deadline_seconds;
    struct binary *next_queued;
    BinaryState state;
    bool is_needed;        /* someone waits for it, so it is not given up */
    double given_up_after; /* in seconds, or 0 */
} Binary;

typedef struct {
    const Binary **items;
    size_t count;
} BinaryList;

typedef struct {
    int compiled, reused;
    double seconds; /* summed over the workers */
} CompileTotals;

typedef struct compiler_pool CompilerPool;

/* `newest_major` is that of the CUDA that the driver can load, or 0. */
int compiler_pool_create(const Workers *workers, int newest_major, double deadline_seconds,
                         CompilerPool **made);
void compiler_pool_free(CompilerPool *pool);

/* These two queue a binary unless the pool has it, and return at once. */
int compiler_pool_submit(CompilerPool *pool, const CompileRequest *request, uint64_t key,
                         const Binary **binary);
int compiler_pool_submit_step(CompilerPool *pool, Plan *plan, const Step *step,
                              const Binary **binary);
/* Adds a binary that was made elsewhere, and leaves `bytes` empty. */
int compiler_pool_give(CompilerPool *pool, uint64_t key, Buffer *bytes, int compiler_version);
bool compiler_pool_has_idle_core(CompilerPool *pool);
bool compiler_pool_has(const CompilerPool *pool, uint64_t key);

typedef enum { COMPILES_DONE, COMPILES_PENDING, COMPILES_TOO_SLOW } Compiles;

/* Returns at once. A compile that has had a core for over `patience_seconds` is too slow, and is
 * ended unless another caller needs it. It starts again for a caller with more patience. */
Compiles compiler_pool_poll(CompilerPool *pool, const BinaryList *binaries,
                            double patience_seconds);
/* Waits a moment for the pool to end more compiles than `*ended`, and updates that. */
void compiler_pool_pause(CompilerPool *pool, int *ended);
/* Moves the binary to the head of the queue. Returns its error, with its message. */
int compiler_pool_wait(CompilerPool *pool, const Binary *binary);
CompileTotals compiler_pool_totals(CompilerPool *pool);

#endif
