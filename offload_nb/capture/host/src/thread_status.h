/* What Linux says about a thread of this process. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* As `State` in stretches.py. */
typedef enum { RUNNABLE, BLOCKED, WAITING, UNKNOWN } State;

typedef struct {
    pid_t tid;
    int schedstat, syscall; /* descriptors, or negative while closed */
} Status;

#define STATUS_OF(thread) ((Status){thread, -1, -1})

/* Gives the calling thread an empty table of descriptors that is its own, if the kernel can. The
 * program then neither sees nor closes ours. If not, none stays open between two reads. */
void status_isolate(void);

/* Totals in nanoseconds, or -1. A wait for a core is added only when it has ended. */
int64_t status_running(const Status *);
int64_t status_ready(Status *);

State status_state(Status *);
void status_close(Status *);
