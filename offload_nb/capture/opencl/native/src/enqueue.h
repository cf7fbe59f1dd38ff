/* A call that makes a command. Every hook for one has this form:
 *
 *     Enqueue e;
 *     enqueue_open(&e, SLOT_clName, queue, WAITS);
 *     ...what is known beforehand...
 *     if (SEND(&e, clName, ...))
 *         ...what is known afterwards...
 *     return enqueue_close(&e);
 */
#pragma once

#include "drivers.h"
#include "routes.h"

/* The last three parameters of nearly every such function, and the same as arguments. */
#define WAIT_PARAMETERS cl_uint wait_count, const cl_event *wait_list, cl_event *event_out
#define WAITS wait_count, wait_list, event_out

typedef struct {
    Call call;
    Route route;
    cl_uint wait_count;
    const cl_event *wait_list;
    cl_event *event_out; /* the caller's */
    cl_event event;
    bool needs_event; /* even if the caller wants none and the call is not recorded */
    int32_t command;  /* NONE if it is not recorded */
    int32_t subject;  /* a kernel or a buffer */
    int32_t shape;
    cl_kernel whole_kernel; /* of a launch whose range has no offset */
} Enqueue;

void enqueue_open(Enqueue *, int slot, cl_command_queue, WAIT_PARAMETERS);
void enqueue_start(Enqueue *);
/* Tells whether the call succeeded and is recorded. */
bool enqueue_stop(Enqueue *, cl_int error);
cl_int enqueue_close(Enqueue *);

static inline void enqueue_set_blocking(Enqueue *enqueue, cl_bool blocking) {
    enqueue->call.facts.flags |= blocking ? FLAG_BLOCKING : 0;
}

/* Where the driver is to put the event: we need one even where the caller does not. */
static inline cl_event *enqueue_event(Enqueue *enqueue) {
    bool wanted = enqueue->event_out || enqueue->command != NONE || enqueue->needs_event;
    return wanted ? &enqueue->event : NULL;
}

/* The driver's function, given the arguments between the queue and the wait list. */
#define FORWARD(enqueue, name, ...)                                                                \
    DIRECT(name, (enqueue)->route.target, ##__VA_ARGS__, (enqueue)->wait_count,                    \
           (enqueue)->wait_list, enqueue_event(enqueue))

/* Starts, forwards and stops. Tells whether the call succeeded and is recorded. */
#define SEND(enqueue, name, ...)                                                                   \
    (enqueue_start(enqueue), enqueue_stop(enqueue, FORWARD(enqueue, name, ##__VA_ARGS__)))
