#define _GNU_SOURCE
#include "host_memory.h"

#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "in_flight.h"

/* A fingerprint covers up to 4 KiB: all there is, or evenly spaced pieces from end to end. */
enum { PIECES = 64, PIECE_SIZE = 64, MAX_WATCHED = 64 };

typedef struct {
    uintptr_t start;
    size_t size;
} Span;

typedef struct {
    Span span;
    bool pinned;
} Mapping;

typedef struct {
    Span span;
    int32_t command, row;
} Download;

static Rows mappings = ROWS_OF(Mapping);
static Download watched[MAX_WATCHED]; /* still running when their calls returned */
static atomic_int watched_count;

static bool overlap(Span a, Span b) {
    return a.start < b.start + b.size && b.start < a.start + a.size;
}

static int choose_pieces(Span span, struct iovec *pieces) {
    if (span.size <= PIECES * PIECE_SIZE) {
        pieces[0] = (struct iovec){(void *)span.start, span.size};
        return 1;
    }
    for (int i = 0; i < PIECES; i++) {
        uint64_t offset = (uint64_t)(span.size - PIECE_SIZE) * i / (PIECES - 1);
        pieces[i] = (struct iovec){(void *)(span.start + (size_t)offset), PIECE_SIZE};
    }
    return PIECES;
}

/* Reads through the kernel, so that freed memory gives an error and not a crash. */
static bool read_warily(struct iovec *into, const struct iovec *pieces, int count) {
#ifdef __linux__
    return process_vm_readv(getpid(), into, 1, pieces, count, 0) == (ssize_t)into->iov_len;
#else
    return (void)into, (void)pieces, (void)count, false;
#endif
}

/* As in summaries.py. The words are hashed one by one, so that NumPy can do it as quickly. */
static int64_t hash_sample(const char *bytes, size_t length, size_t whole_size) {
    uint64_t sum = whole_size, key = 0;
    for (size_t at = 0; at < length; at += sizeof sum) {
        uint64_t word;
        memcpy(&word, bytes + at, sizeof word);
        sum += hash_word(0, hash_word(key += HASH_SEED, word));
    }
    return (int64_t)(sum & INT64_MAX);
}

static int64_t fingerprint(Span span, bool may_be_freed) {
    char bytes[PIECES * PIECE_SIZE];
    struct iovec pieces[PIECES];
    int count = choose_pieces(span, pieces);
    struct iovec sample = {bytes, count * pieces[0].iov_len};
    if (!span.start || (may_be_freed && !read_warily(&sample, pieces, count)))
        return NONE;
    for (int i = 0; i < count && !may_be_freed; i++)
        memcpy(bytes + i * PIECE_SIZE, pieces[i].iov_base, pieces[i].iov_len);
    memset(bytes + sample.iov_len, 0, -sample.iov_len % sizeof(uint64_t));
    return hash_sample(bytes, sample.iov_len, span.size);
}

/* Needs the lock. */
static int32_t add_row(Call *call, Span span, int64_t fingerprint, int64_t offset) {
    for (int32_t i = 0; i < mappings.count; i++) {
        const Mapping *mapping = rows_at(&mappings, i);
        if (mapping->pinned && overlap(mapping->span, span))
            call->facts.flags |= FLAG_PINNED;
    }
    HostMemoryRow row = {(int64_t)span.start, fingerprint, offset, call->row};
    return rows_append(&journal.host_memory, &row);
}

void host_memory_scattered(Call *call, const void *address) {
    if (call_lock(call)) {
        add_row(call, (Span){(uintptr_t)address, 1}, NONE, NONE);
        journal_unlock();
    }
}

void host_memory_upload(Call *call, const void *address, size_t size) {
    Span span = {(uintptr_t)address, size};
    int64_t sampled = fingerprint(span, false);
    if (!call_lock(call))
        return;
    for (int i = 0; i < watched_count; i++)
        if (overlap(watched[i].span, span))
            sampled = NONE; /* what it is to carry may not have arrived */
    add_row(call, span, sampled, NONE);
    journal_unlock();
}

void host_memory_download(Call *call, int32_t command, size_t offset, const void *address,
                          size_t size) {
    Span span = {(uintptr_t)address, size};
    bool ended = call->facts.flags & FLAG_BLOCKING;
    int64_t sampled = ended ? fingerprint(span, false) : NONE;
    if (!call_lock(call))
        return;
    int32_t row = add_row(call, span, sampled, (int64_t)offset);
    if (!ended && row != NONE && watched_count < MAX_WATCHED)
        watched[watched_count++] = (Download){span, command, row};
    journal_unlock();
}

static void sample(JournalId id, Download download) {
    /* A callback, or another thread's wait, may have told the program before we knew. */
    int64_t sampled = fingerprint(download.span, true);
    if (!journal_lock_if(id))
        return;
    for (int i = 0; i < watched_count; i++)
        if (watched[i].row == download.row) {
            watched[i] = watched[--watched_count];
            ((HostMemoryRow *)rows_at(&journal.host_memory, download.row))->fingerprint = sampled;
        }
    journal_unlock();
}

void host_memory_sample_downloads(void) {
    JournalId id = journal.id;
    if (!watched_count || !journal_lock_if(id))
        return;
    Download downloads[MAX_WATCHED];
    int count = watched_count;
    memcpy(downloads, watched, count * sizeof *watched);
    journal_unlock();
    for (int i = 0; i < count; i++)
        if (command_has_ended(id, downloads[i].command))
            sample(id, downloads[i]);
}

void host_memory_mapped(const Call *call, const void *address, size_t size, bool pinned) {
    if (call_lock(call)) {
        rows_append(&mappings, &(Mapping){{(uintptr_t)address, size}, pinned});
        journal_unlock();
    }
}

int64_t host_memory_unmapped(const Call *call, const void *address) {
    int64_t size = NONE;
    if (!call_lock(call))
        return size;
    for (int32_t i = mappings.count - 1; i >= 0 && size == NONE; i--) {
        Span span = ((Mapping *)rows_at(&mappings, i))->span;
        if (span.start == (uintptr_t)address) {
            size = (int64_t)span.size;
            rows_remove(&mappings, i);
        }
    }
    journal_unlock();
    return size;
}

void host_memory_close(void) {
    rows_clear(&mappings);
    watched_count = 0;
}
