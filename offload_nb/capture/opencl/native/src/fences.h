/* The markers and barriers that order a queue and its shadow queue. It keeps their events. */
#pragma once

#include "queues.h"

/* A flushed marker behind all that `on` holds. NULL if the driver refuses. */
cl_event fence_marker(Queue *, cl_command_queue on);
/* A barrier that holds back `on` until the event has ended. Tells whether that needed one. */
bool fence_hold_back(Queue *, cl_command_queue on, cl_event until);

void fence_into_shadow(Queue *);
void fence_out_of_shadow(Queue *);

/* Lets the latest fence end, if nothing holds it. PoCL crashes if a user event fails a command
 * just as the one before it ends, and that one must not be ours. */
void fence_let_end(Queue *);

/* Whether a new marker had nothing to wait for. Answers at once, or nearly. */
bool marker_shows_idle(cl_event);
/* Whether it ends within the time that an idle queue could need. */
bool marker_ends_soon(cl_event);
