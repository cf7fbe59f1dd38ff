/* Sending a call to a queue's shadow queue, with fences that keep the order the program asked for.
 *
 * A fence is a command on one queue of the pair, and a command on the other that waits for it.
 * One goes into the shadow queue when a thread first uses it, and one goes out when the journal
 * closes.
 */
#pragma once

#include "calls.h"
#include "queues.h"

typedef struct {
    cl_command_queue target; /* where the call is to go */
    Queue *queue;            /* NULL if nothing is being recorded */
} Route;

/* Between `call_open` and `call_start`. Sets the call's queue. */
Route route_open(Call *, cl_command_queue);

/* What the call left in the queue. */
typedef enum { LEFT_NOTHING, LEFT_TRACKED, LEFT_UNTRACKED } Left;

/* After `call_close`. */
void route_close(const Route *, Left);

/* The call enqueued this barrier. */
void route_note_barrier(const Route *, cl_event);

/* Calls are routed from `routes_open` until `routes_close`, which fences every shadow queue. */
void routes_open(void);
void routes_close(void);
void routes_after_fork(void);

/* The program can now reach some queues past the hooks. */
void routes_note_bypass(void);

void routes_flush(void);

/* Adds a command to each queue that stands for all it holds, whether recorded or not. */
void routes_mark(void);
