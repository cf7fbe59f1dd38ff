/* The tables that the hooks write and Python reads. `journal.py` mirrors the rows.
 *
 * There is one journal, open while any recording runs. A recording is a part of it.
 *
 * One lock guards it and all other shared state. Nothing calls a driver while holding that lock:
 * drivers call back into the program while they hold locks of their own.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "clock.h"
#include "containers.h"
#include "journal_file.h"
#include "opencl.h"

/* What a call can be, besides the function in a slot. */
enum { CALL_FENCE = SLOTS, CALL_TRACE, CALL_COLLECT, CALL_FINAL_WAIT };

/* Those of `model.Flag` that the hooks set. */
enum {
    FLAG_BLOCKING = 1,
    FLAG_HIDDEN = 2,
    FLAG_FINAL = 4,
    FLAG_FORCED = 8,
    FLAG_HOST_DATA = 16,
    FLAG_PINNED = 32,
    FLAG_ALIAS = 64,
    FLAG_UNTYPED = 128,
};

/* Those that never reach the model. */
enum {
    /* Which ends of a copy are known to be shared virtual memory. */
    PRIVATE_FROM_SVM = 1,
    PRIVATE_TO_SVM = 2,
    /* Under `sync`, but waiting for this command might have hung. */
    PRIVATE_UNSYNCED = 4,
    /* We asked for its event, and the program did not. */
    PRIVATE_OUR_EVENT = 8,
    /* It began before we were loaded, by an unknown time. */
    PRIVATE_BEGAN_UNSEEN = 16,
    /* It went to a shadow queue. */
    PRIVATE_SHADOWED = 32,
};

typedef struct {
    int64_t start, end; /* `end` is NONE while it runs */
    int64_t bytes;
    int32_t stack, queue, subject, error, thread;
    uint8_t flags, private_flags;
    uint8_t function; /* a slot, or a CALL_ */
    uint8_t count;    /* of the calls that the row stands for */
} CallRow;

typedef enum {
    ORIGIN_CALL,    /* an enqueue */
    ORIGIN_USER,    /* a user event; its stamps are the host's */
    ORIGIN_FOREIGN, /* an unfinished event that we did not see enqueued */
    ORIGIN_ENTRY,   /* our fence behind what a queue held before */
    ORIGIN_REFUSED, /* the enqueue failed, so there is no command */
} Origin;

enum { STATUS_PENDING = 1 };

typedef struct {
    int64_t queued, submit, start, end;
    int64_t footprint; /* of a launch */
    cl_event event;    /* our reference, until the command is collected */
    int32_t call, queue;
    int32_t subject; /* a kernel or a buffer */
    int32_t shape;
    int32_t status; /* STATUS_PENDING, CL_COMPLETE or an error */
    int32_t next;   /* in its queue's list of those in flight */
    int32_t origin;
} CommandRow;

/* A command or a call, and a command that it waits for. */
typedef struct {
    int32_t waiter, command;
} WaitRow;

typedef struct {
    int64_t address, fingerprint, offset;
    int32_t call;
} HostMemoryRow;

typedef struct {
    int64_t start, end;
    int32_t command, thread, stack, count;
    bool complete;
} PollRow;

typedef struct {
    int64_t global[3], local[3];
} ShapeRow;

/* Commands that have yet to be collected, linked by `next`. */
typedef struct {
    int32_t first, last;
} InFlight;

typedef enum { TIMED, UNTIMED_BUSY, UNTIMED_REFUSED, UNTIMED_BYPASSED, UNTIMED_NO_CONTEXT } Timing;

typedef struct {
    cl_device_id device; /* retained */
    InFlight in_flight;
    int32_t uncollected;
    int32_t latest; /* of the program's commands */
    int32_t timing;
    bool in_order;
    bool fenced_each; /* and not only the first and last */
    bool stalls;      /* a command that waits holds all later ones, even out of order */
    bool unflushed;   /* by the final wait, because that might have hung */
} QueueRow;

typedef struct {
    uint64_t digest;
    int64_t options; /* a text */
} ProgramRow;

/* A kernel as it was created, with no device, or as it was launched on one. */
typedef struct {
    cl_device_id device;
    int64_t local_mem, private_mem, max_group_size, preferred_multiple;
    int32_t name, program;
} KernelRow;

typedef struct {
    uint64_t ident;
    int64_t tid;
} ThreadRow;

/* The time that one call's hook took, on either side of the driver. */
typedef struct {
    int32_t call, before, after;
    bool typical; /* it stands for the function's calls that were not timed */
} CostRow;

/* What a device answered to a query of clGetDeviceInfo. */
typedef struct {
    cl_device_id device;
    int32_t query, text;
} DeviceFactRow;

/* Bytes in `characters`: UTF-8 if `width` is 0, and else code points of that many bytes. */
typedef struct {
    int32_t offset, size, width;
} TextRow;

#define JOURNAL_TABLES(X)                                                                          \
    X(calls, CallRow)                                                                              \
    X(commands, CommandRow)                                                                        \
    X(depends, WaitRow)                                                                            \
    X(awaits, WaitRow)                                                                             \
    X(host_memory, HostMemoryRow)                                                                  \
    X(polls, PollRow)                                                                              \
    X(costs, CostRow)                                                                              \
    X(shapes, ShapeRow)                                                                            \
    X(queues, QueueRow)                                                                            \
    X(device_facts, DeviceFactRow)                                                                 \
    X(programs, ProgramRow)                                                                        \
    X(kernels, KernelRow)                                                                          \
    X(threads, ThreadRow)                                                                          \
    X(texts, TextRow)                                                                              \
    X(characters, char)

/* Tells one opening of the journal from the next. 0 is none. */
typedef uint32_t JournalId;

typedef struct {
    atomic_bool locked;
    _Atomic JournalId id;
    atomic_uint epoch;   /* advances whenever a recording starts */
    atomic_bool sync;    /* finish after every command */
    atomic_bool in_file; /* for a parent to read */
    int64_t limit;       /* on the rows of `calls` */
    int64_t cut_at;      /* when a call first found it reached, or NONE */
#define DECLARE(name, type) Rows name;
    JOURNAL_TABLES(DECLARE)
#undef DECLARE
} Journal;

extern Journal journal;

void journal_wait_for_lock(void);

/* A launch takes the lock several times, each for a few instructions. A mutex would cost more
 * than the work that it guards. */
static inline void journal_lock(void) {
    if (atomic_exchange_explicit(&journal.locked, true, memory_order_acquire))
        journal_wait_for_lock();
}

static inline void journal_unlock(void) {
    if (journal.in_file)
        journal_file_publish();
    atomic_store_explicit(&journal.locked, false, memory_order_release);
}

/* Locks only if that journal is still the open one, for a call may outlive its recording. */
static inline bool journal_lock_if(JournalId id) {
    if (!id)
        return false;
    journal_lock();
    if (journal.id == id)
        return true;
    journal_unlock();
    return false;
}

/* The rest need the lock. */
void journal_open(void);
void journal_close(void);
int32_t journal_text(const void *data, size_t size, int width);

static inline bool journal_has_room(void) {
    return journal.calls.count < journal.limit && !out_of_memory;
}

static inline CommandRow *command_at(int32_t index) {
    return rows_at(&journal.commands, index);
}

static inline QueueRow *queue_at(int32_t index) {
    return rows_at(&journal.queues, index);
}

/* One step of a polling loop that began at `since`: short at first, and then a real sleep. */
void pause_polling(int64_t since);

/* For a lock whose holder may be running a callback of the program's. Tells whether it got it. */
bool lock_within(pthread_mutex_t *, int64_t patience);
