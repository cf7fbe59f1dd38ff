#include "flushes.h"

#include <pthread.h>

#include "in_flight.h"

static Rows user_events = ROWS_OF(cl_event); /* retained */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool may_hold_a_command(cl_event event) {
    cl_uint references = 0;
    (void)QUERY(clGetEventInfo, event, CL_EVENT_REFERENCE_COUNT, &references);
    return references != 1 && event_status(event) > CL_COMPLETE;
}

/* Needs the lock. */
static void forget_harmless(void) {
    for (int32_t i = user_events.count; i--;) {
        cl_event event = *(cl_event *)rows_at(&user_events, i);
        if (!may_hold_a_command(event)) {
            DIRECT(clReleaseEvent, event);
            rows_remove(&user_events, i);
        }
    }
}

void flushes_note_user_event(cl_event event) {
    if (!driver_of(event)->traits.runs_in_flush)
        return;
    pthread_mutex_lock(&lock);
    forget_harmless();
    if (rows_append(&user_events, &event) != NONE)
        DIRECT(clRetainEvent, event);
    pthread_mutex_unlock(&lock);
}

bool flush_is_safe(const Driver *driver) {
    if (!driver->traits.runs_in_flush)
        return true;
    pthread_mutex_lock(&lock);
    forget_harmless();
    bool safe = !user_events.count;
    pthread_mutex_unlock(&lock);
    return safe;
}

bool flush_if_safe(cl_command_queue queue) {
    bool safe = flush_is_safe(driver_of(queue));
    if (safe)
        DIRECT(clFlush, queue);
    return safe;
}

void flush_before_waiting(cl_command_queue queue) {
    if (driver_of(queue)->traits.stalls_on_user_event)
        flush_if_safe(queue);
}

void flushes_after_fork(void) {
    pthread_mutex_init(&lock, NULL);
    rows_clear(&user_events);
}
