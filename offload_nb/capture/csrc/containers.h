/* A growing array, a hash map and a hash function. None of them locks. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { NONE = -1 };

/* Set when a container could not grow. What did not fit is dropped, and the recording is cut. */
extern bool out_of_memory;

/* Rows of one type. A pointer to one lasts until the next append. */
typedef struct Rows {
    char *data;
    size_t row_size;
    int32_t count, capacity;
    bool (*grow)(struct Rows *, size_t capacity); /* set while they are not on the heap */
} Rows;

#define ROWS_OF(type) ((Rows){.row_size = sizeof(type)})

/* Returns the index of the first new row, or NONE. */
int32_t rows_extend(Rows *, const void *first, size_t count);

/* Moves the last row into the gap. */
void rows_remove(Rows *, int32_t index);
void rows_clear(Rows *);

static inline void *rows_at(const Rows *rows, int32_t index) {
    return rows->data + (size_t)index * rows->row_size;
}

static inline int32_t rows_append_sized(Rows *rows, const void *row, size_t size) {
    if (rows->count == rows->capacity)
        return rows_extend(rows, row, 1);
    memcpy(rows_at(rows, rows->count), row, size);
    return rows->count++;
}

/* `rows_extend` by the one row that the argument points to, inline. */
#define rows_append(rows, ...) rows_append_sized(rows, __VA_ARGS__, sizeof *(__VA_ARGS__))

/* From a handle or a hash, which is never 0, to a number. NONE stands for a missing key. */
typedef struct {
    struct MapEntry *entries;
    size_t count, capacity;
} Map;

#define KEY(handle) ((uint64_t)(uintptr_t)(handle))

int64_t map_get(const Map *, uint64_t key);
void map_set(Map *, uint64_t key, int64_t value);
void map_prefetch(const Map *, uint64_t key);
void map_clear(Map *);

#define HASH_SEED UINT64_C(0x243F6A8885A308D3)

static inline uint64_t hash_word(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ hash >> 29;
}

uint64_t hash_bytes(uint64_t hash, const void *data, size_t size);

/* The index of the row with these very bytes, which is appended if `index` knows none. */
int32_t rows_intern(Rows *, Map *index, const void *row);
