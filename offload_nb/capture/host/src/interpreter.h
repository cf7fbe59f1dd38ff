/* The interpreter's threads and their stacks, seen from a thread that has no part in it.
 *
 * Nothing here follows one of Python's pointers: all is read from safe copies, and checked.
 */
#pragma once

#include <sys/types.h>

#include "stack_table.h"

typedef struct {
    const void *state; /* its PyThreadState */
    uint64_t id;       /* which tells that from a later one at the same address */
    uint64_t ident;
    pid_t tid;
} PythonThread;

/* Needs the GIL. */
void interpreter_open(void);

/* Whether `interpreter_threads` may find one that it did not find the last time. */
bool interpreter_has_new_threads(void);

/* Appends those that run Python code. */
void interpreter_threads(Rows *found);

typedef enum { STACK_READ, STACK_TORN, THREAD_GONE } StackOutcome;

StackOutcome interpreter_stack(const PythonThread *, StackTable *, int32_t *stack);

/* Goes with clearing the table. */
void interpreter_forget(void);

bool is_in_gil(uintptr_t address);
