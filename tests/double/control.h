/* What the double shows to tests. Its library exports these; tests/support/double.h finds them. */
#ifndef TESTS_DOUBLE_CONTROL_H
#define TESTS_DOUBLE_CONTROL_H

#include <stdint.h>

enum { DOUBLE_KEPT_PARAMS = 16 };

/* Since the process began. */
typedef struct {
    uint64_t launches, memsets, copies; /* as issued: a replayed graph adds none */
    uint64_t waits;                     /* calls that wait for the device */
    uint64_t compiles, library_loads;
    uint64_t allocations, pool_allocations, pool_frees;
    uint64_t device_bytes; /* held now, by pools too */
    uint64_t clock_ns;     /* the virtual clock */
} DoubleCounters;

typedef struct {
    const char *symbol; /* NULL before the first launch */
    unsigned grid[3], block[3], cluster[3], shared_bytes;
    int overlap; /* launched with programmatic stream serialisation */
    int cooperative;
    int device;
    void *context, *stream;
    int param_count;
    uint64_t params[DOUBLE_KEPT_PARAMS]; /* the first 8 bytes of each, zero-extended */
} DoubleLaunch;

typedef struct {
    void (*read_settings)(void); /* again, from SEGOPS_DOUBLE */
    DoubleCounters (*counters)(void);
    DoubleLaunch (*last_launch)(void); /* of the calling thread */
} DoubleControl;

#endif
