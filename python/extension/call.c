#include "python/extension/array.h"

int call_keep(Call *call, PyObject *object) {
    if (!object)
        return -1;
    if (!call->kept)
        call->kept = PyList_New(0);
    int failed = call->kept ? PyList_Append(call->kept, object) : -1;
    Py_DECREF(object);
    return failed;
}

/* The framework reuses freed memory in stream order, so the array may go once the work is queued.
 */
static void *allocate_bytes(Call *call, size_t bytes) {
    Array array;
    int64_t size = (int64_t)bytes;
    return array_new(call, SEGOPS_U8, 1, &size, &array) ? NULL : array.data;
}

static void *allocate_scratch(void *user, size_t bytes) {
    Call *call = user;
    PyEval_RestoreThread(call->thread);
    void *data = allocate_bytes(call, bytes);
    call->thread = PyEval_SaveThread();
    return data;
}

static int make_own_status(Call *call) {
    DeviceGuard guard;
    call->options.status = allocate_bytes(call, sizeof *call->options.status);
    if (!call->options.status || device_enter(call->device, &guard))
        return -1;
    int failed = status_clear(call->options.status, call->options.stream);
    device_leave(&guard);
    return failed;
}

int call_want_status(Call *call, FlaggingOp op, bool by_offsets) {
    if (call->mode == MODE_CHECK)
        return make_own_status(call);
    DeviceGuard guard;
    if (device_enter(call->device, &guard))
        return -1;
    int failed = status_of_site(call->device, op, by_offsets, &call->options.status);
    device_leave(&guard);
    return failed;
}

int call_enter(Call *call) {
    if (device_enter(call->device, &call->guard))
        return -1;
    if (status_raise_earlier(call->options.stream)) {
        device_leave(&call->guard);
        return -1;
    }
    call->thread = PyEval_SaveThread();
    return 0;
}

int call_leave(Call *call, int error) {
    PyEval_RestoreThread(call->thread);
    device_leave(&call->guard);
    /* The allocator's own exception says more than the library's. */
    return error && PyErr_Occurred() ? -1 : raise_if(error);
}

static int wait_and_raise(Call *call) {
    DeviceGuard guard;
    if ((!call->options.status && make_own_status(call)) || device_enter(call->device, &guard))
        return -1;
    int failed = status_raise(call->options.status, call->options.stream);
    device_leave(&guard);
    return failed;
}

PyObject *call_run(Launcher *launcher, PyObject *const *args) {
    Call call = {
        .framework = framework_from(args[0]),
        .mode = (Mode)PyLong_AsLong(args[1]),
        .options = {.size = sizeof call.options, .scratch = &call.scratch},
        .scratch = {.size = sizeof call.scratch, .allocate = allocate_scratch, .user = &call},
    };
    if (PyErr_Occurred())
        return NULL;
    if (call.mode == MODE_EXPLAIN)
        call.options.explain = &call.explanation;
    PyObject *result = NULL;
    if (launcher(&call, args + 2, &result) || (call.mode == MODE_CHECK && wait_and_raise(&call)))
        Py_CLEAR(result);
    Py_XDECREF(call.kept);
    if (!result || !call.explanation)
        return result;
    Py_DECREF(result);
    return take_json(call.explanation);
}
