/* The tracer as Python sees it. `harvest.py` declares the same structs as NumPy types. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "tracer.h"

#define SPENT_CAPSULE "offload_nb.spent_tracer_api"

static void destroy(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, TRACER_API_CAPSULE))
        tracer_free(PyCapsule_GetPointer(capsule, TRACER_API_CAPSULE), false);
}

static PyObject *start(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *glob, *capabilities;
    unsigned int cap;
    Py_ssize_t bytes;
    if (!PyArg_ParseTuple(arguments, "yIy#", &glob, &cap, &capabilities, &bytes))
        return NULL;
    Tracer *tracer = tracer_new(glob, cap, capabilities, (size_t)bytes);
    return tracer ? PyCapsule_New(tracer, TRACER_API_CAPSULE, destroy) : PyErr_NoMemory();
}

static PyObject *bytes_of(const void *items, size_t count, size_t capacity, size_t size) {
    return PyBytes_FromStringAndSize(items,
                                     (Py_ssize_t)((count < capacity ? count : capacity) * size));
}

/* Takes the item's reference; on failure, drops the list. */
static void append(PyObject **list, PyObject *item) {
    if (!item || PyList_Append(*list, item))
        Py_CLEAR(*list);
    Py_XDECREF(item);
}

static PyObject *refusals(const Tracer *tracer) {
    PyObject *list = PyList_New(0);
    for (const Refused *r = tracer->refused; r && list; r = r->next)
        append(&list,
               Py_BuildValue("yziL", r->kernel, r->reason, r->capability, (long long)r->launches));
    return list;
}

static PyObject *stamp_buffers(const Tracer *tracer) {
    PyObject *list = PyList_New(0);
    for (const StampBuffer *buffer = tracer->stamp_buffers; buffer && list; buffer = buffer->next) {
        PyThreadState *thread = PyEval_SaveThread();
        Stamp *stamps = stamp_buffer_read(buffer);
        PyEval_RestoreThread(thread);
        append(&list, bytes_of(stamps, stamps ? buffer->used : 0, buffer->used, sizeof(Stamp)));
        free(stamps);
    }
    if (list)
        PyList_Reverse(list);
    return list;
}

static PyObject *finish(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *capsule;
    int drained;
    if (!PyArg_ParseTuple(arguments, "Op", &capsule, &drained))
        return NULL;
    Tracer *tracer = PyCapsule_GetPointer(capsule, TRACER_API_CAPSULE);
    if (!tracer || PyCapsule_SetName(capsule, SPENT_CAPSULE))
        return NULL;
    PoclLog *log = &tracer->log;
    pocl_stop(log);
    size_t traced = tracer->traced.length;
    PyObject *result =
        Py_BuildValue("NNNNNn", bytes_of(tracer->traced.data, traced, traced, 1), refusals(tracer),
                      stamp_buffers(tracer),
                      bytes_of(log->groups, log->group_count, log->capacity, sizeof(PoclGroup)),
                      bytes_of(log->loads, log->load_count, POCL_MAX_LOADS, sizeof(PoclLoad)),
                      (Py_ssize_t)log->group_count);
    PyThreadState *thread = PyEval_SaveThread();
    tracer_free(tracer, drained);
    PyEval_RestoreThread(thread);
    return result;
}

static PyObject *instrument_ptx(PyObject *module, PyObject *argument) {
    (void)module;
    const char *refusal, *ptx = PyUnicode_AsUTF8(argument);
    if (!ptx)
        return NULL;
    char *edited = ptx_instrument(ptx, &refusal);
    if (!edited)
        return PyErr_Format(PyExc_ValueError, "%s", refusal);
    PyObject *result = PyUnicode_FromString(edited);
    free(edited);
    return result;
}

static PyMethodDef methods[] = {
    {"start", start, METH_VARARGS, "Make a tracer, and return its interface in a capsule."},
    {"finish", finish, METH_VARARGS, "Return all that a tracer has gathered, and free it."},
    {"instrument_ptx", instrument_ptx, METH_O, "Edit PTX as for a traced kernel; needs no GPU."},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_tracer", .m_methods = methods};

PyMODINIT_FUNC PyInit__tracer(void) {
    return PyModule_Create(&definition);
}
