#include "user_events.h"

#include "in_flight.h"

typedef struct {
    int32_t command;
    int64_t give_up_at;
} Gate;

static Rows user_events = ROWS_OF(Gate), earlier_work = ROWS_OF(Gate);

void gate_add(int32_t command) {
    if (command_at(command)->origin == ORIGIN_USER)
        rows_append(&user_events, &(Gate){command, 0});
    else
        rows_append(&earlier_work, &(Gate){command, now() + EARLIER_PATIENCE});
}

void gates_close(void) {
    rows_clear(&user_events);
    rows_clear(&earlier_work);
}

static bool opens(JournalId id, Gate gate) {
    for (int64_t since = now(); !command_has_ended(id, gate.command); pause_polling(since))
        if (now() > gate.give_up_at)
            return false;
    return true;
}

static Gate *last_of(Rows *gates) {
    return gates->count ? rows_at(gates, gates->count - 1) : NULL;
}

/* Forgets each gate that has opened. */
static bool all_open(JournalId id, Rows *gates) {
    Gate gate = {.command = NONE};
    while (journal_lock_if(id)) {
        if (last_of(gates) && last_of(gates)->command == gate.command)
            gates->count--;
        bool any = last_of(gates);
        if (any)
            gate = *last_of(gates);
        journal_unlock();
        if (!any)
            return true;
        if (!opens(id, gate))
            return false;
    }
    return false;
}

bool gates_are_open(JournalId id) {
    return all_open(id, &user_events) && all_open(id, &earlier_work);
}
