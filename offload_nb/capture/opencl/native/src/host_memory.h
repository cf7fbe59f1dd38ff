/* The host's side of transfers: where it is, whether it is pinned, and a fingerprint of it. */
#pragma once

#include "calls.h"

/* Each is for a recorded call that succeeded. */

/* Memory that is not one run of bytes, and so gets no fingerprint. */
void host_memory_scattered(Call *, const void *address);
void host_memory_upload(Call *, const void *address, size_t size);
void host_memory_download(Call *, int32_t command, size_t offset, const void *address, size_t size);

/* The program may just have learnt that downloads have ended. Until now it could neither change
 * their memory nor free it, so this is the moment for their fingerprints. */
void host_memory_sample_downloads(void);

void host_memory_mapped(const Call *, const void *address, size_t size, bool pinned);
/* Returns the mapping's size, or NONE. */
int64_t host_memory_unmapped(const Call *, const void *address);

/* Needs the lock. */
void host_memory_close(void);
