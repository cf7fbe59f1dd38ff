/* What /proc tells of another process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* `descendants.py` mirrors these. */
enum {
    HAS_OPENCL = 1,     /* it has loaded an ICD loader */
    HAS_DEVICE = 2,     /* it has a context on an NVIDIA GPU, of CUDA or of OpenCL */
    IS_REACHED = 4,     /* it would join the recording if it made an OpenCL call */
    IS_STATIC = 8,      /* it has no dynamic linker */
    IS_SETUID = 16,     /* it runs as another user or group */
    IS_EXCLUDED = 32,   /* it was started with an empty list of parents */
    IS_CONNECTING = 64, /* it has loaded the layer, but has yet to open our page */
};

/* Those flags, or -1 if it shows no memory of its own. `token` is that of our shared page. */
int process_traits(pid_t, const char *token);

/* Its arguments, with spaces between them. Leaves `text` alone if it has none to show. */
void process_command(pid_t, char *text, size_t size);

/* Of all its threads, or -1. */
int64_t process_cpu_ns(pid_t);

enum { UNKNOWN_STATUS = -1 };

/* Whether it has ended, and if so its status as `wait` gives it. `pidfd` may be -1. */
bool process_has_ended(pid_t, int pidfd, int *status);

void process_visit_children(pid_t, void (*visit)(pid_t));

/* The newest pid of the machine, which stays the same until a process or a thread starts. */
int newest_pid(void);
