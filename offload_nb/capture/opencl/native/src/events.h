/* Turning the events in a wait list into commands. */
#pragma once

#include "calls.h"

/* Gives a command to each unfinished event that has none. Before `call_start`. */
void events_introduce(const Call *, cl_uint count, const cl_event *);

/* Adds a row to `table` for each event that has a command. Needs the lock. */
void events_record_waits(Rows *table, int32_t waiter, cl_uint count, const cl_event *);

/* The command for a user event that is not yet set. Needs the lock. */
int32_t events_add_user_event(cl_event, int32_t call);
