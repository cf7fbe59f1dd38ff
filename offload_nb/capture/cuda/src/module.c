/* The Python side of the CUDA journal. cupti.py hands the callbacks to CUPTI. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <stdlib.h>

#include "activity.h"
#include "callbacks.h"
#include "stacks.h"

static PyObject *describe(PyObject *Py_UNUSED(module), PyObject *arguments) {
    void *tables[] = {&imports, functions, layouts};
    Py_ssize_t sizes[3], wanted[] = {sizeof imports, sizeof functions, sizeof layouts};
    const char *given[3];
    if (!PyArg_ParseTuple(arguments, "y#y#y#", &given[0], &sizes[0], &given[1], &sizes[1],
                          &given[2], &sizes[2]))
        return NULL;
    if (memcmp(sizes, wanted, sizeof sizes))
        return PyErr_Format(PyExc_ValueError, "the extension is out of date: build it again");
    for (int i = 0; i < 3; i++)
        memcpy(tables[i], given[i], (size_t)sizes[i]);
    Py_RETURN_NONE;
}

static PyObject *open_journal(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    open_captures = 0;
    journal_open();
    Py_RETURN_NONE;
}

static PyObject *close_journal(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    journal_close();
    Py_RETURN_NONE;
}

static PyObject *configure(PyObject *Py_UNUSED(module), PyObject *arguments) {
    int limit, sync, notes;
    if (!PyArg_ParseTuple(arguments, "ipp", &limit, &sync, &notes))
        return NULL;
    journal_limit = limit;
    sync_each = sync;
    clock_notes_stacks = notes;
    if (journal_lock_if(journal_id)) {
        map_clear(&journal.used_streams);
        map_clear(&journal.unsized_kernels);
        journal_unlock();
    }
    Py_RETURN_NONE;
}

static PyObject *add_call(PyObject *Py_UNUSED(module), PyObject *arguments) {
    int function;
    long long start;
    if (!PyArg_ParseTuple(arguments, "iL", &function, &start))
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

static PyObject *count_rows(PyObject *Py_UNUSED(module), PyObject *arguments) {
    int table, count = 0;
    Rows *rows = PyArg_ParseTuple(arguments, "i", &table) ? rows_of(table) : NULL;
    if (rows && journal_lock_if(journal_id)) {
        count = rows->count;
        journal_unlock();
    }
    return rows ? PyLong_FromLong(count) : NULL;
}

/* Making bytes runs no Python code, so it cannot lead to a CUDA call under the lock. */
static PyObject *read_rows(PyObject *Py_UNUSED(module), PyObject *arguments) {
    int table, first;
    Rows *rows = PyArg_ParseTuple(arguments, "ii", &table, &first) ? rows_of(table) : NULL;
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

static PyObject *read_stacks(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    pthread_mutex_lock(&journal_mutex);
    StackTable copy = stacks_copy();
    journal_unlock();
    return stack_table_export(&copy);
}

static PyObject *progress(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    return Py_BuildValue("LIi", (long long)buffers_lent(), (unsigned)latest_correlation,
                         (int)open_captures);
}

static PyObject *is_settled(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    pthread_mutex_lock(&journal_mutex);
    bool settled = !journal.in_flight.latest;
    journal_unlock();
    return PyBool_FromLong(settled);
}

static PyObject *outstanding(PyObject *Py_UNUSED(module), PyObject *arguments) {
    long long first, stop;
    if (!PyArg_ParseTuple(arguments, "LL", &first, &stop))
        return NULL;
    return PyLong_FromLong(buffers_outstanding(first, stop));
}

static PyObject *callbacks(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    return Py_BuildValue("NNNN", PyLong_FromVoidPtr(on_driver_call),
                         PyLong_FromVoidPtr(on_buffer_requested),
                         PyLong_FromVoidPtr(on_buffer_completed), PyLong_FromVoidPtr(on_timestamp));
}

static PyMethodDef methods[] = {
    {"describe", describe, METH_VARARGS, NULL},
    {"open", open_journal, METH_NOARGS, NULL},
    {"close", close_journal, METH_NOARGS, NULL},
    {"configure", configure, METH_VARARGS, NULL},
    {"add_call", add_call, METH_VARARGS, NULL},
    {"count", count_rows, METH_VARARGS, NULL},
    {"read", read_rows, METH_VARARGS, NULL},
    {"stacks", read_stacks, METH_NOARGS, NULL},
    {"progress", progress, METH_NOARGS, NULL},
    {"is_settled", is_settled, METH_NOARGS, NULL},
    {"outstanding", outstanding, METH_VARARGS, NULL},
    {"callbacks", callbacks, METH_NOARGS, NULL},
    {0},
};

PyMODINIT_FUNC PyInit__journal(void) {
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_journal", .m_size = -1,
                                 .m_methods = methods};
    pthread_atfork(NULL, NULL, journal_forget_in_child);
    return PyModule_Create(&module);
}
