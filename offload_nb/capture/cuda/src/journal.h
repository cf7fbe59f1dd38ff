/* What has been recorded, and the tables that say what to record. journal.py mirrors the rows. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "clock.h"
#include "containers.h"

enum { MAX_FUNCTIONS = 4096, MAX_KINDS = 64, MAX_RECORD_SIZE = 128 };
enum { RUNTIME_FUNCTIONS = 2048 }; /* a function is its callback id; for the runtime, plus this */

/* Bits of `Function.traits`. */
enum {
    RECORDED = 1,
    PER_THREAD = 2,
    ENQUEUES = 4,
    NEEDS_STREAM_ID = 8, /* no activity record will tell it */
    QUERIES = 16,
    BEGINS_CAPTURE = 32,
    ENDS_CAPTURE = 64,
    WAITS_FOR_STREAM = 128,
    WAITS_FOR_CONTEXT = 256,
};

typedef struct {
    int32_t traits;
    int32_t stream, config, handle, result, source, bytes; /* offsets of arguments, or NONE */
    int32_t parameters;                                    /* likewise */
} Function;

/* Which bytes of an activity record to keep, and where among them pointers to text lie. */
typedef struct {
    int32_t size, texts[2];
} Layout;

typedef struct {
    int64_t start, end, thread, handle, source, bytes, fingerprint, stream;
    int64_t found_busy; /* whether its stream had work, if this is the first command in it */
    int64_t footprint;  /* of a launch */
    int64_t noted;      /* when we were done with it */
    uint32_t context, correlation;
    int32_t function, stack, error, count;
} CallRow;

/* A call that ends now. */
static inline CallRow blank_call(int32_t function, int64_t start) {
    return (CallRow){
        start,     now(), 0, NONE, NONE, NONE, NONE, NONE, NONE, NONE, .function = function,
        .count = 1};
}

/* From `at` on, this thread had this stack. */
typedef struct {
    int64_t at, thread, ident, stack;
} StackNote;

/* Where the commands lie that no wait has covered, so that a final wait is often not needed. */
typedef struct {
    int64_t latest; /* when the last was enqueued, or zero if there is none */
    void *context, *stream;
    bool several_contexts, several_streams;
} InFlight;

typedef struct {
    InFlight in_flight;
    Rows calls, notes, records[MAX_KINDS];
    Rows texts; /* each ends with a zero */
    Map text_by_hash;
    Map used_streams, unsized_kernels; /* that the driver has been asked about */
} Journal;

extern Journal journal;
extern pthread_mutex_t journal_mutex;
extern Function functions[MAX_FUNCTIONS];
extern Layout layouts[MAX_KINDS];

/* Zero while nothing is recorded. Each opening has a number of its own. */
extern atomic_uint journal_id;
extern atomic_int journal_limit; /* of calls */

/* Takes the lock, unless that journal has been closed. */
bool journal_lock_if(unsigned id);
void journal_unlock(void);

/* Each recording that joins asks the driver anew. Needs the lock. */
void journal_forget_answers(void);

/* These need the GIL. */
void journal_open(void);
void journal_close(void);
void journal_forget_in_child(void);

/* Note the calling thread and its stack. Return the row, or NONE. These need the lock. */
int32_t journal_add_call(CallRow);
void journal_note_stack(int64_t at);
