/* The flushes that we add to a program, on drivers where an unset user event stalls too much.
 *
 * Oclgrind runs commands inside clFlush, which then never returns. rusticl holds back all that was
 * flushed together with the command that waits.
 */
#pragma once

#include "drivers.h"

/* There is such a user event. It is remembered until it is set, even between recordings. */
void flushes_note_user_event(cl_event);

/* False if a flush or a finish might never return. */
bool flush_is_safe(const Driver *);

/* Tells whether it flushed. */
bool flush_if_safe(cl_command_queue);

/* Before a command with a wait list: lets the queue's earlier commands end without it. */
void flush_before_waiting(cl_command_queue);

void flushes_after_fork(void);
