#include "python/extension/framework.h"

static const char CAPSULE[] = "segops.framework";

static const DlExchange *find_exchange(PyObject *array_type) {
    PyObject *capsule = PyObject_GetAttrString(array_type, "__dlpack_c_exchange_api__");
    const DlExchange *api = capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
    Py_XDECREF(capsule);
    PyErr_Clear();
    return api && api->major == 1 && api->view ? api : NULL;
}

static int read_framework(PyObject *description, Framework *framework) {
#define TAKE(field) (framework->field = PyObject_GetAttrString(description, #field))
    if (!TAKE(array_type) || !TAKE(name) || !TAKE(to_gpu) || !TAKE(dtypes) || !TAKE(empty) ||
        !TAKE(contiguous) || !TAKE(export) || !TAKE(stream) || !TAKE(is_neg) || !TAKE(is_conj))
        return -1;
    PyObject *device_type = PyObject_GetAttrString(description, "device_type");
    if (!device_type)
        return -1;
    framework->device_type = (int)PyLong_AsLong(device_type);
    Py_DECREF(device_type);
    if (PyErr_Occurred())
        return -1;
    framework->exchange = find_exchange(framework->array_type);
    return 0;
}

/* A framework lasts as long as the process. */
PyObject *native_framework(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    if (expect_arguments(count, 1))
        return NULL;
    Framework *framework = PyMem_Malloc(sizeof *framework);
    if (!framework)
        return PyErr_NoMemory();
    PyObject *capsule =
        read_framework(args[0], framework) ? NULL : PyCapsule_New(framework, CAPSULE, NULL);
    if (!capsule)
        PyMem_Free(framework);
    return capsule;
}

const Framework *framework_from(PyObject *capsule) {
    return PyCapsule_GetPointer(capsule, CAPSULE);
}

int framework_stream(const Framework *framework, int device, void **stream) {
    if (framework->exchange)
        return framework->exchange->current_stream(framework->device_type, device, stream);
    PyObject *address = PyObject_CallFunction(framework->stream, "i", device);
    if (!address)
        return -1;
    *stream = PyLong_AsVoidPtr(address);
    Py_DECREF(address);
    return PyErr_Occurred() ? -1 : 0;
}

/* framework, device */
PyObject *native_stream(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    const Framework *framework = expect_arguments(count, 2) ? NULL : framework_from(args[0]);
    int64_t device;
    void *stream;
    if (!framework || read_integer(args[1], "device", &device) ||
        framework_stream(framework, (int)device, &stream))
        return NULL;
    return PyLong_FromVoidPtr(stream);
}

static int ask(PyObject *question, PyObject *array, bool *any) {
    if (question == Py_None)
        return 0;
    PyObject *answer = PyObject_CallFunctionObjArgs(question, array, NULL);
    if (!answer)
        return -1;
    *any |= answer == Py_True;
    Py_DECREF(answer);
    return 0;
}

int framework_is_lazy(const Framework *framework, PyObject *array, DlType type, bool *lazy) {
    *lazy = false;
    if (type.code == DL_COMPLEX && ask(framework->is_conj, array, lazy))
        return -1;
    return ask(framework->is_neg, array, lazy);
}

typedef struct {
    PyTypeObject *tensor, *parameter;
    bool records_gradients;
    int found;
} Survey;

static int survey_values(Survey *survey, PyObject *values, bool nested) {
    PyObject *(*item)(PyObject *, Py_ssize_t) =
        PyList_Check(values) ? PyList_GetItem : PyTuple_GetItem;
    for (Py_ssize_t i = PyObject_Size(values) - 1; i >= 0; i--) {
        PyObject *value = item(values, i);
        if (!value)
            return -1;
        if (Py_TYPE(value) == survey->tensor || Py_TYPE(value) == survey->parameter) {
            if (survey->found || !survey->records_gradients)
                continue;
            PyObject *answer = PyObject_GetAttr(value, requires_grad_name);
            if (!answer)
                return -1;
            survey->found = answer == Py_True ? FOR_AUTOGRAD : 0;
            Py_DECREF(answer);
        } else if (PyObject_TypeCheck(value, survey->tensor))
            survey->found = FOR_DISPATCHER;
        else if (!nested && (PyList_Check(value) || PyTuple_Check(value)) &&
                 survey_values(survey, value, true))
            return -1;
    }
    return 0;
}

/* A call's arguments, the type of a tensor, its one subclass that changes nothing, and whether
 * gradients matter. */
PyObject *native_survey(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    if (expect_arguments(count, 4))
        return NULL;
    Survey survey = {(PyTypeObject *)args[1], (PyTypeObject *)args[2], args[3] == Py_True, 0};
    return survey_values(&survey, args[0], false) ? NULL : PyLong_FromLong(survey.found);
}
