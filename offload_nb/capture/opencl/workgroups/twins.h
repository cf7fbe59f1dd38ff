/* Twin programs. Each is made from the binary that the driver built for the user, not from its
 * source, so it is the same code whatever has since become of headers and folders. */
#pragma once

#include "driver.h"

typedef enum { METHOD_NONE, METHOD_PTX, METHOD_POCL } Method;

typedef struct {
    cl_context context;
    cl_device_id device;
    Method method;
    int lane; /* see pocl.h */
} Target;

typedef struct Twin {
    struct Twin *next;
    Driver cl;
    Target target;
    char *binary, *options; /* the original's */
    size_t size;
    cl_program program;
    const char *refusal; /* why there is no program */
} Twin;

/* The twin of a program, which is added to the list if it is new. NULL if there is no binary. */
Twin *twins_find(Twin **list, const Driver *, cl_program program, Target);

/* The same program for a target that differs only in its lane. */
Twin *twins_in_lane(Twin **list, Twin *twin, int lane);

void twins_release(Twin **list);
