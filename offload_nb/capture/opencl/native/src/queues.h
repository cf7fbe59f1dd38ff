/* The program's queues, and their shadow queues: what we know of them, and how long we keep them.
 *
 * A queue made without profiling gives no timestamps, so its commands go to a shadow queue that
 * does (see `routes.h`). Events of the shadow queue outlive the recording, and must still name the
 * original. So the pair is kept, both retained, until the program holds neither.
 */
#pragma once

#include "journal.h"

typedef struct Queue {
    /* These never change. */
    cl_command_queue original;
    cl_context context;
    cl_device_id device;
    cl_ulong properties;

    /* The lock guards the rest. */
    cl_command_queue shadow;
    int users;   /* calls in progress */
    Rows fences; /* our own events, until they have ended */
    struct Queue *next;

    /* These hold for one journal. */
    JournalId journal;
    int32_t row;
    struct Routing {
        enum { UNDECIDED, TO_ORIGINAL, TO_SHADOW, LEAVING_SHADOW } way;
        unsigned epoch;   /* of the latest entry fence */
        int32_t thread;   /* the latest to use it, which needs no fence */
        bool untracked;   /* the shadow queue has had commands that we do not track */
        cl_event barrier; /* the latest on an out-of-order shadow queue, retained */
    } routing;
} Queue;

static inline bool queue_in_order(const Queue *queue) {
    return !(queue->properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
}

/* The record of an original or a shadow queue, with a row in that journal. On success it returns
 * with the lock held; add to `users` to keep it for longer. */
Queue *queue_lock(JournalId, cl_command_queue);

/* The record, if there is one. Needs the lock. */
Queue *queue_find(cl_command_queue);

/* Makes sure that there is a shadow queue, if the driver allows. */
bool queue_make_shadow(Queue *, cl_int *error);

/* Takes over a reference to a fence's event. PoCL 3.0 aborts if a failure reaches a command whose
 * event nobody holds. */
void queue_keep_fence(Queue *, cl_event);

/* Calls `visit` for each queue of the open journal, without the lock. */
void queues_visit(void (*visit)(Queue *));

/* Releases the fences that have ended, and the queues that nobody needs any more. */
void queues_sweep(void);

void queues_after_fork(void);
