#include "activity.h"

#include <stdlib.h>

#include "callbacks.h"

enum { BUFFER_SIZE = 256 << 10 }; /* one of 4 MB adds 3 ms to the launch that asks for it */
enum { MOST_SPARES = 8 };
enum { SPARE_RECORDS = 1 << 20 }; /* beyond the limit of calls, since a graph makes many */

typedef struct {
    uint8_t *buffer;
    int64_t number;
} Loan;

/* Guarded by the journal's lock, though they outlive each journal. */
static Rows loans = ROWS_OF(Loan);
static int64_t lent;
static uint8_t *spares[MOST_SPARES]; /* a new buffer's page faults fall on the user's launch */
static int spare_count;

atomic_bool clock_notes_stacks;

void on_buffer_requested(uint8_t **buffer, size_t *size, size_t *most_records) {
    pthread_mutex_lock(&journal_mutex);
    *buffer = spare_count ? spares[--spare_count] : malloc(BUFFER_SIZE);
    *size = *buffer ? BUFFER_SIZE : 0;
    *most_records = 0;
    if (*buffer)
        rows_append(&loans, &(Loan){*buffer, lent++});
    journal_unlock();
}

static int32_t find_loan(const uint8_t *buffer) {
    for (int32_t i = 0; i < loans.count; i++)
        if (((Loan *)rows_at(&loans, i))->buffer == buffer)
            return i;
    return NONE;
}

/* Where the text starts in `journal.texts`. CUPTI's own copy goes when its module does. */
static int64_t intern_text(const char *text) {
    if (!text)
        return NONE;
    size_t size = strlen(text) + 1;
    uint64_t key = hash_bytes(HASH_SEED, text, size);
    int64_t at = map_get(&journal.text_by_hash, key);
    if (at == NONE)
        map_set(&journal.text_by_hash, key, at = rows_extend(&journal.texts, text, size));
    return at;
}

static bool is_wanted(const RecordHead *record) {
    if (record->kind >= MAX_KINDS || !layouts[record->kind].size)
        return false;
    if (record->kind == KIND_DRIVER || record->kind == KIND_RUNTIME) {
        uint32_t first = record->kind == KIND_RUNTIME ? RUNTIME_FUNCTIONS : 0;
        if (record->cbid >= RUNTIME_FUNCTIONS || !functions[first + record->cbid].traits)
            return false;
    }
    return journal.records[record->kind].count - SPARE_RECORDS < journal_limit;
}

static void keep(const RecordHead *record) {
    const Layout *layout = &layouts[record->kind];
    char row[MAX_RECORD_SIZE];
    memcpy(row, record, (size_t)layout->size);
    for (int i = 0; i < 2 && layout->texts[i] != NONE; i++) {
        const char *text;
        memcpy(&text, row + layout->texts[i], sizeof text);
        memcpy(row + layout->texts[i], &(int64_t){intern_text(text)}, sizeof(int64_t));
    }
    rows_extend(&journal.records[record->kind], row, 1);
}

void on_buffer_completed(void *context, uint32_t stream, uint8_t *buffer, size_t size,
                         size_t valid) {
    (void)context, (void)stream, (void)size;
    unsigned id = journal_id;
    pthread_mutex_lock(&journal_mutex);
    bool is_ours = find_loan(buffer) != NONE; /* or else that of a profiler before us */
    journal_unlock();
    if (!is_ours)
        return;
    RecordHead *record = NULL;
    while (!imports.cuptiActivityGetNextRecord(buffer, valid, &record) && journal_lock_if(id)) {
        if (is_wanted(record))
            keep(record);
        journal_unlock();
    }
    pthread_mutex_lock(&journal_mutex);
    rows_remove(&loans, find_loan(buffer));
    if (spare_count < MOST_SPARES)
        spares[spare_count++] = buffer;
    else
        free(buffer);
    journal_unlock();
}

int64_t buffers_lent(void) {
    pthread_mutex_lock(&journal_mutex);
    int64_t count = lent;
    journal_unlock();
    return count;
}

int buffers_outstanding(int64_t first, int64_t stop) {
    int count = 0;
    pthread_mutex_lock(&journal_mutex);
    for (int32_t i = 0; i < loans.count; i++) {
        int64_t number = ((Loan *)rows_at(&loans, i))->number;
        count += first <= number && number < stop;
    }
    journal_unlock();
    return count;
}

uint64_t on_timestamp(void) {
    int64_t at = now();
    if (clock_notes_stacks && journal_lock_if(journal_id)) {
        journal_note_stack(at);
        journal_unlock();
    }
    return (uint64_t)at;
}
