/* What all parts of the double share: settings, counters and one lock. */
#ifndef TESTS_DOUBLE_STATE_H
#define TESTS_DOUBLE_STATE_H

#include "base/error.h"
#include "tests/double/control.h"

#include <stdbool.h>

/* Each setting and its default; README.md says what they do. */
/* clang-format off */
#define SETTINGS(X) \
    X(devices, 2) X(mixed, 0) X(sms, 4) X(cc, 90) X(memory_mb, 2048) X(driver, 13000) \
    X(record, 0) X(eager, 0) X(reverse, 0) X(noise, 0) X(seed, 0) X(interleave, 0) \
    X(energy_step_us, 10000) X(no_device, 0) X(old_driver, 0) X(out_of_memory, 0) \
    X(cupti_refused, 0) X(dropped, 0) X(zero_stamps, 0) X(throttled, 0) X(shared_gpu, 0) \
    X(no_nvml, 0) X(no_energy, 0) X(hang_seconds, 30) X(host_memory, 0) X(sound_flushes, 0) \
    X(setup_ms, 0) X(no_pools, 0) X(mig, 0) X(register_us, 0) X(holds_records, 0) \
    X(refused_code, 0)
/* clang-format on */

typedef struct {
#define DECLARE(name, initial) int64_t name;
    SETTINGS(DECLARE)
#undef DECLARE
} Settings;

/* Both belong to the lock. */
extern Settings settings;
extern DoubleCounters counters;

/* Whether a fault that is set to happen N times happens now. */
static inline bool strikes(int64_t *times) { return *times > 0 && (*times)--; }

int double_lock(void);
void double_unlock(const int *held);
/* Holds the lock until the end of the scope. */
#define LOCK() __attribute__((cleanup(double_unlock), unused)) const int held_ = double_lock()

/* Prints a line to standard error. */
void report(const char *format, ...) PRINTF_LIKE(1);
/* Zeroed memory. The double gives up where there is none. */
void *allocate(size_t bytes);
/* The same, under the lock, for what is never freed: a stale handle must be refused, not reused. */
void *allocate_handle(size_t bytes);

/* The calling thread's. */
DoubleLaunch *last_launch(void);

#endif
