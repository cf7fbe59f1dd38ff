/* One host call, on its way into the journal.
 *
 *     call_open   the hook is entered
 *     call_start  the driver is about to be: the call gets its row, if it is to be recorded
 *     call_stop   the driver has returned
 *     call_close  `facts` is written to the row
 *
 * A call made inside another, by a callback, is not recorded: a thread's calls never overlap.
 */
#pragma once

#include "journal.h"

/* Time between the calls of a run counts as theirs, so a long gap ends the run. */
#define ARGUMENT_GAP (250 * MICROSECONDS)

typedef struct Thread Thread;

typedef struct {
    JournalId journal;
    int32_t row; /* NONE if it is not recorded */
    CallRow facts;
    Thread *thread;
    int64_t opened; /* when, if this is one of the calls whose cost we measure; or else 0 */
    bool typical;   /* see CostRow */
} Call;

void call_open(Call *, int function);
void call_start(Call *);
void call_stop(Call *, cl_int error);
cl_int call_close(Call *); /* returns the error */

/* `call_start` for setting an argument: it joins the run of such calls before it, if any. */
void call_start_argument(Call *, cl_kernel, cl_uint index);
/* For an argument with a value, once its call has started. */
void call_note_untyped(Call *, cl_uint index, size_t size);

/* The call began earlier than `call_start`, though not before the thread's previous one ended. */
void call_backdate(Call *, int64_t start);

/* The thread has been reading timestamps since then, outside any call's row. That gets a row of its
 * own if it took long, and else counts as a cost of the next. */
void call_own_up_to_reading(int64_t since);

static inline void call_begin(Call *call, int function) {
    call_open(call, function);
    call_start(call);
}

static inline cl_int call_end(Call *call, cl_int error) {
    call_stop(call, error);
    return call_close(call);
}

/* `call_close` for a function that reports its error through a pointer, and returns an object. */
static inline void *call_return(Call *call, void *object, cl_int *error_out) {
    cl_int error = call_close(call);
    if (error_out)
        *error_out = error;
    return object;
}

/* Locks the journal only if the call is in it. */
static inline bool call_lock(const Call *call) {
    return call->row != NONE && journal_lock_if(call->journal);
}

/* The calling thread's row of `journal.threads`. Needs the lock. */
int32_t thread_row(void);
