/* Opening and closing the recorder as a whole. */
#pragma once

void recorder_open(void);

/* Fences the shadow queues and removes the hooks. The journal can still be read. */
void recorder_unhook(void);

/* Lets go of all that the journal holds. */
void recorder_close(void);

/* Makes a forked child start with no hooks and no journal. */
void recorder_guard_forks(void);
