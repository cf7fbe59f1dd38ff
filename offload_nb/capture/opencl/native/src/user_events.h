/* Commands that may never end: user events, and earlier work, which may be waiting for one. */
#pragma once

#include "journal.h"

/* How long we wait for earlier work before we suspect that it is stuck. */
#define EARLIER_PATIENCE (10000 * MILLISECONDS)

/* These need the lock. */
void blocker_add(int32_t command);
/* Adds a command that no recorded call made as a blocker, and takes over a reference to its event.
 * Returns NONE, and leaves the reference, if there is no room. */
int32_t blocker_adopt(Origin, int32_t queue, cl_event);
void blockers_close(void);
bool blockers_include_user_event(void);

/* Whether a queue can be finished with no risk of hanging. Waits for earlier work to find out. */
bool finishing_is_safe(JournalId);
