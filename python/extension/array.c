#include "python/extension/array.h"

static int export_array(Call *call, PyObject *object, DlTensor *tensor) {
    if (call->framework->exchange)
        return call->framework->exchange->view(object, tensor);
    PyObject *capsule = PyObject_CallFunctionObjArgs(call->framework->export, object, NULL);
    if (call_keep(call, capsule))
        return -1;
    const DlTensor *exported = PyCapsule_GetPointer(capsule, "dltensor");
    if (!exported)
        return -1;
    *tensor = *exported;
    return 0;
}

/* Replaces the framework's exception, whose text is mostly a C++ stack trace. */
static int view(Call *call, PyObject *object, const char *name, DlTensor *tensor) {
    if (!export_array(call, object, tensor) &&
        (tensor->data || !array_span(&(Array){.shape = tensor->shape}, 0, tensor->rank)))
        return 0;
    PyErr_Clear();
    return RAISE(unreadable_exception,
                 "%s cannot be read through DLPack: it must be dense, of a plain type, and on a "
                 "CUDA device",
                 name);
}

static void describe(PyObject *object, const DlTensor *tensor, Array *array) {
    *array = (Array){.object = object,
                     .data = tensor->data ? tensor->data + tensor->byte_offset : NULL,
                     .element = tensor->type,
                     .rank = tensor->rank,
                     .shape = tensor->shape};
    array->count = array_span(array, 0, array->rank);
}

static bool is_contiguous(const DlTensor *tensor) {
    uint64_t expected = 1;
    for (int i = tensor->rank - 1; tensor->strides && i >= 0; i--) {
        if (tensor->shape[i] != 1 && (uint64_t)tensor->strides[i] != expected)
            return false;
        expected *= (uint64_t)tensor->shape[i];
    }
    return true;
}

/* Older releases of CuPy export every managed array as device 0's. */
static int ask_for_device(PyObject *object, DlTensor *tensor) {
    PyObject *device = PyObject_GetAttrString(object, "device");
    PyObject *id = device ? PyObject_GetAttrString(device, "id") : NULL;
    tensor->device = id ? (int)PyLong_AsLong(id) : -1;
    Py_XDECREF(id);
    Py_XDECREF(device);
    return PyErr_Occurred() ? -1 : 0;
}

static int join_device(Call *call, PyObject *object, const char *name, DlTensor *tensor) {
    const Framework *framework = call->framework;
    if (tensor->device_type != framework->device_type && tensor->device_type != DL_CUDA_MANAGED)
        return RAISE(PyExc_TypeError, "%s is not on a CUDA device: move it there with %U", name,
                     framework->to_gpu);
    if (tensor->device_type == DL_CUDA_MANAGED && ask_for_device(object, tensor))
        return -1;
    if (!call->first) {
        call->first = object;
        call->device = tensor->device;
        return framework_stream(framework, call->device, &call->stream);
    }
    if (tensor->device != call->device)
        return RAISE(PyExc_ValueError,
                     "%s is on GPU %d, but the first array is on GPU %d: move them to one device",
                     name, tensor->device, call->device);
    return 0;
}

/* Copies nothing. `direct` says whether a kernel can use the memory as it is. */
static int array_view(Call *call, PyObject *object, const char *name, Array *array, bool *direct) {
    const Framework *framework = call->framework;
    if (!PyObject_TypeCheck(object, (PyTypeObject *)framework->array_type))
        return RAISE(PyExc_TypeError, "%s is of %R, but must be a %U, like the first array", name,
                     (PyObject *)Py_TYPE(object), framework->name);
    DlTensor tensor;
    bool lazy;
    if (view(call, object, name, &tensor) || join_device(call, object, name, &tensor) ||
        framework_is_lazy(framework, object, tensor.type, &lazy))
        return -1;
    if (tensor.rank > MAX_RANK)
        return RAISE(PyExc_ValueError, "%s has over %d dimensions", name, MAX_RANK);
    describe(object, &tensor, array);
    *direct = !array->count || (!lazy && is_contiguous(&tensor));
    return 0;
}

/* Takes over the reference to an array that the framework has just made. */
static int adopt(Call *call, PyObject *object, Array *array) {
    DlTensor tensor;
    if (call_keep(call, object) || view(call, object, "a new array", &tensor))
        return -1;
    describe(object, &tensor, array);
    return 0;
}

int array_read(Call *call, PyObject *object, const char *name, Array *array) {
    bool direct;
    if (array_view(call, object, name, array, &direct))
        return -1;
    if (direct)
        return 0;
    return adopt(call, PyObject_CallFunctionObjArgs(call->framework->contiguous, object, NULL),
                 array);
}

int array_read_in_place(Call *call, PyObject *object, const char *name, Array *array) {
    bool direct;
    if (array_view(call, object, name, array, &direct))
        return -1;
    return direct ? 0 : RAISE(PyExc_ValueError, "%s is written, so it must be contiguous", name);
}

int array_new(Call *call, segops_type type, int rank, const int64_t *shape, Array *array) {
    const Framework *framework = call->framework;
    PyObject *dtype = PyTuple_GetItem(framework->dtypes, type);
    PyObject *sizes = dtype ? tuple_of_integers(rank, shape) : NULL;
    if (!sizes)
        return -1;
    PyObject *made =
        PyObject_CallFunctionObjArgs(framework->empty, call->first, sizes, dtype, NULL);
    Py_DECREF(sizes);
    return adopt(call, made, array);
}

int array_type_among(const Array *array, uint64_t mask) {
    bool is_bool = array->element.code == DL_BOOL && mask >> SEGOPS_BOOL & 1;
    int type = is_bool ? SEGOPS_BOOL : array_type(array);
    return type != TYPE_OTHER && mask >> type & 1 ? type : TYPE_OTHER;
}

int array_type(const Array *array) {
    static const struct {
        uint8_t code, bits;
        segops_type type;
    } types[] = {
        {DL_FLOAT, 32, SEGOPS_F32},     {DL_INT, 64, SEGOPS_I64},   {DL_INT, 32, SEGOPS_I32},
        {DL_BFLOAT, 16, SEGOPS_BF16},   {DL_FLOAT, 16, SEGOPS_F16}, {DL_FLOAT, 64, SEGOPS_F64},
        {DL_UINT, 8, SEGOPS_U8},        {DL_BOOL, 8, SEGOPS_U8},    {DL_INT, 8, SEGOPS_I8},
        {DL_INT, 16, SEGOPS_I16},       {DL_UINT, 16, SEGOPS_U16},  {DL_UINT, 32, SEGOPS_U32},
        {DL_COMPLEX, 128, SEGOPS_B128}, {DL_UINT, 64, SEGOPS_U64},  {DL_E4M3FN, 8, SEGOPS_F8E4M3},
        {DL_E5M2, 8, SEGOPS_F8E5M2},
    };
    DlType element = array->element;
    for (size_t i = 0; element.lanes == 1 && i < sizeof types / sizeof *types; i++)
        if (types[i].code == element.code && types[i].bits == element.bits)
            return (int)types[i].type;
    return TYPE_OTHER;
}

int array_refuse_type(const Array *array, const char *name, const char *allowed) {
    PyObject *dtype = PyObject_GetAttrString(array->object, "dtype");
    if (dtype)
        PyErr_Format(PyExc_TypeError, "%s is %S: convert it to %s", name, dtype, allowed);
    Py_XDECREF(dtype);
    return -1;
}

int64_t array_span(const Array *array, int first, int end) {
    uint64_t product = 1; /* it can wrap only in an empty array */
    for (int i = first; i < end; i++)
        product *= (uint64_t)array->shape[i];
    return (int64_t)product;
}
