#include "user_events.h"

#include "in_flight.h"

typedef struct {
    int32_t command;
    int64_t give_up_at;
} Blocker;

static Rows user_events = ROWS_OF(Blocker), earlier_work = ROWS_OF(Blocker);

void blocker_add(int32_t command) {
    if (command_at(command)->origin == ORIGIN_USER)
        rows_append(&user_events, &(Blocker){command, 0});
    else
        rows_append(&earlier_work, &(Blocker){command, now() + EARLIER_PATIENCE});
}

int32_t blocker_adopt(Origin origin, int32_t queue, cl_event event) {
    int32_t command = command_add(origin, NONE, queue);
    if (command != NONE) {
        in_flight_add(command, event);
        blocker_add(command);
    }
    return command;
}

void blockers_close(void) {
    rows_clear(&user_events);
    rows_clear(&earlier_work);
}

bool blockers_include_user_event(void) {
    return user_events.count;
}

static bool ends_in_time(JournalId id, Blocker blocker) {
    for (int64_t since = now(); !command_has_ended(id, blocker.command); pause_polling(since))
        if (now() > blocker.give_up_at)
            return false;
    return true;
}

static Blocker *last_of(Rows *blockers) {
    return blockers->count ? rows_at(blockers, blockers->count - 1) : NULL;
}

/* Forgets each command that has ended. */
static bool all_ended(JournalId id, Rows *blockers) {
    Blocker blocker = {.command = NONE};
    while (journal_lock_if(id)) {
        if (last_of(blockers) && last_of(blockers)->command == blocker.command)
            blockers->count--;
        bool any = last_of(blockers);
        if (any)
            blocker = *last_of(blockers);
        journal_unlock();
        if (!any)
            return true;
        if (!ends_in_time(id, blocker))
            return false;
    }
    return false;
}

bool finishing_is_safe(JournalId id) {
    return all_ended(id, &user_events) && all_ended(id, &earlier_work);
}
