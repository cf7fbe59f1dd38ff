/* Commands in flight: which event is whose, and reading their timestamps once they have ended.
 *
 * We hold a reference to each command's event until then. In some drivers an event keeps its
 * buffers alive, so it must not be held for long.
 */
#pragma once

#include "journal.h"

/* These need the lock. */

/* A new row of `journal.commands`, or NONE. */
int32_t command_add(Origin, int32_t call, int32_t queue);
/* Notes that the event stands for this command. */
void command_name(int32_t command, cl_event);
/* The command that the event stands for, or NONE. */
int32_t command_of(cl_event);
/* Takes over a reference to the command's event. */
void in_flight_add(int32_t command, cl_event);
/* No command before this one is pending. */
int32_t in_flight_oldest(void);

/* These take it. */

cl_int event_status(cl_event);
/* Asks the driver, unless the journal knows. */
bool command_has_ended(JournalId, int32_t command);
/* Whether a glance at each queue shows that all the program's commands have ended. */
bool in_flight_plainly_ended(void);
/* Collects what has ended, unless another thread is already at it. */
void in_flight_collect(void);
/* The same, on our own thread. `sparingly` leaves in-order queues to `in_flight_limit_backlog`. */
void in_flight_collect_aside(bool sparingly);
/* Collects a few of the queue's commands if it has very many. */
void in_flight_limit_backlog(int32_t queue);
/* Collects all that has ended, however long it takes. Not for a thread that holds the GIL. */
void in_flight_collect_all(void);
void in_flight_collect_awaited(cl_uint count, const cl_event *);
/* The program has waited for these events or, with none, for a whole queue. If the journal is in a
 * file, this reads their timestamps before the wait returns, so that a crash cannot lose them. */
static inline void in_flight_keep(cl_uint count, const cl_event *events) {
    if (journal.in_file)
        in_flight_collect_awaited(count, events);
}
/* Moves the events that are left to `abandoned`, for the caller to release. Needs the lock, and
 * collecting paused. */
void in_flight_close(Rows *abandoned);
void collecting_pause(void);
void collecting_resume(void);
void in_flight_after_fork(void);
