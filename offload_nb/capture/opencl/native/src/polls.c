#include "polls.h"

#include "calls.h"
#include "in_flight.h"
#include "stacks.h"

static Map row_by_question;

static void add_answer(int32_t command, bool complete) {
    PollRow first = {.command = command, .thread = thread_row(), .stack = stack_current()};
    uint64_t key = hash_word(hash_word(HASH_SEED, journal.epoch), command);
    key = hash_word(hash_word(key, first.thread), first.stack);
    int32_t index = (int32_t)map_get(&row_by_question, key);
    if (index == NONE && !complete && first.thread != NONE && journal.polls.count < journal.limit) {
        first.start = now();
        map_set(&row_by_question, key, index = rows_append(&journal.polls, &first));
    }
    PollRow *row = index == NONE ? NULL : rows_at(&journal.polls, index);
    if (row && !row->complete) {
        row->end = now();
        row->count += row->count < INT32_MAX;
        row->complete = complete;
    }
}

void polls_note(cl_event event, bool complete) {
    if (!journal_lock_if(journal.id))
        return;
    int32_t command = journal_has_room() ? command_of(event) : NONE;
    if (command != NONE)
        add_answer(command, complete);
    journal_unlock();
}

void polls_close(void) {
    map_clear(&row_by_question);
}
