/* Recording for the processes that this one descends from (see `control.h`).
 *
 * Once it has such a parent, its hooks stay in for good, and each call looks whether a recording
 * has started or stopped. While any runs, the journal is in a file that each parent has a link to.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

extern atomic_int parent_count;

/* Connects to those that the environment names. Tells whether there is any. */
bool parents_find(void);

/* Starts or stops recording, if a parent has. For a hook, before it looks at the journal. */
void parents_follow(void);

/* For the collector: stops recording once no parent wants it, even if no call comes. */
void parents_check(void);

/* The collector is about to start. It must stop before the driver's own handlers run at exit. */
void parents_guard_exit(void);

void parents_after_fork(void);
