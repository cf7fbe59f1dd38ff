/* Implements tracer_api.h: puts a twin in the place of each kernel that can safely have one. */
#pragma once

#include "bytes.h"
#include "kernels.h"
#include "pocl.h"
#include "sheets.h"

typedef struct {
    uint64_t device, method;
} Capability;

typedef struct {
    int64_t command, method;
    int64_t lane;                /* PoCL */
    int64_t sheet, first, count; /* PTX: see ptx.h */
} Traced;

typedef struct Refused {
    struct Refused *next;
    cl_device_id device;
    const char *reason; /* NULL if the device has no method */
    int64_t launches;
    char kernel[];
} Refused;

typedef struct {
    TracerApi api; /* first, as its address is the tracer's */
    char *glob;
    Bytes capabilities; /* of Capability */
    Kernels kernels;
    PoclLog log;

    pthread_mutex_t lock; /* guards what follows, and is held while a twin is built */
    uint32_t room;        /* work-groups left under the cap */
    Twin *twins;
    Sheet *sheets;
    cl_command_queue lane_queues[POCL_LANES];
    int next_lane;
    Bytes traced; /* of Traced */
    Refused *refused;
} Tracer;

Tracer *tracer_new(const char *glob, uint32_t cap, const void *capabilities, size_t bytes);

/* Releasing what an unfinished launch still uses can block, so that is left to the process. */
void tracer_free(Tracer *, bool release_objects);
