/* Who is calling: the Python stack and the Python thread, read without taking the GIL.
 *
 * A thread's frames stand still while it is inside a C call, so it may read its own. That creates
 * no object and runs no code: no garbage collection starts, and a pending exception is untouched.
 *
 * Each extension that compiles this has one table of its own, and guards it with its own lock.
 */
#pragma once

#include "stack_table.h"

extern StackTable caller_stacks;
extern const bool stacks_are_python; /* the library for children without Python has its own */

bool holds_gil(void);

/* The calling thread's row of the table, or NONE. Needs the lock. */
int32_t stack_current(void);

/* For `stack_table_export`. Needs the lock. */
StackTable stacks_copy(void);

/* Keeps the calling thread's `threading.Thread` under a key of the recorder's choice, so that it
 * can be named after it has ended. Needs the GIL. */
void stacks_keep_thread(int32_t row);

/* `running` maps idents to threads, and `kept` receives them by row. `visit` takes the lock and
 * calls `stack_current`, unless the recording is over: the main thread runs it, with the GIL, to
 * speed up code that makes all its calls without.
 *
 * These need the GIL, and that no `stack_current` can run. Closing empties the table. */
void stacks_open(PyObject *running, PyObject *kept, void (*visit)(void));
void stacks_close(void);
