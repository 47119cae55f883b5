/* Device memory for tests of kernels, on a GPU or on the test double's emulator. */
#ifndef TESTS_SUPPORT_DEVICE_H
#define TESTS_SUPPORT_DEVICE_H

#include "tests/support/testing.h"

/* Skips the test where there is no device. Makes no context, which a tuner would see as sharing. */
void require_driver(void);
/* The same, and makes device 0's primary context current. */
void require_device(void);
/* Also skips on the emulator: for large inputs and for what only hardware can show. */
void require_real_gpu(void);
bool device_is_emulated(void);

/* `bytes` of junk at `offset` bytes past a 256-byte boundary, between guards. */
void *device_alloc(size_t bytes, size_t offset);
void *device_upload(const void *host, size_t bytes, size_t offset);
void device_write(void *device, const void *host, size_t bytes);
void device_fill(void *device, int byte, size_t bytes);
/* Waits for the device first. */
void device_read(void *host, const void *device, size_t bytes);
/* An array of 0, 1, ..., n - 1. */
int *device_counting(int n);
int device_int(const int *device);
/* Checks the guards of all allocations, and frees them. */
void device_free_all(void);

/* A handle that serves `settings` ("strategy=smem,block_size=256"; other parameters as in the
 * op's last default) for a shipped op, wherever they are legal. */
segops *open_serving(const char *op, const char *settings);
/* The same as that bucket's own winner, which `try_if` does not rule out. */
segops *open_serving_bucket(const char *op, const char *bucket, const char *settings);
/* Whether the text that segops_call.explain received names that configuration. Frees the text. */
bool was_served(char *explanation);

#endif
