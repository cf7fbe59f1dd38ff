/* Implements tracer_api.h: puts a traced kernel in the place of each kernel that can safely have
 * one. */
#pragma once

#include <sys/types.h>

#include "bytes.h"
#include "kernels.h"
#include "pocl.h"
#include "stamp_buffers.h"

/* Devices are known by name, since their driver may not have started when the tracer is made. */
typedef struct {
    char device[256], driver[256];
    uint64_t method;
} Capability;

enum { UNLISTED = -1, SUB_DEVICE = -2 };

typedef struct {
    int64_t command, method;
    int64_t variant;              /* PoCL */
    int64_t buffer, first, count; /* PTX: see ptx.h */
} LaunchRow;

typedef struct Refused {
    struct Refused *next;
    int capability;     /* the position of its device's, UNLISTED or SUB_DEVICE */
    const char *reason; /* NULL if the device has no method */
    int64_t launches;
    char kernel[];
} Refused;

typedef struct {
    TracerApi api; /* first, as its address is the tracer's */
    pid_t process;
    char *glob;
    Bytes capabilities; /* of Capability */
    Kernels kernels;
    PoclLog log;

    pthread_mutex_t lock; /* guards what follows, and is held while a traced kernel is built */
    uint32_t room;        /* work-groups left under the cap */
    TracedProgram *programs;
    StampBuffer *stamp_buffers;
    cl_command_queue variant_queues[POCL_VARIANTS];
    int next_variant;
    Bytes traced; /* of LaunchRow */
    Refused *refused;
} Tracer;

Tracer *tracer_new(const char *glob, uint32_t cap, const void *capabilities, size_t bytes);

/* On NVIDIA, releasing what an unfinished launch uses can block, so unless all have ended
 * (`drained`), that is left to the process. */
void tracer_free(Tracer *, bool drained);
