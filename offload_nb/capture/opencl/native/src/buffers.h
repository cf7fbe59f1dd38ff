/* Ids for device memory. Drivers use handles and addresses again, but an id is never reused. */
#pragma once

#include "journal.h"

/* Each of these takes the lock, and gives NONE if that journal has closed. */

int32_t buffer_created(JournalId, cl_mem);
/* A buffer from before the recording gets its id when it is first seen. */
int32_t buffer_id(JournalId, cl_mem);
void buffer_retained(JournalId, cl_mem);
/* Counts a release that is about to happen. Gives the id if it drops the last reference. */
int32_t buffer_releasing(JournalId, cl_mem);

int64_t buffer_size(cl_mem);

/* The size of a buffer, kept until the program next releases it. */
void buffer_keep_size(JournalId, uint64_t handle, int64_t size);
/* Needs the lock. */
int64_t buffer_known_size(uint64_t handle);

/* Shared virtual memory is known by address. No call tells whether an address is such, so we know
 * only what we saw allocated, or used in a way that proves it. */
int32_t svm_created(JournalId, const void *address, size_t size);
int32_t svm_seen(JournalId, const void *address, size_t size);
int32_t svm_id(JournalId, const void *address);
/* The size and the start of the allocation that holds the address, if we saw it made. */
int64_t svm_extent(JournalId, const void *address, uint64_t *start);
/* Also gives the size, if we saw the allocation. */
int32_t svm_freed(JournalId, const void *address, int64_t *size);

/* Needs the lock. */
void buffers_close(void);
