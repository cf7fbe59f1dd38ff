#include "stretches.h"

#include <stdatomic.h>

#include "interpreter.h"
#include "thread_status.h"

/* A sample that comes late speaks for no more than this on either side, or than the second
 * figure if its neighbour shows the same. */
#define REACH (5 * MILLISECONDS)
#define REACH_IF_SAME (50 * MILLISECONDS)

/* A thread whose CPU clock has stood for this long costs only a look at that clock. */
#define IDLE_AFTER (20 * MILLISECONDS)

enum { ATTEMPTS = 3 };

typedef struct {
    int64_t at, running, ready; /* the last two are totals, or negative */
    int32_t stack, state, awaiting;
} Sample;

typedef struct {
    PythonThread python;
    Status status;
    Sample latest;
    int64_t ran_at;  /* when its CPU clock was last seen to have moved */
    int32_t stretch; /* which ends with `latest`, or NONE */
} Thread;

Rows stretches = {.row_size = sizeof(Stretch)};
StackTable stack_table = EMPTY_STACK_TABLE;

static Rows threads = {.row_size = sizeof(Thread)};
static int64_t cut_at;
static _Atomic uint64_t awaiting; /* the thread in the upper half, and the row in the lower */

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static int64_t most(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static Stretch *stretch_at(int32_t index) {
    return rows_at(&stretches, index);
}

/* A wait for a core is reported when it ends, so it may belong to earlier stretches. */
static void backdate_ready(int32_t index, int64_t ready) {
    for (int steps = 0; index != NONE && ready > 0 && steps < 16; steps++) {
        Stretch *stretch = stretch_at(index);
        int64_t room = stretch->end - stretch->start - stretch->running - stretch->ready;
        int64_t taken = most(least(ready, room), 0);
        stretch->ready += taken;
        ready -= taken;
        index = stretch->previous;
    }
}

/* Gives a stretch its part of what the thread's clocks gained between two samples. */
static void credit(Stretch *stretch, int64_t length, Sample gained) {
    double share = (double)length / (double)most(gained.at, 1);
    stretch->running += (int64_t)(share * (double)gained.running);
    stretch->ready += (int64_t)(share * (double)gained.ready);
}

static int32_t open_stretch(const Thread *thread, Sample sample, int64_t reach) {
    Stretch stretch = {.start = sample.at - reach,
                       .first = sample.at,
                       .ready = sample.ready < 0 ? INT64_MIN / 2 : 0, /* it stays negative */
                       .ident = thread->python.ident,
                       .tid = thread->python.tid,
                       .stack = sample.stack,
                       .state = sample.state,
                       .awaiting = sample.awaiting,
                       .previous = thread->stretch};
    return rows_append(&stretches, &stretch);
}

/* Two samples that differ share the time between them. */
static int32_t follow_latest(Thread *thread, Sample sample, int64_t interval) {
    const Sample *latest = &thread->latest;
    int64_t gap = sample.at - latest->at;
    int64_t running = least(sample.running - latest->running, gap);
    int64_t ready = sample.ready < 0 || latest->ready < 0 ? 0 : sample.ready - latest->ready;
    Sample gained = {.at = gap, .running = running, .ready = least(ready, gap - running)};
    backdate_ready(thread->stretch, ready - gained.ready);

    bool same = sample.stack == latest->stack && sample.state == latest->state &&
                sample.awaiting == latest->awaiting;
    int64_t reach = running ? most(same ? REACH_IF_SAME : REACH, interval) : gap;
    bool is_cut = latest->at < cut_at;
    int64_t border = is_cut ? cut_at : latest->at + gap / 2;
    Stretch *before = stretch_at(thread->stretch);
    if (same && !is_cut && gap <= 2 * reach) {
        credit(before, gap, gained);
        return thread->stretch;
    }
    before->end = least(border, latest->at + reach);
    credit(before, before->end - latest->at, gained);
    reach = least(reach, sample.at - border);
    int32_t after = open_stretch(thread, sample, reach);
    if (after != NONE)
        credit(stretch_at(after), reach, gained);
    return after;
}

static int32_t begin_thread(Thread *thread, Sample sample, int64_t interval) {
    int64_t reach = least(interval / 2, sample.at - cut_at);
    int32_t index = open_stretch(thread, sample, reach);
    if (index != NONE && sample.state == RUNNABLE)
        stretch_at(index)->running = reach;
    return index;
}

static StackOutcome look_closely(Thread *thread, Sample *sample) {
    uint64_t marked = awaiting;
    sample->awaiting = (pid_t)(marked >> 32) == thread->python.tid ? (int32_t)marked : NONE;
    sample->state = status_state(&thread->status);
    StackOutcome outcome = STACK_TORN;
    for (int i = 0; i < ATTEMPTS && outcome == STACK_TORN; i++)
        outcome = interpreter_stack(&thread->python, &stack_table, &sample->stack);
    sample->ready = status_ready(&thread->status);
    return outcome;
}

/* False if the thread has ended. */
static bool sample_thread(Thread *thread, int64_t interval, int64_t cost) {
    Sample sample = thread->latest;
    sample.at = now();
    if ((sample.running = status_running(&thread->status)) < 0)
        return false;
    bool is_new = thread->stretch == NONE, ran = sample.running != thread->latest.running;
    if (is_new || ran)
        thread->ran_at = sample.at;
    if (sample.at - thread->ran_at < IDLE_AFTER) {
        StackOutcome outcome = look_closely(thread, &sample);
        if (outcome != STACK_READ)
            return outcome == STACK_TORN;
    }
    thread->stretch = (is_new ? begin_thread : follow_latest)(thread, sample, interval);
    thread->latest = sample;
    if (thread->stretch != NONE) {
        Stretch *stretch = stretch_at(thread->stretch);
        stretch->end = stretch->last = sample.at;
        stretch->count++;
        if (ran && sample.state == RUNNABLE && status_running(&thread->status) == sample.running)
            stretch->cost += cost; /* it ran until we woke, and stands still while we run */
    }
    return true;
}

static void add_new_threads(void) {
    Rows found = ROWS_OF(PythonThread);
    Map known = {0};
    interpreter_threads(&found);
    for (int32_t i = 0; i < threads.count; i++)
        map_set(&known, ((Thread *)rows_at(&threads, i))->python.tid, i);
    for (int32_t i = 0; i < found.count; i++) {
        const PythonThread *python = rows_at(&found, i);
        int32_t index = (int32_t)map_get(&known, python->tid);
        Thread added = {*python, STATUS_OF(python->tid), .stretch = NONE};
        if (index == NONE)
            map_set(&known, python->tid, rows_append(&threads, &added));
        else /* a library's thread gets a new state each time it calls Python */
            ((Thread *)rows_at(&threads, index))->python = *python;
    }
    map_clear(&known);
    rows_clear(&found);
}

void stretches_sample(int64_t interval, int64_t cost) {
    if (interpreter_has_new_threads())
        add_new_threads();
    for (int32_t i = threads.count - 1; i >= 0; i--) {
        Thread *thread = rows_at(&threads, i);
        if (!sample_thread(thread, interval, cost)) {
            status_close(&thread->status);
            rows_remove(&threads, i);
        }
    }
}

void stretches_drop_threads(void) {
    for (int32_t i = 0; i < threads.count; i++)
        status_close(&((Thread *)rows_at(&threads, i))->status);
    stretches_after_fork();
}

void stretches_after_fork(void) {
    rows_clear(&threads);
    interpreter_forget();
}

int64_t stretches_cut(void) {
    return cut_at = now();
}

void stretches_awaiting(int32_t tid, int32_t row) {
    awaiting = (uint64_t)tid << 32 | (uint32_t)row;
}

void stretches_clear(void) {
    for (int32_t i = 0; i < threads.count; i++)
        ((Thread *)rows_at(&threads, i))->stretch = NONE;
    rows_clear(&stretches);
    stack_table_clear(&stack_table);
    interpreter_forget();
    out_of_memory = false;
}
