/* A tree of Python frames, as plain data: it outlives their code, and adding to it needs no GIL.
 *
 * It has no lock of its own. `capture/stacks.py` decides which of the frames are the user's.
 */
#pragma once

#include "containers.h"

typedef struct _object PyObject;

/* A stack: its innermost frame, and the stack that called it. */
typedef struct {
    int32_t caller, function, line;
} StackRow;

/* Its file's name and then its qualified name stand in `characters`, from `offset`. */
typedef struct {
    int32_t offset, file_length, name_length, first_line;
} FunctionRow;

typedef struct {
    Rows stacks, functions, characters;
    Map stack_by_content, function_by_content;
} StackTable;

#define EMPTY_STACK_TABLE                                                                          \
    {                                                                                              \
        .stacks.row_size = sizeof(StackRow), .functions.row_size = sizeof(FunctionRow),            \
        .characters.row_size = sizeof(uint32_t)                                                    \
    }

/* Code points of `width` bytes each, as Python keeps them. */
typedef struct {
    const void *data;
    int32_t length, width;
} Text;

/* These give a row, which is added if it is new, or NONE if memory ran out. */
int32_t stack_table_function(StackTable *, Text file, Text name, int32_t first_line);
int32_t stack_table_push(StackTable *, StackRow);

/* Making a Python object can run any code, so take a copy under your lock, and export it after. */
StackTable stack_table_copy(const StackTable *);

/* Clears the copy, and returns the arguments of Python's `RawStacks`. Needs the GIL. */
PyObject *stack_table_export(StackTable *copy);

void stack_table_clear(StackTable *);
