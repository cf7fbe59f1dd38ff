#include "enqueue.h"

#include "arguments.h"
#include "events.h"
#include "fences.h"
#include "flushes.h"
#include "host_memory.h"
#include "in_flight.h"
#include "user_events.h"

void enqueue_open(Enqueue *enqueue, int slot, cl_command_queue queue, WAIT_PARAMETERS) {
    call_open(&enqueue->call, slot);
    enqueue->route = route_open(&enqueue->call, queue);
    enqueue->wait_count = wait_count;
    enqueue->wait_list = wait_list;
    enqueue->event_out = event_out;
    enqueue->event = NULL;
    enqueue->needs_event = false;
    enqueue->command = enqueue->subject = enqueue->shape = NONE;
    if (wait_count && enqueue->route.queue)
        flush_before_waiting(enqueue->route.target);
    events_introduce(&enqueue->call, wait_count, wait_list);
    if (wait_count && enqueue->route.queue && journal_lock_if(enqueue->call.journal)) {
        bool may_fail = blockers_include_user_event();
        journal_unlock();
        if (may_fail)
            fence_let_end(enqueue->route.queue);
    }
}

/* The row is taken first: while a blocking call waits, other threads enqueue behind it. */
void enqueue_start(Enqueue *enqueue) {
    Call *call = &enqueue->call;
    call_start(call);
    call->facts.private_flags |= enqueue->event_out ? 0 : PRIVATE_OUR_EVENT;
    if (enqueue->route.queue && enqueue->route.target != enqueue->route.queue->original)
        call->facts.private_flags |= PRIVATE_SHADOWED;
    if (!call_lock(call))
        return;
    enqueue->command = command_add(ORIGIN_CALL, call->row, call->facts.queue);
    if (enqueue->command != NONE) {
        command_at(enqueue->command)->subject = enqueue->subject;
        command_at(enqueue->command)->shape = enqueue->shape;
        command_at(enqueue->command)->footprint =
            enqueue->shape == NONE || !enqueue->whole_kernel
                ? NONE
                : arguments_footprint(enqueue->whole_kernel,
                                      rows_at(&journal.shapes, enqueue->shape));
        events_record_waits(&journal.depends, enqueue->command, enqueue->wait_count,
                            enqueue->wait_list);
    }
    journal_unlock();
}

bool enqueue_stop(Enqueue *enqueue, cl_int error) {
    call_stop(&enqueue->call, error);
    return !error && enqueue->command != NONE;
}

/* Hands the event to the caller and to the list of those in flight. Tells whether it is listed. */
static bool track(Enqueue *enqueue) {
    cl_event event = enqueue->event;
    bool failed = enqueue->call.facts.error, tracked = false;
    bool owned = event && !failed && (enqueue->command != NONE || !enqueue->event_out);
    if (event && enqueue->event_out)
        *enqueue->event_out = event;
    if (owned && enqueue->event_out)
        DIRECT(clRetainEvent, event);

    if (enqueue->command != NONE && journal_lock_if(enqueue->call.journal)) {
        CommandRow *row = command_at(enqueue->command);
        row->subject = enqueue->subject;
        if ((tracked = owned)) {
            in_flight_add(enqueue->command, event);
        } else {
            row->origin = ORIGIN_REFUSED;
            row->status = CL_COMPLETE;
        }
        journal_unlock();
    }
    if (owned && !tracked)
        DIRECT(clReleaseEvent, event);
    return tracked;
}

static void force_finish(const Enqueue *enqueue) {
    Call finish;
    call_open(&finish, SLOT_clFinish);
    finish.facts.queue = enqueue->call.facts.queue;
    finish.facts.flags = FLAG_FORCED;
    call_start(&finish);
    cl_int error = CL_SUCCESS;
    if (flush_is_safe(driver_of(enqueue->route.target)) && finishing_is_safe(finish.journal))
        error = DIRECT(clFinish, enqueue->route.target);
    else
        finish.facts.private_flags |= PRIVATE_UNSYNCED;
    call_stop(&finish, error);
    host_memory_sample_downloads();
    call_close(&finish);
}

cl_int enqueue_close(Enqueue *enqueue) {
    bool tracked = track(enqueue), blocking = enqueue->call.facts.flags & FLAG_BLOCKING;
    if (blocking)
        host_memory_sample_downloads();
    cl_int error = call_close(&enqueue->call);
    if (tracked && !blocking && journal.sync)
        force_finish(enqueue);
    route_close(&enqueue->route, tracked ? LEFT_TRACKED : error ? LEFT_NOTHING : LEFT_UNTRACKED);
    if (tracked && (blocking || journal.sync))
        in_flight_keep(1, &enqueue->event);
    if (tracked)
        in_flight_limit_backlog(enqueue->call.facts.queue);
    return error;
}
