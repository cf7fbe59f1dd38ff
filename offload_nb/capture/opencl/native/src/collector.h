/* A thread that collects the commands in flight, so that reading timestamps costs the program's
 * threads nothing, and events are let go even if the program makes no more calls. */
#pragma once

/* There may be something to collect. The first time, this starts the thread. */
void collector_wake(void);

void collector_allow(void);
/* Not for a thread that holds the GIL: a release may be running a callback that needs it. */
void collector_stop(void);
void collector_after_fork(void);
