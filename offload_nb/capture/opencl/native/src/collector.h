/* A thread that collects the commands in flight, so that events are let go even if the program
 * makes no more calls.
 *
 * It stands back while the program enqueues at a high rate. NVIDIA's driver has one lock for all
 * calls, so whatever time we spent in it would be added to the program's calls. */
#pragma once

/* There may be something to collect. The first time, this starts the thread. */
void collector_wake(void);

/* Collect soon, however busy the program is. */
void collector_hurry(void);

void collector_allow(void);
/* Not for a thread that holds the GIL: a release may be running a callback that needs it. */
void collector_stop(void);
void collector_after_fork(void);
