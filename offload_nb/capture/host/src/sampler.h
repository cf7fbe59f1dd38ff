/* The sampler's thread. It never takes the GIL, and all recordings share it. */
#pragma once

#include "stretches.h"

typedef struct {
    int64_t since; /* CLOCK_MONOTONIC */
    int64_t rows;  /* that the tables held then */
} Start;

/* Returns 0, or an error number. */
int sampler_join(Start *);

typedef struct {
    Rows stretches;
    StackTable stacks;
    int64_t interval; /* the latest */
    bool full;
} Taken;

/* A copy of what was sampled since. The thread ends by itself, soon after the last has left. */
Taken sampler_leave(int64_t since);

/* Pausing waits until the kernel has let go of the thread. It is false if there was none. */
bool sampler_pause(void);
void sampler_resume(void);

/* For stress tests: sample without a rest. */
void sampler_hurry(bool);

void sampler_guard_forks(void);
