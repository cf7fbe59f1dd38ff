/* The function and the line of an instruction, from copies of a code object that may be freed. */
#pragma once

#include "frames.h"
#include "stack_table.h"

enum { MAX_DEPTH = 1024 }; /* the innermost frames are kept */

typedef struct {
    const PyCodeObject *code;
    const void *instruction;
    int32_t function, line; /* `function` is NONE for a frame that has yet to begin */
} Place;

/* Fills in the function and the line of each. False if a code object was not one any more. */
bool places_resolve(StackTable *, Place *, int count);

/* Goes with clearing the table. */
void places_forget(void);
