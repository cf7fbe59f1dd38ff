/* Taking samples, and adding them up to stretches of each thread's time. All need the lock. */
#pragma once

#include "clock.h"
#include "stack_table.h"

/* stretches.py mirrors this. */
typedef struct {
    int64_t start, end;
    int64_t first, last; /* the instants of its first and last sample */
    int64_t running, ready;
    int64_t cost; /* for how long the sampler had this thread's core */
    uint64_t ident;
    int32_t tid, stack, state, count;
    int32_t awaiting; /* see `stretches_awaiting` */
    int32_t previous; /* the same thread's */
} Stretch;

extern Rows stretches;
extern StackTable stack_table;

/* One sample of each thread. `interval` is the planned time since the last, and `cost` what that
 * one took. Only the sampler's thread calls these two. */
void stretches_sample(int64_t interval, int64_t cost);
void stretches_drop_threads(void);

/* A recording starts now: no stretch has samples from both sides of this instant. */
int64_t stretches_cut(void);

/* Marks this thread's samples, from now on, with a row of awaits.py. It needs no lock. */
void stretches_awaiting(int32_t tid, int32_t row);

void stretches_clear(void);

/* The threads' descriptors did not come along. */
void stretches_after_fork(void);
