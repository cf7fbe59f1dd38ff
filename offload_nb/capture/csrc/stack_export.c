#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "stack_table.h"

static PyObject *export_text(const StackTable *table, int32_t offset, int32_t length) {
    const void *data = length ? rows_at(&table->characters, offset) : "";
    return PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, data, length);
}

PyObject *stack_table_export(StackTable *table) {
    PyObject *functions = PyTuple_New(table->functions.count);
    for (int32_t i = 0; functions && i < table->functions.count; i++) {
        const FunctionRow *row = rows_at(&table->functions, i);
        PyObject *function = Py_BuildValue(
            "NNi", export_text(table, row->offset, row->file_length),
            export_text(table, row->offset + row->file_length, row->name_length), row->first_line);
        if (function)
            PyTuple_SET_ITEM(functions, i, function);
        else
            Py_CLEAR(functions);
    }
    Py_ssize_t size = table->stacks.count * (Py_ssize_t)sizeof(StackRow);
    PyObject *both =
        functions ? Py_BuildValue("y#N", size ? table->stacks.data : "", size, functions) : NULL;
    stack_table_clear(table);
    return both;
}
