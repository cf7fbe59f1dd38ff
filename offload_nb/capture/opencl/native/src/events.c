#include "events.h"

#include "collector.h"
#include "drivers.h"
#include "flushes.h"
#include "in_flight.h"
#include "queues.h"
#include "user_events.h"

int32_t events_add_user_event(cl_event event, int32_t call) {
    int32_t command = command_add(ORIGIN_USER, call, NONE);
    command_name(command, event);
    if (command != NONE) {
        command_at(command)->start = now();
        blocker_add(command);
    }
    return command;
}

static void add_foreign(JournalId id, cl_event event, cl_command_queue handle) {
    int32_t command = NONE;
    DIRECT(clRetainEvent, event);
    Queue *queue = queue_lock(id, handle);
    if (queue) {
        if (command_of(event) == NONE)
            command = blocker_adopt(ORIGIN_FOREIGN, queue->row, event);
        journal_unlock();
    }
    if (command == NONE)
        DIRECT(clReleaseEvent, event);
    collector_wake();
}

static void introduce(JournalId id, cl_event event) {
    cl_command_queue queue;
    if (!driver_knows(event) || event_status(event) <= CL_COMPLETE ||
        !QUERY(clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE, &queue))
        return;
    if (queue) {
        add_foreign(id, event, queue);
        return;
    }
    flushes_note_user_event(event);
    if (journal_lock_if(id)) {
        if (command_of(event) == NONE)
            events_add_user_event(event, NONE);
        journal_unlock();
    }
}

void events_introduce(const Call *call, cl_uint count, const cl_event *events) {
    for (cl_uint i = 0; events && i < count && journal_lock_if(call->journal); i++) {
        while (i < count && command_of(events[i]) != NONE)
            i++;
        bool recording = journal_has_room();
        journal_unlock();
        if (i < count && recording)
            introduce(call->journal, events[i]);
    }
}

void events_record_waits(Rows *table, int32_t waiter, cl_uint count, const cl_event *events) {
    for (cl_uint i = 0; events && i < count; i++) {
        WaitRow row = {waiter, command_of(events[i])};
        if (row.command != NONE)
            rows_append(table, &row);
    }
}
