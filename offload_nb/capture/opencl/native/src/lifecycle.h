/* Opening and closing the recorder as a whole.
 *
 * It has two users, and stays open while either wants it: this process's own recordings, and
 * those of its parents.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum { FOR_PYTHON, FOR_PARENTS, USERS } User;

void recorder_open(User);

/* How many calls the journal may hold for this user, and whether to finish after each command. */
void recorder_configure(User, int64_t limit, bool sync);

/* Fences the shadow queues and removes the hooks. The journal can still be read. */
void recorder_unhook(User);

/* Lets go of all that the journal holds. */
void recorder_close(User);

/* Makes a forked child start with no journal, and with no hooks unless it has parents. */
void recorder_guard_forks(void);
