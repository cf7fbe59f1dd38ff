/* A thread that empties the backlog, so that reading timestamps costs the program's threads
 * nothing, and events are let go even if the program makes no more calls. */
#pragma once

#include <stdint.h>

/* There may be something to collect. The first time, this starts the thread. */
void collector_wake(void);

/* Where a driver has one lock for all, reading events beside a thread that is launching costs that
 * thread several times as much as reading them itself. So it calls this after each command, and
 * now and then takes a turn, while our thread keeps out of its way. */
void collector_take_turns(int32_t command);

void collector_allow(void);
/* Not for a thread that holds the GIL: a release may be running a callback that needs it. */
void collector_stop(void);
void collector_after_fork(void);
