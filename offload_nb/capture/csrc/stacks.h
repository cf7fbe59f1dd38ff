/* Who is calling: the Python stack and the Python thread, read without taking the GIL.
 *
 * A thread's frames stand still while it is inside a C call, so it may read its own. That creates
 * no object and runs no code: no garbage collection starts, and a pending exception is untouched.
 * Python later decides which frame of a stack is the user's.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct _object PyObject;

bool holds_gil(void);

/* The calling thread's row of `journal.stacks`, or NONE. Needs the journal's lock. */
int32_t stack_current(void);

/* Keeps the calling thread's `threading.Thread` as that of a row of `journal.threads`, so that it
 * can be named after it has ended. Needs the GIL. */
void stacks_keep_thread(int32_t row);

/* `running` maps idents to threads, and `kept` receives them by row. These need the GIL. */
void stacks_open(PyObject *running, PyObject *kept);
void stacks_close(void);
