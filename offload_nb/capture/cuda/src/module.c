/* The Python side of the CUDA journal. cupti.py hands the callbacks to CUPTI. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "activity.h"
#include "callbacks.h"
#include "methods.h"
#include "stacks.h"

FUNCTION(describe) {
    void *tables[] = {&imports, functions, layouts};
    Py_ssize_t sizes[3], wanted[] = {sizeof imports, sizeof functions, sizeof layouts};
    const char *given[3];
    if (!PyArg_ParseTuple(args, "y#y#y#", &given[0], &sizes[0], &given[1], &sizes[1], &given[2],
                          &sizes[2]))
        return NULL;
    if (memcmp(sizes, wanted, sizeof sizes))
        return PyErr_Format(PyExc_ValueError, "the extension is out of date: build it again");
    for (int i = 0; i < 3; i++)
        memcpy(tables[i], given[i], (size_t)sizes[i]);
    Py_RETURN_NONE;
}

PROCEDURE(open) {
    open_captures = 0;
    journal_open();
    Py_RETURN_NONE;
}

PROCEDURE(close) {
    journal_close();
    Py_RETURN_NONE;
}

FUNCTION(configure) {
    int limit, sync, notes;
    if (!PyArg_ParseTuple(args, "ipp", &limit, &sync, &notes))
        return NULL;
    journal_limit = limit;
    sync_each = sync;
    clock_notes_stacks = notes;
    if (journal_lock_if(journal_id)) {
        journal_forget_answers();
        journal_unlock();
    }
    Py_RETURN_NONE;
}

FUNCTION(add_call) {
    int function;
    long long start;
    if (!PyArg_ParseTuple(args, "iL", &function, &start))
        return NULL;
    if (journal_lock_if(journal_id)) {
        journal_add_call(blank_call(function, start));
        journal_unlock();
    }
    Py_RETURN_NONE;
}

static Rows *rows_of(int table) {
    Rows *others[] = {&journal.calls, &journal.notes, &journal.texts};
    if (table >= -3 && table < MAX_KINDS)
        return table < 0 ? others[-1 - table] : &journal.records[table];
    PyErr_SetString(PyExc_ValueError, "no such table");
    return NULL;
}

FUNCTION(count) {
    int table, count = 0;
    Rows *rows = PyArg_ParseTuple(args, "i", &table) ? rows_of(table) : NULL;
    if (rows && journal_lock_if(journal_id)) {
        count = rows->count;
        journal_unlock();
    }
    return rows ? PyLong_FromLong(count) : NULL;
}

/* Making bytes runs no Python code, so it cannot lead to a CUDA call under the lock. */
FUNCTION(read) {
    int table, first;
    Rows *rows = PyArg_ParseTuple(args, "ii", &table, &first) ? rows_of(table) : NULL;
    if (!rows)
        return NULL;
    if (!journal_lock_if(journal_id))
        return PyBytes_FromString("");
    Py_ssize_t count = first >= 0 && first < rows->count ? rows->count - first : 0;
    PyObject *bytes = PyBytes_FromStringAndSize(count ? rows_at(rows, first) : "",
                                                count * (Py_ssize_t)rows->row_size);
    journal_unlock();
    return bytes;
}

PROCEDURE(stacks) {
    pthread_mutex_lock(&journal_mutex);
    StackTable copy = stacks_copy();
    journal_unlock();
    return stack_table_export(&copy);
}

PROCEDURE(progress) {
    return Py_BuildValue("LIi", (long long)buffers_lent(), (unsigned)latest_correlation,
                         (int)open_captures);
}

PROCEDURE(is_settled) {
    pthread_mutex_lock(&journal_mutex);
    bool settled = !journal.in_flight.latest;
    journal_unlock();
    return PyBool_FromLong(settled);
}

FUNCTION(outstanding) {
    long long first, stop;
    if (!PyArg_ParseTuple(args, "LL", &first, &stop))
        return NULL;
    return PyLong_FromLong(buffers_outstanding(first, stop));
}

PROCEDURE(callbacks) {
    return Py_BuildValue("NNNN", PyLong_FromVoidPtr(on_driver_call),
                         PyLong_FromVoidPtr(on_buffer_requested),
                         PyLong_FromVoidPtr(on_buffer_completed), PyLong_FromVoidPtr(on_timestamp));
}

static PyMethodDef methods[] = {
    METHOD(describe, METH_VARARGS),
    METHOD(open, METH_NOARGS),
    METHOD(close, METH_NOARGS),
    METHOD(configure, METH_VARARGS),
    METHOD(add_call, METH_VARARGS),
    METHOD(count, METH_VARARGS),
    METHOD(read, METH_VARARGS),
    METHOD(stacks, METH_NOARGS),
    METHOD(progress, METH_NOARGS),
    METHOD(is_settled, METH_NOARGS),
    METHOD(outstanding, METH_VARARGS),
    METHOD(callbacks, METH_NOARGS),
    {0},
};

PyMODINIT_FUNC PyInit__journal(void) {
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_journal", .m_size = -1,
                                 .m_methods = methods};
    pthread_atfork(NULL, NULL, journal_forget_in_child);
    return PyModule_Create(&module);
}
