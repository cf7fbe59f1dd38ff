#include <Python.h>

#include <sys/syscall.h>
#include <unistd.h>

#include "journal.h"
#include "stacks.h"

Journal journal;
pthread_mutex_t journal_mutex = PTHREAD_MUTEX_INITIALIZER;
Function functions[MAX_FUNCTIONS];
Layout layouts[MAX_KINDS];
atomic_uint journal_id;
atomic_int journal_limit;

static unsigned openings;
static int32_t newest_stack;
static atomic_bool visit_requested;

static _Thread_local struct {
    unsigned journal;
    int64_t id;
    int32_t noted_stack;
} thread;

bool journal_lock_if(unsigned id) {
    if (!id || id != journal_id)
        return false;
    pthread_mutex_lock(&journal_mutex);
    if (id == journal_id)
        return true;
    journal_unlock();
    return false;
}

void journal_unlock(void) {
    pthread_mutex_unlock(&journal_mutex);
}

static void visit_stack(void) {
    if (journal_lock_if(journal_id)) {
        stack_current();
        journal_unlock();
    }
}

static int visit_when_pending(void *Py_UNUSED(argument)) {
    visit_requested = false;
    visit_stack();
    return 0;
}

/* Nearly every launch gives up the GIL, without which a stack cannot be remembered and is read
 * anew each time. So after a new one, the main thread reads its own once more, with the GIL. */
static int32_t current_stack(void) {
    int32_t stack = stack_current();
    if (stack > newest_stack) {
        newest_stack = stack;
        if (!atomic_exchange(&visit_requested, true) && Py_AddPendingCall(visit_when_pending, NULL))
            visit_requested = false;
    }
    return stack;
}

static bool is_new_thread(void) {
    if (thread.journal == journal_id)
        return false;
    thread.journal = journal_id;
    thread.id = syscall(SYS_gettid);
    return true;
}

static void add_note(int64_t at, int32_t stack) {
    thread.noted_stack = stack;
    rows_append(&journal.notes, &(StackNote){at, thread.id, (int64_t)pthread_self(), stack});
}

int32_t journal_add_call(CallRow row) {
    if (journal.calls.count >= journal_limit)
        return NONE;
    row.stack = current_stack();
    if (is_new_thread())
        add_note(row.start, row.stack);
    row.thread = thread.id;
    row.noted = now();
    return rows_append(&journal.calls, &row);
}

void journal_note_stack(int64_t at) {
    int32_t stack = current_stack();
    if (is_new_thread() || (stack != thread.noted_stack && journal.notes.count / 4 < journal_limit))
        add_note(at, stack);
}

void journal_forget_answers(void) {
    map_clear(&journal.used_streams);
    map_clear(&journal.unsized_kernels);
}

void journal_open(void) {
    stacks_open(Py_None, Py_None, visit_stack); /* threads are named by their ids, in Python */
    pthread_mutex_lock(&journal_mutex);
    journal =
        (Journal){.calls = ROWS_OF(CallRow), .notes = ROWS_OF(StackNote), .texts = ROWS_OF(char)};
    for (int kind = 0; kind < MAX_KINDS; kind++)
        journal.records[kind].row_size = (size_t)layouts[kind].size;
    newest_stack = NONE;
    journal_id = ++openings;
    journal_unlock();
}

void journal_close(void) {
    if (!journal_lock_if(journal_id))
        return;
    journal_id = 0;
    rows_clear(&journal.calls);
    rows_clear(&journal.notes);
    rows_clear(&journal.texts);
    map_clear(&journal.text_by_hash);
    journal_forget_answers();
    for (int kind = 0; kind < MAX_KINDS; kind++)
        rows_clear(&journal.records[kind]);
    journal_unlock();
    stacks_close();
}

/* Another thread may have been changing the rows, so they are left as they are. */
void journal_forget_in_child(void) {
    journal_id = 0;
    pthread_mutex_init(&journal_mutex, NULL);
}
