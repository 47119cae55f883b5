/* One call from Python: its arrays, device, stream and temporary memory. */
#ifndef PYTHON_CALL_H
#define PYTHON_CALL_H

#include "python/extension/device.h"
#include "python/extension/framework.h"
#include "python/extension/status.h"

typedef enum {
    MODE_RUN,
    MODE_CHECK,  /* waits, and raises for what this call flagged */
    MODE_READ,   /* waits, and returns the bytes of the only output */
    MODE_SHAPE,  /* launches nothing, and returns the bytes of the shape */
    MODE_EXPLAIN /* launches nothing, and returns JSON */
} Mode;

typedef struct {
    const Framework *framework;
    Mode mode;
    PyObject *first; /* the first array read: it decides the device */
    int device;
    PyObject *kept; /* a list of what must outlive the launch, or NULL */
    void *stream;
    int32_t *status;
    PyThreadState *thread; /* while the GIL is released */
} Call;

/* Takes over the reference until the call ends. NULL fails. */
int call_keep(Call *call, PyObject *object);
/* Host memory that lasts until the call ends, or NULL. */
void *call_memory(Call *call, size_t bytes);

/* The rest need the call's device entered. */

/* Sets `status`, for an op that flags bad values. `find_word` gives the number of a site's word. */
int call_want_status(Call *call, PyObject *find_word);
/* Launches on the call's stream without the GIL, and in MODE_CHECK waits. */
int call_launch(Call *call, segops_op *op, const int64_t *shape, size_t axes,
                const void *const *args, size_t arg_count);

#endif
