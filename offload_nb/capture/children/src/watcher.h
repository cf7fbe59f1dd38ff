/* A thread that watches this process's descendants while a recording runs.
 *
 * A journal cannot say when or how its process was killed, and a process with no journal says
 * nothing at all. Both are learnt here. With no descendants, the thread only sleeps.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "../../opencl/native/src/control.h"

/* `descendants.py` mirrors this. */
typedef struct {
    int64_t found_at, ended_at; /* -1 while it lives */
    int64_t cpu_ns, cpu_ns_when_seen;
    int64_t next_look;
    int32_t pid; /* 0 for a program that a message named */
    int32_t pidfd;
    int32_t status;
    int32_t traits;
    int32_t joined, error;
    char command[248];
} Descendant;

/* `pipe` is the end to read. These are for one thread at a time. */
void watcher_start(Control *, int pipe, const char *token);
void watcher_stop(void);
/* Ends the thread for a while, and returns once it is gone. Tells whether it is to resume. */
bool watcher_pause(void);
void watcher_resume(void);
void watcher_after_fork(void);

/* The program has waited for this process, and got this status. */
void watcher_note_end(pid_t, int status);

/* Brings the list up to date, and returns a copy for the caller to free. What each descendant has
 * loaded is slow to find, and looked at again only if `closely`, for those that have run since. */
Descendant *watcher_look(bool closely, size_t *count);
