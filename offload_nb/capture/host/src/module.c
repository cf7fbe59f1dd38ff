/* What Python sees of the sampler. `_sampler.pyi` describes each function. */
#define PY_SSIZE_T_CLEAN
#include "forking.h"

#include "interpreter.h"
#include "methods.h"
#include "sampler.h"

PROCEDURE(start) {
    Start start;
    if ((errno = sampler_join(&start)))
        return PyErr_SetFromErrno(PyExc_OSError);
    return PyLong_FromLongLong(start.since);
}

FUNCTION(stop) {
    long long since = PyLong_AsLongLong(args);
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

FUNCTION(awaiting) {
    int tid, row;
    if (!PyArg_ParseTuple(args, "ii", &tid, &row))
        return NULL;
    stretches_awaiting(tid, row);
    Py_RETURN_NONE;
}

FUNCTION(hurry) {
    sampler_hurry(args == Py_True);
    Py_RETURN_NONE;
}

PROCEDURE(before_fork) {
    pause_for_fork(sampler_pause);
    Py_RETURN_NONE;
}

PROCEDURE(after_fork) {
    resume_after_fork(sampler_resume);
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    METHOD(start, METH_NOARGS),
    METHOD(stop, METH_O),
    METHOD(awaiting, METH_VARARGS),
    METHOD(hurry, METH_O),
    METHOD(before_fork, METH_NOARGS),
    METHOD(after_fork, METH_NOARGS),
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
