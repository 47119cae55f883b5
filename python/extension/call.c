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

void *call_memory(Call *call, size_t bytes) {
    PyObject *memory = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)bytes);
    return call_keep(call, memory) ? NULL : PyByteArray_AsString(memory);
}

/* The framework reuses freed memory in stream order, so it may go once the work is queued. */
static void *allocate_bytes(Call *call, size_t bytes) {
    Array array;
    int64_t size = (int64_t)bytes;
    return array_new(call, SEGOPS_U8, 1, &size, &array) ? NULL : array.data;
}

static void *allocate_scratch(void *user, size_t bytes) {
    Call *call = user;
    PyEval_RestoreThread(call->thread);
    PyErr_Clear(); /* after a refusal, the library asks for less if that will do */
    void *data = allocate_bytes(call, bytes);
    call->thread = PyEval_SaveThread();
    return data;
}

static int make_own_status(Call *call) {
    if (status_refuse_capture(call->stream, "check=True waits for the GPU, which a captured stream "
                                            "cannot do: call segops.check() after the replay") ||
        !(call->status = allocate_bytes(call, sizeof *call->status)))
        return -1;
    return status_clear(call->status, call->stream);
}

int call_want_status(Call *call, PyObject *find_word) {
    if (call->mode == MODE_CHECK)
        return make_own_status(call);
    PyObject *number = PyObject_CallNoArgs(find_word);
    long word = number ? PyLong_AsLong(number) : -1;
    Py_XDECREF(number);
    return word < 0 ? -1 : status_word(call->device, (int)word, &call->status);
}

int call_launch(Call *call, segops_op *op, const int64_t *shape, size_t axes,
                const void *const *args, size_t arg_count) {
    if (status_raise_earlier(call->stream) ||
        (call->mode == MODE_CHECK && !call->status && make_own_status(call)))
        return -1;
    segops_scratch scratch = {.size = sizeof scratch, .allocate = allocate_scratch, .user = call};
    call->thread = PyEval_SaveThread();
    int error = segops_launch(op, shape, axes, args, arg_count, &scratch, call->stream);
    PyEval_RestoreThread(call->thread);
    if (error) /* the allocator's own exception says more than the library's */
        return PyErr_Occurred() ? -1 : raise_if(error);
    PyErr_Clear();
    return call->mode == MODE_CHECK ? status_raise(call->status, call->stream) : 0;
}
