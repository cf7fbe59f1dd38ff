/* Searching the process's writable memory for pointers, as a conservative garbage collector does.
 */
#pragma once

#include "containers.h"

/* Adds to `counts` how often each function's address is stored, as a pointer or as a Python
 * integer. The functions' own library does not count, nor this thread's stack below `frame`.
 * Tells whether the search came to its end: it gives up after a few seconds. */
bool memory_count_pointers(void *const *functions, int *counts, int length, const void *frame);

/* Appends each distinct word that is stored right after this pointer, and tells the same. */
bool memory_find_followers(void *pointer, Rows *followers);

/* Compares without faulting, wherever `unsure` points. */
bool memory_equals(const void *unsure, const void *expected, size_t size);
