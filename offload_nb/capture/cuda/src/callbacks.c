#define _GNU_SOURCE
#include "callbacks.h"

#include <sys/uio.h>
#include <unistd.h>

#include "arguments.h"

enum { PIECES = 32, PIECE_SIZE = 64, LEAST_SAMPLED = 4096, MOST_READ_WHOLE = 8192 };

Imports imports;
atomic_bool sync_each;
atomic_int open_captures;
atomic_uint latest_correlation;

/* The outermost call that this thread is in. */
static _Thread_local struct {
    unsigned journal; /* zero between calls */
    int depth;
    int64_t start, found_busy;
    unsigned poll_journal;
    int32_t poll; /* its latest row, if that is a query that was answered with "not yet" */
} current;

static int64_t word_at(const void *base, int32_t offset) {
    int64_t word = NONE;
    if (base && offset != NONE)
        memcpy(&word, (const char *)base + offset, sizeof word);
    return word;
}

static void *stream_of(const Function *function, const void *arguments) {
    int64_t stream =
        function->config == NONE
            ? word_at(arguments, function->stream)
            : word_at((void *)word_at(arguments, function->config), LAUNCH_CONFIG_STREAM);
    if (stream && stream != NONE)
        return (void *)stream;
    return function->traits & PER_THREAD ? STREAM_PER_THREAD : NULL;
}

/* Reads through the kernel, since CUDA lets any pointer be the device's. That costs by the piece.
 */
static int64_t fingerprint(int64_t address, int64_t size) {
    char bytes[MOST_READ_WHOLE];
    bool is_whole = size <= MOST_READ_WHOLE;
    int64_t count = is_whole ? 1 : PIECES, each = is_whole ? size : PIECE_SIZE;
    struct iovec pieces[PIECES], into = {bytes, (size_t)(count * each)};
    for (int64_t i = 0; i < count; i++)
        pieces[i] = (struct iovec){(void *)(address + (size - each) * i / (PIECES - 1)), each};
    if (process_vm_readv(getpid(), &into, 1, pieces, count, 0) != count * each)
        return NONE;
    return (int64_t)(hash_bytes((uint64_t)size, bytes, into.iov_len) & INT64_MAX);
}

static void read_arguments(CallRow *row, const Function *function, const CallbackData *data) {
    const void *arguments = data->functionParams;
    row->source = word_at(arguments, function->source);
    row->bytes = word_at(arguments, function->bytes);
    row->handle = function->result == NONE
                      ? word_at(arguments, function->handle)
                      : word_at((void *)word_at(arguments, function->result), 0);
    row->footprint = launch_footprint(function, arguments);
    uint32_t id;
    if (function->traits & NEEDS_STREAM_ID &&
        !imports.cuptiGetStreamIdEx(data->context, stream_of(function, arguments),
                                    !!(function->traits & PER_THREAD), &id))
        row->stream = id;
    if (function->source != NONE && row->bytes >= LEAST_SAMPLED &&
        (row->fingerprint = fingerprint(row->source, row->bytes)) == NONE)
        row->fingerprint = fingerprint(row->handle, row->bytes);
}

/* A loop that polls makes one row. Needs the lock. */
static bool joins_poll(const CallRow *row) {
    if (current.poll_journal != current.journal)
        return false;
    CallRow *poll = rows_at(&journal.calls, current.poll);
    if (poll->function != row->function || poll->handle != row->handle ||
        poll->stream != row->stream || poll->count == INT32_MAX)
        return false;
    poll->end = row->end;
    poll->error = row->error;
    poll->count++;
    return true;
}

/* Needs the lock. */
static void track_in_flight(const CallRow *row, int32_t traits, void *context, void *stream) {
    InFlight *flight = &journal.in_flight;
    if (traits & ENQUEUES) {
        if (!flight->latest)
            *flight = (InFlight){.context = context, .stream = stream};
        flight->latest = row->end > flight->latest ? row->end : flight->latest;
        flight->several_contexts |= context != flight->context;
        flight->several_streams |= stream != flight->stream || stream == STREAM_PER_THREAD;
    } else if (row->start > flight->latest && context == flight->context &&
               !flight->several_contexts) {
        bool is_its_stream = stream == flight->stream && !flight->several_streams;
        if (traits & WAITS_FOR_CONTEXT || (traits & WAITS_FOR_STREAM && is_its_stream))
            flight->latest = 0;
    }
}

static void add(const CallRow *row, int32_t traits, void *context, void *stream) {
    if (!journal_lock_if(current.journal))
        return;
    if (!row->error)
        track_in_flight(row, traits, context, stream);
    bool is_query = traits & QUERIES;
    bool pending = is_query && row->error == RESULT_NOT_READY;
    if (!(is_query && joins_poll(row)))
        current.poll = is_query && !pending ? NONE : journal_add_call(*row);
    current.poll_journal = pending && current.poll != NONE ? current.journal : 0;
    journal_unlock();
}

/* Returns what the function did, or NONE for a stream that is being captured: that has no work, and
 * a query or a wait would invalidate the capture. */
static int call_unless_capturing(int (*function)(void *stream), void *stream) {
    int mode = CAPTURE_MODE_RELAXED, capturing = 0;
    imports.cuThreadExchangeStreamCaptureMode(&mode);
    int result =
        imports.cuStreamIsCapturing(stream, &capturing) || capturing ? NONE : function(stream);
    imports.cuThreadExchangeStreamCaptureMode(&mode);
    return result;
}

static void wait_for_stream(CallRow row, void *context, void *stream) {
    row.function = FORCED_WAIT;
    row.handle = row.source = row.bytes = row.fingerprint = row.found_busy = row.footprint = NONE;
    row.start = now();
    row.error = call_unless_capturing(imports.cuStreamSynchronize, stream);
    row.end = now();
    if (row.error != NONE)
        add(&row, WAITS_FOR_STREAM, context, stream);
}

/* Earlier work has no record, so each stream is asked before its first command. */
static int64_t ask_if_first_use(void *context, void *stream) {
    uint64_t key = hash_word(hash_word(HASH_SEED, KEY(context)), KEY(stream));
    if (!journal_lock_if(current.journal))
        return NONE;
    bool is_first = map_get(&journal.used_streams, key) == NONE;
    if (is_first)
        map_set(&journal.used_streams, key, true);
    journal_unlock();
    int answer = is_first ? call_unless_capturing(imports.cuStreamQuery, stream) : NONE;
    return answer == RESULT_NOT_READY ? true : answer ? NONE : false;
}

static void leave(uint32_t cbid, const CallbackData *data) {
    const Function *function = &functions[cbid];
    CallRow row = blank_call((int32_t)cbid, current.start);
    row.found_busy = current.found_busy;
    row.context = data->contextUid;
    row.correlation = data->correlationId;
    row.error = *(int *)data->functionReturnValue;
    bool is_query = function->traits & QUERIES;
    if (!row.error || (is_query && row.error == RESULT_NOT_READY))
        read_arguments(&row, function, data);
    void *stream = stream_of(function, data->functionParams);
    add(&row, function->traits, data->context, stream);
    atomic_store_explicit(&latest_correlation, row.correlation, memory_order_relaxed);
    if ((function->traits & BEGINS_CAPTURE && row.error) ||
        (function->traits & ENDS_CAPTURE && open_captures > 0))
        open_captures--;
    if (sync_each && function->traits & ENQUEUES && !row.error)
        wait_for_stream(row, data->context, stream);
}

void on_driver_call(void *user, int domain, uint32_t cbid, const CallbackData *data) {
    (void)user, (void)domain;
    unsigned id = journal_id;
    if (!id || cbid >= RUNTIME_FUNCTIONS || !functions[cbid].traits)
        return;
    if (data->callbackSite == API_ENTER) {
        if (current.journal == id) {
            current.depth++;
            return;
        }
        if (functions[cbid].traits & BEGINS_CAPTURE)
            open_captures++;
        current.journal = id;
        current.depth = 0;
        current.start = now();
        current.found_busy = NONE;
        if (functions[cbid].traits & ENQUEUES)
            current.found_busy =
                ask_if_first_use(data->context, stream_of(&functions[cbid], data->functionParams));
    } else if (current.journal == id) { /* otherwise the call began before the recording */
        if (current.depth) {
            current.depth--;
            return;
        }
        leave(cbid, data);
        current.journal = 0;
    }
}
