/* One call from Python: its arrays, device, stream and temporary memory. */
#ifndef PYTHON_CALL_H
#define PYTHON_CALL_H

#include "python/extension/device.h"
#include "python/extension/framework.h"
#include "python/extension/status.h"

typedef enum {
    MODE_RUN,
    MODE_CHECK,  /* waits, and raises for what this call flagged */
    MODE_EXPLAIN /* launches nothing, and returns JSON */
} Mode;

struct Call {
    const Framework *framework;
    Mode mode;
    PyObject *first; /* the first array read: it decides the device */
    int device;
    PyObject *kept; /* a list of what must outlive the launch, or NULL */
    segops_call options;
    segops_scratch scratch;
    char *explanation;
    DeviceGuard guard;
    PyThreadState *thread;
};

/* `args` start with a framework and a mode. */
PyObject *call_run(Launcher *launcher, PyObject *const *args);
/* Takes over the reference until the call ends. NULL fails. */
int call_keep(Call *call, PyObject *object);
/* Sets options.status, for an op that flags bad values. */
int call_want_status(Call *call, FlaggingOp op, bool by_offsets);

/* Evaluates a call of segops.h on the call's device and stream, without the GIL. */
#define CALL(call, expression) (call_enter(call) ? -1 : call_leave(call, (expression)))
int call_enter(Call *call);
int call_leave(Call *call, int error);

#endif
