/* The arguments of the user's kernels. OpenCL cannot be asked for them, so they are kept as set. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "driver.h"
#include "tracer_api.h"

#define KERNEL_BUCKETS 1024

typedef struct {
    pthread_mutex_t lock;
    struct Kernel *buckets[KERNEL_BUCKETS];
    bool lost_track; /* memory ran out, so any argument may be stale */
} Kernels;

void kernels_forget(Kernels *, cl_kernel kernel);
void kernels_set_argument(Kernels *, cl_kernel kernel, ArgumentKind kind, uint32_t index,
                          size_t size, const void *value);

/* Returns NULL if all `count` arguments are known, or else what stands in the way. */
const char *kernels_check(Kernels *, cl_kernel kernel, uint32_t count);
bool kernels_copy_arguments(Kernels *, const Driver *, cl_kernel kernel, cl_kernel traced);

/* A note of the traced program that served this kernel last, which saves comparing binaries. */
struct TracedProgram *kernels_traced_program(Kernels *, cl_kernel kernel);
void kernels_set_traced_program(Kernels *, cl_kernel kernel, struct TracedProgram *traced);

void kernels_clear(Kernels *);
