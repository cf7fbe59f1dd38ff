#include "journal.h"

Journal journal;

static JournalId latest_id;
static Map text_by_hash;

void journal_wait_for_lock(void) {
    for (int64_t since = now();
         atomic_exchange_explicit(&journal.locked, true, memory_order_acquire);)
        pause_polling(since);
}

void journal_open(void) {
#define START(name, type) journal.name = ROWS_OF(type);
    JOURNAL_TABLES(START)
    journal.limit = 0;
    journal.cut_at = NONE;
    out_of_memory = false;
    journal.id = ++latest_id;
}

void journal_close(void) {
    journal.id = 0;
    journal.sync = false;
#define CLEAR(name, type) rows_clear(&journal.name);
    JOURNAL_TABLES(CLEAR)
    map_clear(&text_by_hash);
}

int32_t journal_text(const void *data, size_t size, int width) {
    uint64_t key = hash_bytes(HASH_SEED + width, data, size);
    int32_t index = (int32_t)map_get(&text_by_hash, key);
    if (index != NONE)
        return index;
    TextRow text = {rows_extend(&journal.characters, data, size), (int32_t)size, width};
    if (text.offset != NONE)
        map_set(&text_by_hash, key, index = rows_append(&journal.texts, &text));
    return index;
}

void pause_polling(int64_t since) {
    if (now() - since > 50 * MICROSECONDS)
        nanosleep(&(struct timespec){.tv_nsec = 20 * MICROSECONDS}, NULL);
}

bool lock_within(pthread_mutex_t *lock, int64_t patience) {
    if (!pthread_mutex_trylock(lock))
        return true;
    for (int64_t since = now(); now() - since < patience; pause_polling(since))
        if (!pthread_mutex_trylock(lock))
            return true;
    return false;
}
