#include "routes.h"

#include "collector.h"
#include "drivers.h"
#include "fences.h"
#include "flushes.h"
#include "in_flight.h"
#include "user_events.h"

/* All hooks are in place before the first call is routed, and all shadow queues are fenced before
 * the last is. In between, a call that goes to a shadow queue fences it again itself. */
static _Atomic enum { CLOSED, OPEN, CLOSING } state;

static Map has_entered; /* by queue and thread */

/* Some of the program's commands go to the original unseen, so each of the others is fenced. */
static bool fences_each(const Queue *queue) {
    return queue->routing.way == TO_SHADOW && driver_of(queue->original)->bypassed;
}

/* A call that began before the hooks were in place may have reached the original after another
 * thread's fence. Its own thread's fence comes later still. */
static bool is_first_use_by_thread(Queue *queue) {
    int32_t thread = thread_row();
    if (queue->routing.thread == thread)
        return false;
    queue->routing.thread = thread;
    uint64_t key = (uint64_t)(queue->row + 1) << 32 | (uint32_t)thread;
    bool first = map_get(&has_entered, key) == NONE;
    map_set(&has_entered, key, true);
    return first;
}

/* Whether a queue made without profiling can have a shadow queue. Fences would serialise an
 * out-of-order queue, or hang it, so that must need none. */
static Timing try_shadow(Queue *queue, cl_event marker) {
    if (!queue_in_order(queue) && driver_of(marker)->bypassed)
        return UNTIMED_BYPASSED;
    if (!queue_in_order(queue) && !marker_ends_soon(marker))
        return UNTIMED_BUSY;
    cl_int error = CL_SUCCESS;
    if (queue_make_shadow(queue, &error))
        return TIMED;
    return error == CL_INVALID_CONTEXT ? UNTIMED_NO_CONTEXT : UNTIMED_REFUSED;
}

static void decide(JournalId id, Queue *queue, cl_event marker) {
    bool has_profiling = queue->properties & CL_QUEUE_PROFILING_ENABLE;
    Timing timing = has_profiling ? TIMED : marker ? try_shadow(queue, marker) : UNTIMED_REFUSED;
    if (!journal_lock_if(id))
        return;
    if (queue->routing.way == UNDECIDED && state == OPEN) {
        queue->routing.way = timing == TIMED && !has_profiling ? TO_SHADOW : TO_ORIGINAL;
        queue_at(queue->row)->timing = timing;
    }
    journal_unlock();
}

/* The event ends when the queue's earlier work does, and so stands for it. */
static void record_entry(JournalId id, Queue *queue, cl_event event) {
    int32_t command = NONE;
    DIRECT(clRetainEvent, event);
    if (journal_lock_if(id)) {
        command = blocker_adopt(ORIGIN_ENTRY, queue->row, event);
        journal_unlock();
    }
    if (command == NONE)
        DIRECT(clReleaseEvent, event);
}

static struct Routing routing_of(Queue *queue) {
    journal_lock();
    struct Routing routing = queue->routing;
    journal_unlock();
    return routing;
}

/* A recording's first use of a queue. */
static void enter(JournalId id, Queue *queue) {
    unsigned epoch = journal.epoch;
    bool was_on_shadow = routing_of(queue).way == TO_SHADOW;
    cl_event entry = fence_behind(queue, was_on_shadow ? queue->shadow : queue->original);
    bool busy = entry && !marker_shows_idle(entry);
    if (!was_on_shadow)
        decide(id, queue, entry);
    bool is_on_shadow = routing_of(queue).way == TO_SHADOW, moves = is_on_shadow && !was_on_shadow;
    if (moves)
        busy &= fence_hold_back(queue, queue->shadow, entry);
    if (busy && (moves || queue_in_order(queue))) /* for its timestamps */
        entry = fence_marker(queue, is_on_shadow ? queue->shadow : queue->original);
    if (busy && entry)
        record_entry(id, queue, entry);
    if (journal_lock_if(id)) {
        queue->routing.epoch = epoch;
        journal_unlock();
    }
}

static void fence_in(Call *call, Queue *queue, bool entering, bool joining) {
    Call fence;
    call_open(&fence, CALL_FENCE);
    fence.facts.queue = call->facts.queue;
    call_start(&fence);
    if (joining)
        fence_into_shadow(queue);
    if (entering)
        enter(call->journal, queue);
    collector_wake();
    call_end(&fence, CL_SUCCESS);
    call->opened = 0; /* the fence has a row of its own, and is not to be counted twice */
}

static cl_command_queue target_of(const Queue *queue) {
    return queue->routing.way >= TO_SHADOW ? queue->shadow : queue->original;
}

Route route_open(Call *call, cl_command_queue handle) {
    Queue *queue = state == CLOSED ? NULL : queue_lock(call->journal, handle);
    if (!queue) {
        call->journal = 0;
        return (Route){.target = handle};
    }
    queue->users++;
    call->facts.queue = queue->row;
    bool entering = queue->routing.epoch != journal.epoch && state == OPEN;
    bool joining = (is_first_use_by_thread(queue) || fences_each(queue)) &&
                   queue->routing.way >= TO_SHADOW && queue_in_order(queue);
    if (fences_each(queue))
        queue_at(queue->row)->fenced_each = true;
    if (entering || joining) {
        journal_unlock();
        fence_in(call, queue, entering, joining);
        journal_lock();
    }
    Route route = {target_of(queue), queue};
    journal_unlock();
    return route;
}

static void fence_out(Queue *queue) {
    Call fence;
    call_begin(&fence, CALL_FENCE);
    fence_out_of_shadow(queue);
    call_end(&fence, CL_SUCCESS);
}

void route_close(const Route *route, Left left) {
    Queue *queue = route->queue;
    if (!queue)
        return;
    journal_lock();
    if (left != LEFT_NOTHING && route->target != queue->original) {
        queue->routing.untracked |= left == LEFT_UNTRACKED;
        if (queue->routing.way != TO_SHADOW || fences_each(queue)) {
            journal_unlock();
            fence_out(queue);
            journal_lock();
        }
    }
    queue->users--;
    journal_unlock();
}

void route_note_barrier(const Route *route, cl_event barrier) {
    Queue *queue = route->queue;
    if (!queue || route->target == queue->original || queue_in_order(queue))
        return;
    DIRECT(clRetainEvent, barrier);
    journal_lock();
    cl_event previous = queue->routing.barrier;
    queue->routing.barrier = barrier;
    journal_unlock();
    if (previous)
        queue_keep_fence(queue, previous);
}

static void leave_shadow(Queue *queue) {
    journal_lock();
    bool on_shadow = queue->routing.way == TO_SHADOW;
    bool busy = queue->routing.untracked || queue->routing.barrier ||
                (queue->journal == journal.id && queue_at(queue->row)->uncollected);
    if (on_shadow)
        queue->routing.way = LEAVING_SHADOW;
    journal_unlock();
    if (on_shadow && busy)
        fence_out_of_shadow(queue);
}

static void return_to_original(Queue *queue) {
    journal_lock();
    queue->routing.way = TO_ORIGINAL;
    journal_unlock();
}

void routes_open(void) {
    journal_lock();
    drivers_hook();
    journal_unlock();
    state = OPEN;
}

void routes_close(void) {
    state = CLOSING;
    queues_visit(leave_shadow);
    state = CLOSED;
    queues_visit(return_to_original);
    journal_lock();
    drivers_unhook();
    map_clear(&has_entered);
    journal_unlock();
}

void routes_after_fork(void) {
    state = CLOSED;
    drivers_unhook();
    map_clear(&has_entered);
}

static void prepare_for_bypass(Queue *queue) {
    if (!driver_of(queue->original)->bypassed || routing_of(queue).way != TO_SHADOW)
        return;
    if (queue_in_order(queue)) {
        fence_out_of_shadow(queue);
        return;
    }
    leave_shadow(queue);
    return_to_original(queue);
    if (journal_lock_if(queue->journal)) {
        queue_at(queue->row)->timing = UNTIMED_BYPASSED;
        journal_unlock();
    }
}

void routes_note_bypass(void) {
    queues_visit(prepare_for_bypass);
}

static cl_command_queue current_target(Queue *queue) {
    journal_lock();
    cl_command_queue target = target_of(queue);
    journal_unlock();
    return target;
}

static void flush(Queue *queue) {
    bool flushed = flush_if_safe(current_target(queue));
    if (journal_lock_if(queue->journal)) {
        queue_at(queue->row)->unflushed = !flushed;
        journal_unlock();
    }
}

void routes_flush(void) {
    queues_visit(flush);
}

static void mark(Queue *queue) {
    cl_event marker = fence_marker(queue, current_target(queue));
    if (marker)
        record_entry(journal.id, queue, marker);
}

void routes_mark(void) {
    queues_visit(mark);
}
