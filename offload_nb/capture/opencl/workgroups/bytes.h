/* Bytes that grow, with a zero after them. Callers check once, at the end, if memory ran out. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    char *data;
    size_t length, capacity;
    bool failed;
} Bytes;

static inline void bytes_add(Bytes *bytes, const void *more, size_t count) {
    if (bytes->length + count >= bytes->capacity) {
        size_t capacity = 2 * (bytes->length + count + 1);
        char *data = realloc(bytes->data, capacity);
        if (!data) {
            bytes->failed = true;
            return;
        }
        bytes->data = data;
        bytes->capacity = capacity;
    }
    memcpy(bytes->data + bytes->length, more, count);
    bytes->length += count;
    bytes->data[bytes->length] = '\0';
}
