/* The status words in which kernels flag bad values. Call these with the GIL held and the device
 * entered. */
#ifndef PYTHON_STATUS_H
#define PYTHON_STATUS_H

#include "python/extension/sites.h"

/* The word of the running call's site, which segops.check() reads. It is never freed, so a graph
 * may hold its address. With `by_offsets` it lies in host memory, where the next call sees it. */
int status_of_site(int device, FlaggingOp op, bool by_offsets, int32_t **status);
/* Raises DataError if an earlier call's offsets have been found to decrease. Only then does it
 * wait. */
int status_raise_earlier(void *stream);

/* For a call's own word. Refuses a stream that is being captured, which could not be waited for. */
int status_clear(int32_t *status, void *stream);
/* Waits for the stream, and raises DataError for any flag. */
int status_raise(const int32_t *status, void *stream);

#endif
