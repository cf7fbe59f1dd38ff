/* Reading memory that another thread may free or unmap at any moment. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/uio.h>

enum { MAX_PIECES = 1024 }; /* the kernel's limit for one call */

/* Copies the pieces end to end. False, with `errno`, if any byte could not be read. */
bool safe_gather(void *to, const struct iovec *pieces, int count);

static inline bool safe_copy(void *to, const void *from, size_t size) {
    return safe_gather(to, &(struct iovec){(void *)from, size}, 1);
}

/* Call it first, and again in a forked child. False, with `errno`, if the system forbids it. */
bool safe_copy_open(void);
