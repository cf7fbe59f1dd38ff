/* What the recorder's hooks tell the work-group tracer, which is a separate extension.
 *
 * The recorder gets a `TracerApi` in a capsule, and calls it between attaching and detaching,
 * from any thread, with or without the GIL, and holding none of its own locks. The tracer never
 * touches Python in these calls, and reaches the driver only through `real`.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define TRACER_API_CAPSULE "offload_nb.tracer_api"

typedef enum {
    ARGUMENT_VALUE,       /* clSetKernelArg */
    ARGUMENT_SVM_POINTER, /* clSetKernelArgSVMPointer: `value` is the pointer itself */
    ARGUMENT_EXEC_INFO,   /* clSetKernelExecInfo: only `kernel` is read */
} ArgumentKind;

typedef struct {
    void *const *real; /* the platform's dispatch table as it was before hooking, by slot */
    void *queue;       /* the queue that the launch really goes to */
    void *kernel;      /* the user's */
    uint32_t dimensions;
    const size_t *global_size;
    const size_t *local_size; /* may be NULL */
    void *pending;            /* the tracer's own, from `before_launch` to `after_launch` */
} TracedLaunch;

typedef struct TracerApi TracerApi;
struct TracerApi {
    /* A kernel was created or cloned: its handle may be that of one since released. */
    void (*kernel_created)(TracerApi *, void *kernel);

    /* The driver accepted an argument. */
    void (*argument_set)(TracerApi *, void *kernel, ArgumentKind kind, uint32_t index, size_t size,
                         const void *value);

    /* Returns a traced kernel to enqueue in the kernel's place, or NULL. The time is the
     * profiler's. */
    void *(*before_launch)(TracerApi *, TracedLaunch *);

    /* Follows each `before_launch` that returned a traced kernel. `command` is the recorder's
     * number for the launch. If the driver refused the traced kernel it is -1, and the recorder
     * enqueues the user's kernel instead. */
    void (*after_launch)(TracerApi *, TracedLaunch *, int64_t command);
};
