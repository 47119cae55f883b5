/* The status words in which kernels flag bad values. Call these with the GIL held and the device
 * entered. */
#ifndef PYTHON_STATUS_H
#define PYTHON_STATUS_H

#include "python/extension/module.h"

/* A site is a place in the user's program that calls an op; segops/_flags.py numbers them. */
enum { MAX_SITES = 2048 };

/* A word that segops.check() reads: 2 * site on the device, or 2 * site + 1 in host memory, where
 * the next call sees it. It is never freed, so a graph may hold its address. */
int status_word(int device, int word, int32_t **status);
/* Raises DataError if an earlier call's offsets have been found to decrease. Only then does it
 * wait. */
int status_raise_earlier(void *stream);

/* A stream that is being captured cannot be waited for. */
int status_refuse_capture(void *stream, const char *message);
/* Waits for the stream, or with `whole_device` for all streams, and copies to the host. */
int status_read(void *host, const void *device, size_t bytes, void *stream, bool whole_device);

/* For a call's own word. */
int status_clear(int32_t *status, void *stream);
/* Waits for the stream, and raises DataError for any flag. */
int status_raise(const int32_t *status, void *stream);

#endif
