/* Traced programs. Each is made from the binary that the driver built for the user, not from its
 * source, so it is the same code whatever has since become of headers and folders. */
#pragma once

#include <stdbool.h>

#include "driver.h"

typedef enum { METHOD_NONE, METHOD_PTX, METHOD_POCL } Method;

typedef struct {
    cl_context context;
    cl_device_id device;
    Method method;
    int variant; /* see pocl.h */
} Target;

typedef struct TracedProgram {
    struct TracedProgram *next;
    Driver cl;
    Target target;
    char *binary, *options; /* the original's */
    size_t size;
    cl_program program;
    const char *refusal; /* why there is no program */
} TracedProgram;

/* The traced version of a program, which is added to the list if it is new. NULL if there is no
 * binary. */
TracedProgram *traced_programs_find(TracedProgram **list, const Driver *, cl_program program,
                                    Target);

/* The same program for a target that differs only in its variant. */
TracedProgram *traced_programs_variant(TracedProgram **list, TracedProgram *traced, int variant);

void traced_programs_release(TracedProgram **list, bool drained);
