/* Reading clocks. All times are in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MICROSECONDS INT64_C(1000)
#define MILLISECONDS INT64_C(1000000)

/* Negative if there is no such clock, as for a thread or process that has ended. */
static inline int64_t read_clock(clockid_t clock) {
    struct timespec time;
    return clock_gettime(clock, &time) ? -1 : time.tv_sec * 1000 * MILLISECONDS + time.tv_nsec;
}

/* On the clock of every recording. */
static inline int64_t now(void) {
    return read_clock(CLOCK_MONOTONIC);
}
