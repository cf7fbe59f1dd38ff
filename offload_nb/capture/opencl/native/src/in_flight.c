#include "in_flight.h"

#include <pthread.h>

#include "calls.h"
#include "drivers.h"

enum { BATCH = 256, BACKLOG = 32 * BATCH };

/* A command, taken out of its queue's list to be looked at without the lock. */
typedef struct {
    int32_t command;
    cl_event event;
    cl_int status;
    int64_t queued, submit, start, end;
} Reading;

/* Outlives our reference to the event, since programs wait for commands that have long ended.
 * A handle that the driver uses again is overwritten. */
static Map command_by_event;
/* The map outgrows the cache, so an entry waits here for one turn while its place is fetched. */
static struct {
    cl_event event;
    int32_t command;
} newest;
static int32_t oldest;
static atomic_bool has_backlog;

/* Held by the one thread that may release events. */
static pthread_mutex_t collecting = PTHREAD_MUTEX_INITIALIZER;
/* Held by any other thread while it uses one. */
static pthread_mutex_t borrowing = PTHREAD_MUTEX_INITIALIZER;

int32_t command_add(Origin origin, int32_t call, int32_t queue) {
    CommandRow row = {.call = call, .queue = queue, .status = STATUS_PENDING, .origin = origin};
    row.queued = row.submit = row.start = row.end = row.subject = row.shape = NONE;
    return rows_append(&journal.commands, &row);
}

void command_name(int32_t command, cl_event event) {
    map_set(&command_by_event, KEY(newest.event), newest.command);
    map_prefetch(&command_by_event, KEY(event));
    newest.event = event;
    newest.command = command;
}

int32_t command_of(cl_event event) {
    if (event && event == newest.event)
        return newest.command;
    return (int32_t)map_get(&command_by_event, KEY(event));
}

static void push_back(InFlight *in_flight, int32_t command) {
    command_at(command)->next = NONE;
    *(in_flight->first == NONE ? &in_flight->first : &command_at(in_flight->last)->next) = command;
    in_flight->last = command;
}

static void push_front(InFlight *in_flight, int32_t command) {
    if (in_flight->first == NONE)
        in_flight->last = command;
    command_at(command)->next = in_flight->first;
    in_flight->first = command;
}

void in_flight_add(int32_t command, cl_event event) {
    QueueRow *queue = queue_at(command_at(command)->queue);
    command_at(command)->event = event;
    command_name(command, event);
    push_back(&queue->in_flight, command);
    if (++queue->uncollected >= BACKLOG && queue->uncollected % BATCH == 0 && queue->in_order)
        has_backlog = true;
    if (command_at(command)->origin == ORIGIN_CALL)
        queue->latest = command;
}

int32_t in_flight_oldest(void) {
    while (oldest < journal.commands.count && command_at(oldest)->status != STATUS_PENDING)
        oldest++;
    return oldest;
}

cl_int event_status(cl_event event) {
    cl_int status;
    cl_int error = DIRECT(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status,
                          &status, NULL);
    return error ? error : status;
}

bool command_has_ended(JournalId id, int32_t command) {
    bool ended = true;
    pthread_mutex_lock(&borrowing);
    if (journal_lock_if(id)) {
        CommandRow row = *command_at(command);
        journal_unlock();
        ended = row.event ? event_status(row.event) <= CL_COMPLETE : row.status != STATUS_PENDING;
    }
    pthread_mutex_unlock(&borrowing);
    return ended;
}

static bool copy_queue(int32_t queue, QueueRow *row) {
    journal_lock();
    bool exists = queue < journal.queues.count;
    if (exists)
        *row = *queue_at(queue);
    journal_unlock();
    return exists;
}

bool in_flight_plainly_ended(void) {
    JournalId id = journal.id;
    QueueRow row;
    for (int32_t queue = 0; copy_queue(queue, &row); queue++)
        if (row.uncollected &&
            (!row.in_order || (row.latest != NONE && !command_has_ended(id, row.latest))))
            return false;
    return true;
}

static void wait_for_borrowers(void) {
    pthread_mutex_lock(&borrowing);
    pthread_mutex_unlock(&borrowing);
}

static int64_t stamp(cl_event event, cl_uint which) {
    int64_t value;
    return QUERY(clGetEventProfilingInfo, event, which, &value) ? value : NONE;
}

static bool read_if_ended(Reading *reading) {
    cl_event event = reading->event;
    cl_int status = event_status(event);
    if (status > CL_COMPLETE)
        return false;
    bool ran = status == CL_COMPLETE;
    reading->status = status;
    reading->queued = ran ? stamp(event, CL_PROFILING_COMMAND_QUEUED) : NONE;
    reading->submit = ran ? stamp(event, CL_PROFILING_COMMAND_SUBMIT) : NONE;
    reading->start = ran ? stamp(event, CL_PROFILING_COMMAND_START) : NONE;
    reading->end = ran ? stamp(event, CL_PROFILING_COMMAND_END) : NONE;
    return true;
}

static int take_batch(InFlight *in_flight, Reading *batch, int most) {
    int count = 0;
    while (count < most && in_flight->first != NONE) {
        const CommandRow *row = command_at(in_flight->first);
        batch[count++] =
            (Reading){.command = in_flight->first, .event = row->event, .status = STATUS_PENDING};
        in_flight->first = row->next;
    }
    return count;
}

static void store(const Reading *reading) {
    CommandRow *row = command_at(reading->command);
    row->queued = reading->queued;
    row->submit = reading->submit;
    row->start = reading->start;
    row->end = reading->end;
    row->status = reading->status;
    row->event = NULL;
    queue_at(row->queue)->uncollected--;
}

/* Looks at up to `most` commands, and tells how many had ended. If they end `in_turn`, the first
 * that has not stays in front. Otherwise those go to the back, and so hide none of the others. */
static int collect_batch(int32_t queue, int most, bool in_turn) {
    Reading batch[BATCH];
    journal_lock();
    int count = take_batch(&queue_at(queue)->in_flight, batch, most), ended = 0;
    journal_unlock();

    for (int i = 0; i < count && (ended == i || !in_turn); i++)
        ended += read_if_ended(&batch[i]);

    journal_lock();
    for (int i = 0; i < count; i++) {
        const Reading *reading = &batch[in_turn ? count - 1 - i : i];
        if (reading->status != STATUS_PENDING)
            store(reading);
        else
            (in_turn ? push_front : push_back)(&queue_at(queue)->in_flight, reading->command);
    }
    journal_unlock();

    wait_for_borrowers();
    for (int i = 0; i < count; i++)
        if (batch[i].status != STATUS_PENDING)
            DIRECT(clReleaseEvent, batch[i].event);
    return ended;
}

typedef enum { OUT_OF_ORDER_ONLY, QUICKLY, THOROUGHLY } Manner;

static void collect(Manner manner) {
    QueueRow row;
    for (int32_t queue = 0; copy_queue(queue, &row); queue++) {
        if (manner == OUT_OF_ORDER_ONLY && row.in_order)
            continue;
        bool in_turn = row.in_order && manner != THOROUGHLY;
        for (int32_t left = row.uncollected; left > 0; left -= BATCH)
            if (!collect_batch(queue, left < BATCH ? left : BATCH, in_turn) && manner != THOROUGHLY)
                break;
    }
}

void in_flight_collect(void) {
    int64_t began = now();
    if (pthread_mutex_trylock(&collecting))
        return;
    collect(QUICKLY);
    collecting_resume();
    call_own_up_to_reading(began);
}

void in_flight_collect_aside(bool sparingly) {
    if (pthread_mutex_trylock(&collecting))
        return;
    collect(sparingly ? OUT_OF_ORDER_ONLY : QUICKLY);
    collecting_resume();
}

void in_flight_limit_backlog(int32_t queue) {
    if (!has_backlog || !atomic_exchange(&has_backlog, false) || pthread_mutex_trylock(&collecting))
        return;
    int64_t began = now();
    QueueRow row;
    if (copy_queue(queue, &row))
        collect_batch(queue, BATCH, row.in_order);
    collecting_resume();
    call_own_up_to_reading(began);
}

static bool any_is_pending(cl_uint count, const cl_event *events) {
    bool pending = false;
    journal_lock();
    for (cl_uint i = 0; i < count && !pending; i++) {
        int32_t command = command_of(events[i]);
        pending = command != NONE && command_at(command)->event;
    }
    journal_unlock();
    return pending;
}

/* The thread that is collecting may be in a callback that waits for this one, or be this one. */
void in_flight_collect_awaited(cl_uint count, const cl_event *events) {
    int64_t began = now();
    if ((count && !any_is_pending(count, events)) || !lock_within(&collecting, 250 * MILLISECONDS))
        return;
    collect(QUICKLY);
    if (any_is_pending(count, events))
        collect(THOROUGHLY);
    collecting_resume();
    call_own_up_to_reading(began);
}

/* rusticl reports a command as complete a moment before those ahead of it in its queue. */
static bool some_status_is_late(void) {
    bool late = false;
    journal_lock();
    for (int32_t i = 0; i < journal.queues.count; i++) {
        const QueueRow *queue = queue_at(i);
        late |= queue->in_order && queue->uncollected && queue->in_flight.first < queue->latest &&
                command_at(queue->latest)->status == CL_COMPLETE;
    }
    journal_unlock();
    return late;
}

void in_flight_collect_all(void) {
    collecting_pause();
    collect(THOROUGHLY);
    for (int64_t since = now(); some_status_is_late() && now() - since < 100 * MILLISECONDS;) {
        pause_polling(since);
        collect(THOROUGHLY);
    }
    collecting_resume();
}

void collecting_pause(void) {
    pthread_mutex_lock(&collecting);
}

void collecting_resume(void) {
    wait_for_borrowers();
    pthread_mutex_unlock(&collecting);
}

void in_flight_close(Rows *abandoned) {
    for (int32_t command = in_flight_oldest(); command < journal.commands.count; command++)
        if (command_at(command)->event)
            rows_append(abandoned, &command_at(command)->event);
    map_clear(&command_by_event);
    newest.event = NULL;
    oldest = 0;
}

void in_flight_after_fork(void) {
    pthread_mutex_init(&collecting, NULL);
    pthread_mutex_init(&borrowing, NULL);
}
