#include "fences.h"

#include "drivers.h"
#include "flushes.h"
#include "in_flight.h"

static cl_event enqueue(clEnqueueMarkerWithWaitList_fn *function, Queue *queue, cl_command_queue on,
                        cl_event after) {
    cl_event fence;
    if (function(on, after ? 1 : 0, after ? &after : NULL, &fence) != CL_SUCCESS)
        return NULL;
    flush_if_safe(on); /* another queue may wait for it */
    queue_keep_fence(queue, fence);
    return fence;
}

static cl_event marker_after(Queue *queue, cl_command_queue on, cl_event after) {
    return enqueue(REAL(driver_of(on), clEnqueueMarkerWithWaitList), queue, on, after);
}

cl_event fence_marker(Queue *queue, cl_command_queue on) {
    return marker_after(queue, on, NULL);
}

static cl_event barrier_after(Queue *queue, cl_command_queue on, cl_event after) {
    return enqueue(REAL(driver_of(on), clEnqueueBarrierWithWaitList), queue, on, after);
}

cl_event fence_behind(Queue *queue, cl_command_queue on) {
    return queue_in_order(queue) ? barrier_after(queue, on, NULL) : fence_marker(queue, on);
}

static bool is_pending(cl_event event) {
    return event && event_status(event) > CL_COMPLETE;
}

bool fence_hold_back(Queue *queue, cl_command_queue on, cl_event until) {
    return is_pending(until) && barrier_after(queue, on, until);
}

void fence_into_shadow(Queue *queue) {
    fence_hold_back(queue, queue->shadow, fence_behind(queue, queue->original));
}

/* Later commands of an out-of-order queue wait for the program's own barriers and nothing else.
 * A marker holds back none of them, yet finishing the original still covers the shadow queue. */
void fence_out_of_shadow(Queue *queue) {
    journal_lock();
    cl_event barrier = queue->routing.barrier;
    queue->routing.barrier = NULL;
    journal_unlock();
    fence_hold_back(queue, queue->original, barrier);
    if (barrier)
        queue_keep_fence(queue, barrier);

    cl_event marker = fence_behind(queue, queue->shadow);
    if (queue_in_order(queue))
        fence_hold_back(queue, queue->original, marker);
    else if (is_pending(marker))
        marker_after(queue, queue->original, marker);
}

static bool ends_within(cl_event marker, int64_t patience) {
    for (int64_t since = now(); is_pending(marker); pause_polling(since))
        if (now() - since > patience)
            return false;
    return true;
}

bool marker_shows_idle(cl_event marker) {
    if (driver_of(marker)->traits.submits_when_ready)
        return event_status(marker) < CL_QUEUED;
    return ends_within(marker, 50 * MICROSECONDS);
}

bool marker_ends_soon(cl_event marker) {
    if (ends_within(marker, 10 * MILLISECONDS))
        return true;
    /* It may only be waiting for one of the driver's threads, on a busy machine. */
    return marker_shows_idle(marker) && ends_within(marker, 1000 * MILLISECONDS);
}

/* The nth event from the end, or NULL. It lives for as long as the queue has a user. */
static cl_event kept_fence(Queue *queue, int nth) {
    journal_lock();
    int32_t row = queue->fences.count - nth;
    cl_event fence = row < 0 ? NULL : *(cl_event *)rows_at(&queue->fences, row);
    journal_unlock();
    return fence;
}

void fence_let_end(Queue *queue) {
    cl_event last = kept_fence(queue, 1), before = kept_fence(queue, 2);
    if (driver_of(queue->original)->traits.submits_when_ready && is_pending(last) &&
        (marker_shows_idle(last) || (before && marker_shows_idle(before))))
        ends_within(last, 100 * MILLISECONDS);
}
