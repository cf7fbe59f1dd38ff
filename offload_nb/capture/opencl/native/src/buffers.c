#include "buffers.h"

#include "drivers.h"

typedef struct {
    uintptr_t start;
    size_t size;
    int32_t id;
    bool whole; /* and not just the part that we saw used */
} Svm;

static int32_t next_id;
static Map id_by_handle, size_by_handle;
/* The program's own references to the buffers that we saw created. The driver's count would
 * include those of commands in flight. */
static Map references;
static Rows svms = ROWS_OF(Svm);

int32_t buffer_created(JournalId id, cl_mem buffer) {
    if (!journal_lock_if(id))
        return NONE;
    int32_t created = next_id++;
    map_set(&id_by_handle, KEY(buffer), created);
    map_set(&references, KEY(buffer), 1);
    journal_unlock();
    return created;
}

int32_t buffer_id(JournalId id, cl_mem buffer) {
    if (!journal_lock_if(id))
        return NONE;
    int32_t found = (int32_t)map_get(&id_by_handle, KEY(buffer));
    if (found == NONE)
        map_set(&id_by_handle, KEY(buffer), found = next_id++);
    journal_unlock();
    return found;
}

/* The new count, or NONE if we keep none. */
static int64_t count_reference(JournalId id, cl_mem buffer, int change) {
    if (!journal_lock_if(id))
        return NONE;
    if (change < 0)
        map_set(&size_by_handle, KEY(buffer), NONE);
    int64_t count = map_get(&references, KEY(buffer));
    if (count != NONE) {
        count += change;
        map_set(&references, KEY(buffer), count ? count : NONE);
    }
    journal_unlock();
    return count;
}

void buffer_retained(JournalId id, cl_mem buffer) {
    count_reference(id, buffer, +1);
}

int32_t buffer_releasing(JournalId id, cl_mem buffer) {
    int64_t left = count_reference(id, buffer, -1);
    cl_uint held;
    if (left == NONE && QUERY(clGetMemObjectInfo, buffer, CL_MEM_REFERENCE_COUNT, &held))
        left = held - 1;
    int32_t dropped = left ? NONE : buffer_id(id, buffer);
    if (dropped != NONE && journal_lock_if(id)) {
        map_set(&id_by_handle, KEY(buffer), NONE);
        journal_unlock();
    }
    return dropped;
}

int64_t buffer_size(cl_mem buffer) {
    size_t size;
    return QUERY(clGetMemObjectInfo, buffer, CL_MEM_SIZE, &size) ? (int64_t)size : NONE;
}

void buffer_keep_size(JournalId id, uint64_t handle, int64_t size) {
    if (!journal_lock_if(id))
        return;
    map_set(&size_by_handle, handle, size);
    journal_unlock();
}

int64_t buffer_known_size(uint64_t handle) {
    return map_get(&size_by_handle, handle);
}

static Svm *find_svm(const void *address) {
    for (int32_t i = svms.count - 1; i >= 0; i--) {
        Svm *svm = rows_at(&svms, i);
        if ((uintptr_t)address - svm->start < svm->size)
            return svm;
    }
    return NULL;
}

static int32_t add_svm(const void *address, size_t size, bool whole) {
    rows_append(&svms, &(Svm){(uintptr_t)address, size ? size : 1, next_id, whole});
    return next_id++;
}

int32_t svm_created(JournalId id, const void *address, size_t size) {
    if (!journal_lock_if(id))
        return NONE;
    int32_t created = add_svm(address, size, true);
    journal_unlock();
    return created;
}

int32_t svm_seen(JournalId id, const void *address, size_t size) {
    if (!address || !journal_lock_if(id))
        return NONE;
    const Svm *svm = find_svm(address);
    int32_t found = svm ? svm->id : add_svm(address, size, false);
    journal_unlock();
    return found;
}

int32_t svm_id(JournalId id, const void *address) {
    if (!journal_lock_if(id))
        return NONE;
    const Svm *svm = find_svm(address);
    int32_t found = svm ? svm->id : NONE;
    journal_unlock();
    return found;
}

int64_t svm_extent(JournalId id, const void *address, uint64_t *start) {
    if (!journal_lock_if(id))
        return NONE;
    const Svm *svm = find_svm(address);
    int64_t size = svm && svm->whole ? (int64_t)svm->size : NONE;
    *start = svm ? svm->start : 0;
    journal_unlock();
    return size;
}

int32_t svm_freed(JournalId id, const void *address, int64_t *size) {
    *size = NONE;
    if (!address || !journal_lock_if(id))
        return NONE;
    Svm *svm = find_svm(address);
    int32_t freed = svm ? svm->id : next_id++;
    if (svm) {
        *size = svm->whole ? (int64_t)svm->size : NONE;
        rows_remove(&svms, (int32_t)(svm - (Svm *)svms.data));
    }
    journal_unlock();
    return freed;
}

void buffers_close(void) {
    next_id = 0;
    map_clear(&id_by_handle);
    map_clear(&size_by_handle);
    map_clear(&references);
    rows_clear(&svms);
}
