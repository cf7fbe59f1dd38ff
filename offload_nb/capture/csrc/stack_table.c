#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "stack_table.h"

static uint64_t hash_text(uint64_t hash, Text text) {
    return hash_bytes(hash + text.width, text.data, (size_t)text.length * text.width);
}

static bool append_text(Rows *characters, Text text) {
    for (int32_t i = 0; i < text.length; i++) {
        uint32_t character = PyUnicode_READ(text.width, text.data, i);
        if (character > 0x10FFFF) /* the sampler copied a string as it was being overwritten */
            character = 0xFFFD;
        if (rows_append(characters, &character) == NONE)
            return false;
    }
    return true;
}

int32_t stack_table_function(StackTable *table, Text file, Text name, int32_t first_line) {
    uint64_t key = hash_text(hash_text(hash_word(HASH_SEED, first_line), file), name);
    int32_t found = (int32_t)map_get(&table->function_by_content, key);
    FunctionRow row = {table->characters.count, file.length, name.length, first_line};
    if (found == NONE && append_text(&table->characters, file) &&
        append_text(&table->characters, name))
        map_set(&table->function_by_content, key, found = rows_append(&table->functions, &row));
    return found;
}

int32_t stack_table_push(StackTable *table, StackRow row) {
    return row.function == NONE ? NONE
                                : rows_intern(&table->stacks, &table->stack_by_content, &row);
}

StackTable stack_table_copy(const StackTable *table) {
    StackTable copy = EMPTY_STACK_TABLE;
    /* In this order, no row refers to one that there was no memory for. */
    if (rows_extend(&copy.characters, table->characters.data, table->characters.count) != NONE &&
        rows_extend(&copy.functions, table->functions.data, table->functions.count) != NONE)
        rows_extend(&copy.stacks, table->stacks.data, table->stacks.count);
    return copy;
}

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

void stack_table_clear(StackTable *table) {
    rows_clear(&table->stacks);
    rows_clear(&table->functions);
    rows_clear(&table->characters);
    map_clear(&table->stack_by_content);
    map_clear(&table->function_by_content);
}
