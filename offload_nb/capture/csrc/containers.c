#include "containers.h"

#include <stdlib.h>
#include <string.h>

bool out_of_memory;

static bool rows_reserve(Rows *rows, size_t wanted) {
    if (wanted <= (size_t)rows->capacity)
        return true;
    size_t capacity = wanted + wanted / 2 + 16;
    if (rows->grow) {
        bool grown = capacity <= INT32_MAX && rows->grow(rows, capacity);
        out_of_memory |= !grown;
        return grown;
    }
    char *data = capacity <= INT32_MAX ? realloc(rows->data, capacity * rows->row_size) : NULL;
    if (!data) {
        out_of_memory = true;
        return false;
    }
    rows->data = data;
    rows->capacity = (int32_t)capacity;
    return true;
}

int32_t rows_extend(Rows *rows, const void *first, size_t count) {
    int32_t index = rows->count;
    if (!rows_reserve(rows, index + count))
        return NONE;
    if (count)
        memcpy(rows_at(rows, index), first, count * rows->row_size);
    rows->count += (int32_t)count;
    return index;
}

void rows_remove(Rows *rows, int32_t index) {
    memmove(rows_at(rows, index), rows_at(rows, --rows->count), rows->row_size);
}

void rows_clear(Rows *rows) {
    free(rows->data);
    *rows = (Rows){.row_size = rows->row_size};
}

struct MapEntry {
    uint64_t key;
    int64_t value;
};

/* The key's entry, or the empty one where it belongs. */
static struct MapEntry *map_find(const Map *map, uint64_t key) {
    for (size_t at = hash_word(0, key);; at++) {
        struct MapEntry *entry = &map->entries[at & (map->capacity - 1)];
        if (entry->key == key || !entry->key)
            return entry;
    }
}

/* Makes room, which may be no more than dropping the keys that were set to NONE. */
static bool map_rebuild(Map *map) {
    Map rebuilt = {.capacity = 64};
    for (size_t i = 0; i < map->capacity; i++)
        rebuilt.count += map->entries[i].key && map->entries[i].value != NONE;
    while (rebuilt.capacity < 2 * rebuilt.count)
        rebuilt.capacity *= 2;
    rebuilt.entries = calloc(rebuilt.capacity, sizeof *rebuilt.entries);
    if (!rebuilt.entries) {
        out_of_memory = true;
        return false;
    }
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].key && map->entries[i].value != NONE)
            *map_find(&rebuilt, map->entries[i].key) = map->entries[i];
    free(map->entries);
    *map = rebuilt;
    return true;
}

int64_t map_get(const Map *map, uint64_t key) {
    const struct MapEntry *entry = map->capacity ? map_find(map, key) : NULL;
    return entry && entry->key ? entry->value : NONE;
}

void map_set(Map *map, uint64_t key, int64_t value) {
    struct MapEntry *entry = map->capacity ? map_find(map, key) : NULL;
    if (!entry || !entry->key) {
        if (!key || value == NONE || (4 * map->count >= 3 * map->capacity && !map_rebuild(map)))
            return;
        entry = map_find(map, key);
        map->count++;
    }
    *entry = (struct MapEntry){key, value};
}

void map_prefetch(const Map *map, uint64_t key) {
    if (map->capacity)
        __builtin_prefetch(&map->entries[hash_word(0, key) & (map->capacity - 1)], 1);
}

void map_clear(Map *map) {
    free(map->entries);
    *map = (Map){0};
}

uint64_t hash_bytes(uint64_t hash, const void *data, size_t size) {
    const char *bytes = data;
    uint64_t word;
    hash = hash_word(hash, size);
    for (; size >= sizeof word; bytes += sizeof word, size -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = hash_word(hash, word);
    }
    for (word = 0; size; size--)
        word = word << 8 | (unsigned char)bytes[size - 1];
    return hash_word(hash, word);
}

int32_t rows_intern(Rows *rows, Map *index, const void *row) {
    uint64_t key = hash_bytes(HASH_SEED, row, rows->row_size);
    int32_t found = (int32_t)map_get(index, key);
    if (found == NONE || memcmp(rows_at(rows, found), row, rows->row_size))
        map_set(index, key, found = rows_extend(rows, row, 1));
    return found;
}
