#include "calls.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "parents.h"
#include "stacks.h"

/* We time our own work in a thread's first calls, and then in one of every so many. The period is
 * prime so as not to fall in step with a loop. */
enum { ALWAYS_SAMPLED = 64, SAMPLING_PERIOD = 31 };
#define LONG_READING (250 * MICROSECONDS)

struct Thread {
    JournalId journal;
    int32_t row;
    bool kept; /* its Python thread is known */
    int depth; /* of hooks */
    uint32_t calls;
    int64_t previous_end;
    int64_t reading_ns; /* since the latest row */
    struct {
        cl_kernel kernel; /* NULL if the latest call set no argument */
        uint64_t indices;
        unsigned epoch;
        int32_t row;
    } run;
};

static _Thread_local Thread this_thread;

static int32_t register_thread(Thread *thread) {
    if (thread->journal != journal.id) {
        ThreadRow row = {.ident = (uintptr_t)pthread_self(), .tid = syscall(SYS_gettid)};
        int32_t index = rows_append(&journal.threads, &row);
        *thread = (Thread){.journal = journal.id, .row = index, .depth = thread->depth};
    }
    return thread->row;
}

int32_t thread_row(void) {
    return register_thread(&this_thread);
}

void call_open(Call *call, int function) {
    Thread *thread = &this_thread;
    if (parent_count && !thread->depth)
        parents_follow();
    uint32_t nth = thread->calls++;
    call->typical = nth >= ALWAYS_SAMPLED;
    call->opened = !call->typical || nth % SAMPLING_PERIOD == 0 ? now() : 0;
    call->journal = journal.id;
    call->row = NONE;
    call->thread = thread;
    call->facts =
        (CallRow){.end = NONE, .bytes = NONE, .queue = NONE, .subject = NONE, .function = function};
}

static bool has_room(const Call *call) {
    if (journal_has_room() || call->facts.function == CALL_FINAL_WAIT)
        return true;
    if (journal.cut_at == NONE)
        journal.cut_at = now();
    return false;
}

static void add_cost(const Call *call, int64_t before, int64_t after, bool typical) {
    CostRow row = {call->row, before < INT32_MAX ? before : INT32_MAX,
                   after < INT32_MAX ? after : INT32_MAX, typical};
    rows_append(&journal.costs, &row);
}

void call_start(Call *call) {
    Thread *thread = call->thread;
    thread->run.kernel = NULL;
    if (thread->depth++ || !journal_lock_if(call->journal))
        return;
    call->facts.thread = register_thread(thread);
    if (has_room(call)) {
        call->facts.stack = stack_current();
        call->row = rows_append(&journal.calls, &call->facts);
    }
    if (call->row != NONE)
        ((CallRow *)rows_at(&journal.calls, call->row))->start = call->facts.start = now();
    if (thread->reading_ns && call->row != NONE) {
        add_cost(call, thread->reading_ns, 0, false);
        thread->reading_ns = 0;
    }
    journal_unlock();
    if (!thread->kept && holds_gil()) {
        stacks_keep_thread(thread->row);
        thread->kept = true;
    }
}

static bool continues_run(Call *call, cl_kernel kernel, uint64_t index_bit) {
    const Thread *thread = call->thread;
    if (thread->run.kernel != kernel || thread->run.indices & index_bit || thread->depth ||
        thread->run.epoch != journal.epoch || thread->journal != call->journal)
        return false;
    call->facts.start = now();
    return call->facts.start - thread->previous_end < ARGUMENT_GAP;
}

void call_start_argument(Call *call, cl_kernel kernel, cl_uint index) {
    Thread *thread = call->thread;
    uint64_t index_bit = UINT64_C(1) << index % 64;
    if (kernel && continues_run(call, kernel, index_bit)) {
        thread->depth++;
        thread->run.indices |= index_bit;
        call->row = thread->run.row;
        return;
    }
    call_start(call);
    if (call->row != NONE) {
        thread->run.kernel = kernel;
        thread->run.indices = index_bit;
        thread->run.epoch = journal.epoch;
        thread->run.row = call->row;
    }
}

/* pyopencl takes some 10 µs to try each kind of object on a scalar of undeclared type. The time
 * before the first argument is the program's too, but with declared types a buffer comes first. */
void call_note_untyped(Call *call, cl_uint index, size_t size) {
    enum { SEARCH_NS = 3000 };
    const Thread *thread = call->thread;
    if (call->row == NONE || call->facts.start - thread->previous_end < SEARCH_NS)
        return;
    if (size != sizeof(cl_mem) || thread->run.indices != UINT64_C(1) << index % 64)
        call->facts.flags |= FLAG_UNTYPED;
}

void call_backdate(Call *call, int64_t start) {
    call->opened = 0;
    if (!call_lock(call))
        return;
    int64_t earliest = call->thread->previous_end;
    ((CallRow *)rows_at(&journal.calls, call->row))->start = start > earliest ? start : earliest;
    journal_unlock();
}

void call_own_up_to_reading(int64_t since) {
    Thread *thread = &this_thread;
    int64_t ns = now() - since;
    if (thread->depth)
        return;
    if (ns < LONG_READING) {
        thread->reading_ns += ns;
        return;
    }
    Call call;
    call_begin(&call, CALL_COLLECT);
    call_backdate(&call, since);
    call_end(&call, CL_SUCCESS);
}

void call_stop(Call *call, cl_int error) {
    call->facts.error = error;
    if (call->row != NONE)
        call->thread->previous_end = call->facts.end = now();
    if (error)
        call->thread->run.kernel = NULL;
}

cl_int call_close(Call *call) {
    if (call_lock(call)) {
        CallRow *row = rows_at(&journal.calls, call->row);
        row->end = call->facts.end;
        row->bytes = call->facts.bytes;
        row->subject = call->facts.subject;
        row->error = call->facts.error;
        row->flags = call->facts.flags | (row->flags & FLAG_UNTYPED);
        row->private_flags = call->facts.private_flags;
        row->count++;
        if (call->opened)
            add_cost(call, call->facts.start - call->opened, now() - call->facts.end,
                     call->typical);
        journal_unlock();
    }
    call->thread->depth--;
    return call->facts.error;
}
