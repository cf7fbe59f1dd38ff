/* What Python sees of the sampler. `_sampler.pyi` describes each function. */
#define PY_SSIZE_T_CLEAN
#include "forking.h"

#include "interpreter.h"
#include "sampler.h"

static PyObject *py_start(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    Start start;
    if ((errno = sampler_join(&start)))
        return PyErr_SetFromErrno(PyExc_OSError);
    return PyLong_FromLongLong(start.since);
}

static PyObject *py_stop(PyObject *Py_UNUSED(module), PyObject *argument) {
    long long since = PyLong_AsLongLong(argument);
    if (PyErr_Occurred())
        return NULL;
    Taken taken = sampler_leave(since);
    Py_ssize_t size = taken.stretches.count * (Py_ssize_t)sizeof(Stretch);
    PyObject *result =
        Py_BuildValue("y#NLi", size ? taken.stretches.data : "", size,
                      stack_table_export(&taken.stacks), (long long)taken.interval, taken.full);
    rows_clear(&taken.stretches);
    return result;
}

static PyObject *py_awaiting(PyObject *Py_UNUSED(module), PyObject *args) {
    int tid, row;
    if (!PyArg_ParseTuple(args, "ii", &tid, &row))
        return NULL;
    stretches_awaiting(tid, row);
    Py_RETURN_NONE;
}

static PyObject *py_hurry(PyObject *Py_UNUSED(module), PyObject *on) {
    sampler_hurry(on == Py_True);
    Py_RETURN_NONE;
}

static PyObject *py_before_fork(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    pause_for_fork(sampler_pause);
    Py_RETURN_NONE;
}

static PyObject *py_after_fork(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    resume_after_fork(sampler_resume);
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"start", py_start, METH_NOARGS, NULL},
    {"stop", py_stop, METH_O, NULL},
    {"awaiting", py_awaiting, METH_VARARGS, NULL},
    {"hurry", py_hurry, METH_O, NULL},
    {"before_fork", py_before_fork, METH_NOARGS, NULL},
    {"after_fork", py_after_fork, METH_NOARGS, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_sampler", .m_size = -1,
                                 .m_methods = methods};

PyMODINIT_FUNC PyInit__sampler(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddIntConstant(module, "STRETCH_SIZE", sizeof(Stretch)))
        Py_CLEAR(module);
    if (module) {
        interpreter_open();
        sampler_guard_forks();
    }
    return module;
}
