#include "python/extension/sites.h"

typedef struct {
    FlaggingOp op;
    PyObject *code; /* held, so that no other code gets its address */
    int line;
} Site;

static Site sites[MAX_SITES] = {
    {.op = OP_BINCOUNT}, {.op = OP_SEGMENT_REDUCE}, {.op = OP_SEGMENT_BACKWARD}};
static int count = FLAGGING_OPS;

static PyObject *numbers; /* a dict from a place, as bytes, to its site */
static PyObject *f_back, *f_globals, *f_lasti, *module_name;

static int prepare(void) {
    bool ready = (f_back = PyUnicode_InternFromString("f_back")) &&
                 (f_globals = PyUnicode_InternFromString("f_globals")) &&
                 (f_lasti = PyUnicode_InternFromString("f_lasti")) &&
                 (module_name = PyUnicode_InternFromString("__name__")) && (numbers = PyDict_New());
    return ready ? 0 : -1;
}

static bool is_in_package(const char *module, const char *package) {
    size_t length = strlen(package);
    return !strncmp(module, package, length) && (!module[length] || module[length] == '.');
}

/* The code that PyTorch generates is in its package, or in no module. */
static bool is_users(PyObject *frame) {
    PyObject *globals = PyObject_GetAttr(frame, f_globals);
    PyObject *name = globals ? PyDict_GetItem(globals, module_name) : NULL;
    const char *module = name ? PyUnicode_AsUTF8AndSize(name, NULL) : NULL;
    bool users = module && !is_in_package(module, "segops") && !is_in_package(module, "torch");
    Py_XDECREF(globals);
    if (!module)
        PyErr_Clear();
    return users;
}

/* A new reference, which is None if there is no such frame. */
static PyObject *users_frame(void) {
    PyObject *frame = (PyObject *)PyEval_GetFrame();
    frame = Py_NewRef(frame ? frame : Py_None);
    while (frame && frame != Py_None && !is_users(frame)) {
        PyObject *outer = PyObject_GetAttr(frame, f_back);
        Py_DECREF(frame);
        frame = outer;
    }
    return frame;
}

static int add_site(FlaggingOp op, PyFrameObject *frame, PyObject *place, int *site) {
    *site = count++;
    sites[*site] = (Site){op, (PyObject *)PyFrame_GetCode(frame), PyFrame_GetLineNumber(frame)};
    PyObject *number = PyLong_FromLong(*site);
    int failed = number ? PyDict_SetItem(numbers, place, number) : -1;
    Py_XDECREF(number);
    return failed;
}

/* A place has the instruction, since finding its line takes time in a long function. */
static int find_in_frame(FlaggingOp op, PyFrameObject *frame, int *site) {
    PyObject *instruction = PyObject_GetAttr((PyObject *)frame, f_lasti);
    if (!instruction)
        return -1;
    PyObject *code = (PyObject *)PyFrame_GetCode(frame);
    const intptr_t words[] = {op, (intptr_t)code, PyLong_AsLong(instruction)};
    Py_DECREF(code);
    Py_DECREF(instruction);
    PyObject *place = PyBytes_FromStringAndSize((const char *)words, sizeof words);
    if (!place)
        return -1;
    PyObject *number = PyDict_GetItem(numbers, place);
    int failed = 0;
    if (number)
        *site = (int)PyLong_AsLong(number);
    else if (count < MAX_SITES)
        failed = add_site(op, frame, place, site);
    Py_DECREF(place);
    return failed;
}

int site_find(FlaggingOp op, int *site) {
    *site = (int)op;
    PyObject *frame = numbers || !prepare() ? users_frame() : NULL;
    if (!frame)
        return -1;
    int failed = frame == Py_None ? 0 : find_in_frame(op, (PyFrameObject *)frame, site);
    Py_DECREF(frame);
    return failed;
}

int site_count(void) { return count; }

FlaggingOp site_op(int site) { return sites[site].op; }

PyObject *site_name(int site) {
    static const char *const names[] = {[OP_BINCOUNT] = "segops.bincount",
                                        [OP_SEGMENT_REDUCE] = "segops.segment_reduce",
                                        [OP_SEGMENT_BACKWARD] =
                                            "the gradient of segops.segment_reduce"};
    const Site *own = &sites[site];
    if (!own->code)
        return PyUnicode_FromString(names[own->op]);
    PyObject *file = PyObject_GetAttrString(own->code, "co_filename");
    PyObject *name =
        file ? PyUnicode_FromFormat("%s at %S:%d", names[own->op], file, own->line) : NULL;
    Py_XDECREF(file);
    return name;
}
