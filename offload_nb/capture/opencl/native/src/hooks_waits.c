/* Waiting and ordering: flushes, finishes, markers, barriers, user events and callbacks. */
#include "enqueue.h"
#include "events.h"
#include "flushes.h"
#include "hidden_waits.h"
#include "hooks.h"
#include "host_memory.h"
#include "in_flight.h"

/* An extension function may have put commands in the original, so these two calls go to both. */
static cl_int call_on_pair(int slot, cl_command_queue queue) {
    Call call;
    call_open(&call, slot);
    Route route = route_open(&call, queue);
    clFinish_fn *function = driver_of(queue)->real[slot];
    call_start(&call);
    cl_int error = function(route.target);
    if (!error && route.queue && route.target != route.queue->original)
        error = function(route.queue->original);
    call_stop(&call, error);
    if (slot == SLOT_clFinish)
        host_memory_sample_downloads();
    call_close(&call);
    route_close(&route, LEFT_NOTHING);
    if (slot == SLOT_clFinish)
        in_flight_keep(0, NULL);
    return error;
}

cl_int hook_clFlush(cl_command_queue queue) {
    return call_on_pair(SLOT_clFlush, queue);
}

cl_int hook_clFinish(cl_command_queue queue) {
    return call_on_pair(SLOT_clFinish, queue);
}

cl_int hook_clWaitForEvents(cl_uint count, const cl_event *events) {
    Call call;
    call_open(&call, SLOT_clWaitForEvents);
    events_introduce(&call, count, events);
    if (count == 1 && wait_is_hidden(__builtin_return_address(0)))
        call.facts.flags = FLAG_HIDDEN;
    call_start(&call);
    if (call_lock(&call)) {
        events_record_waits(&journal.awaits, call.row, count, events);
        journal_unlock();
    }
    Driver *driver = driver_of(count && events ? events[0] : NULL);
    call_stop(&call, REAL(driver, clWaitForEvents)(count, events));
    host_memory_sample_downloads();
    cl_int error = call_close(&call);
    in_flight_keep(events ? count : 0, events);
    return error;
}

cl_int hook_clEnqueueMarkerWithWaitList(cl_command_queue queue, WAIT_PARAMETERS) {
    Enqueue e;
    enqueue_open(&e, SLOT_clEnqueueMarkerWithWaitList, queue, WAITS);
    SEND(&e, clEnqueueMarkerWithWaitList);
    return enqueue_close(&e);
}

cl_int hook_clEnqueueMarker(cl_command_queue queue, cl_event *event_out) {
    if (!event_out) /* an error, which is the driver's to name */
        return DIRECT(clEnqueueMarker, queue, event_out);
    Enqueue e;
    enqueue_open(&e, SLOT_clEnqueueMarker, queue, 0, NULL, event_out);
    enqueue_start(&e);
    enqueue_stop(&e, DIRECT(clEnqueueMarker, e.route.target, enqueue_event(&e)));
    return enqueue_close(&e);
}

/* The older forms of the barrier give no event, so they are sent as the one that does. */
static cl_int barrier(int slot, cl_command_queue queue, WAIT_PARAMETERS) {
    Enqueue e;
    enqueue_open(&e, slot, queue, WAITS);
    e.needs_event = true;
    SEND(&e, clEnqueueBarrierWithWaitList);
    if (!e.call.facts.error)
        route_note_barrier(&e.route, e.event);
    return enqueue_close(&e);
}

cl_int hook_clEnqueueBarrierWithWaitList(cl_command_queue queue, WAIT_PARAMETERS) {
    return barrier(SLOT_clEnqueueBarrierWithWaitList, queue, WAITS);
}

cl_int hook_clEnqueueBarrier(cl_command_queue queue) {
    return barrier(SLOT_clEnqueueBarrier, queue, 0, NULL, NULL);
}

cl_int hook_clEnqueueWaitForEvents(cl_command_queue queue, cl_uint count, const cl_event *events) {
    if (!count || !events) /* an error here, but not for a barrier */
        return DIRECT(clEnqueueWaitForEvents, queue, count, events);
    return barrier(SLOT_clEnqueueWaitForEvents, queue, count, events, NULL);
}

cl_event hook_clCreateUserEvent(cl_context context, cl_int *error_out) {
    Call call;
    cl_int error;
    call_begin(&call, SLOT_clCreateUserEvent);
    cl_event event = DIRECT(clCreateUserEvent, context, &error);
    call_stop(&call, error);
    if (event)
        flushes_note_user_event(event);
    if (event && call_lock(&call)) {
        events_add_user_event(event, call.row);
        journal_unlock();
    }
    return call_return(&call, event, error_out);
}

cl_int hook_clSetUserEventStatus(cl_event event, cl_int status) {
    Call call;
    call_open(&call, SLOT_clSetUserEventStatus);
    events_introduce(&call, 1, &event);
    call_start(&call);
    int64_t set_at = now();
    call_stop(&call, DIRECT(clSetUserEventStatus, event, status));
    /* Even if the call is not recorded: an event that seems unset stops us from waiting. */
    if (!call.facts.error && journal_lock_if(call.journal)) {
        int32_t command = command_of(event);
        if (command != NONE && command_at(command)->origin == ORIGIN_USER &&
            command_at(command)->status == STATUS_PENDING) {
            command_at(command)->status = status;
            command_at(command)->end = set_at;
            call.facts.subject = command;
        }
        journal_unlock();
    }
    return call_close(&call);
}

cl_int hook_clSetEventCallback(cl_event event, cl_int status, EventCallback *callback, void *data) {
    Call call;
    call_open(&call, SLOT_clSetEventCallback);
    events_introduce(&call, 1, &event);
    call_start(&call);
    /* First, since the callback may release the event. */
    if (status == CL_COMPLETE && call_lock(&call)) {
        call.facts.subject = command_of(event);
        journal_unlock();
    }
    call_stop(&call, DIRECT(clSetEventCallback, event, status, callback, data));
    return call_close(&call);
}
