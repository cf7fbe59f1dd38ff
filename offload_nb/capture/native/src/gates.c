#include "gates.h"

#include "backlog.h"

typedef struct {
    int32_t command;
    int64_t give_up_at;
} Gate;

static Rows gates = ROWS_OF(Gate);

void gate_add(int32_t command) {
    bool is_user_event = command_at(command)->origin == ORIGIN_USER;
    rows_append(&gates, &(Gate){command, is_user_event ? 0 : now() + EARLIER_PATIENCE});
}

void gates_close(void) {
    rows_clear(&gates);
}

static bool opens(JournalId id, Gate gate) {
    for (int64_t since = now(); !command_has_ended(id, gate.command); pause_polling(since))
        if (now() > gate.give_up_at)
            return false;
    return true;
}

bool gates_are_open(JournalId id) {
    Gate opened = {.command = NONE};
    while (journal_lock_if(id)) {
        if (gates.count && ((Gate *)rows_at(&gates, gates.count - 1))->command == opened.command)
            gates.count--;
        bool any = gates.count;
        if (any)
            opened = *(Gate *)rows_at(&gates, gates.count - 1);
        journal_unlock();
        if (!any)
            return true;
        if (!opens(id, opened))
            return false;
    }
    return false;
}
