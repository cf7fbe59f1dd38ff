/* The markers and barriers that order a queue and its shadow queue. It keeps their events. */
#pragma once

#include "queues.h"

/* A flushed command that ends once all that `on` holds has. NULL if the driver refuses.
 *
 * In an in-order queue it is a barrier. NVIDIA's markers also wait for the context's other queues,
 * and for their turn on a shared GPU, and so hold up the program's next command. */
cl_event fence_behind(Queue *, cl_command_queue on);
/* The same, but always a marker: NVIDIA's barriers have no timestamps. */
cl_event fence_marker(Queue *, cl_command_queue on);
/* A barrier that holds back `on` until the event has ended. Tells whether that needed one. */
bool fence_hold_back(Queue *, cl_command_queue on, cl_event until);

void fence_into_shadow(Queue *);
void fence_out_of_shadow(Queue *);

/* Lets the latest fence end, if nothing holds it. PoCL crashes if a user event fails a command
 * just as the one before it ends, and that one must not be ours. */
void fence_let_end(Queue *);

/* Whether a new fence had nothing to wait for. Answers at once, or nearly. */
bool marker_shows_idle(cl_event);
/* Whether it ends within the time that an idle queue could need. */
bool marker_ends_soon(cl_event);
