/* Defining an extension's functions, and their rows in its table. Include Python.h first. */
#pragma once

#define FUNCTION(name) static PyObject *py_##name(PyObject *Py_UNUSED(module), PyObject *args)
#define PROCEDURE(name)                                                                            \
    static PyObject *py_##name(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))

#define METHOD(name, kind)                                                                         \
    { #name, py_##name, kind, NULL }
