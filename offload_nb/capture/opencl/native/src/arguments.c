#define _GNU_SOURCE
#include "arguments.h"

#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

#include "buffers.h"
#include "drivers.h"
#include "footprint.h"

enum { MOST_ARGUMENTS = 32, LOWEST_ADDRESS = 1 << 16 };

typedef struct {
    cl_uint count; /* 0 for a kernel that we do not follow */
    Argument arguments[MOST_ARGUMENTS];
} Arguments;

static Rows kernels = ROWS_OF(Arguments);
static Map row_by_kernel;

/* Needs the lock. */
static Arguments *arguments_of(cl_kernel kernel) {
    int64_t row = map_get(&row_by_kernel, KEY(kernel));
    return row == NONE ? NULL : rows_at(&kernels, (int32_t)row);
}

void arguments_forget(JournalId id, cl_kernel kernel) {
    Arguments unknown = {0};
    if (!id || !QUERY(clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS, &unknown.count) ||
        unknown.count > MOST_ARGUMENTS)
        unknown.count = 0;
    for (cl_uint i = 0; i < unknown.count; i++)
        unknown.arguments[i].size = NONE;
    if (!journal_lock_if(id))
        return;
    Arguments *known = arguments_of(kernel);
    if (known)
        *known = unknown;
    else
        map_set(&row_by_kernel, KEY(kernel), rows_append(&kernels, &unknown));
    journal_unlock();
}

/* Takes the lock, and keeps it unless it gives NULL. */
static Argument *lock_argument(JournalId id, cl_kernel kernel, cl_uint index) {
    if (!journal_lock_if(id))
        return NULL;
    Arguments *known = arguments_of(kernel);
    if (!known) {
        journal_unlock();
        arguments_forget(id, kernel);
        if (!journal_lock_if(id))
            return NULL;
        known = arguments_of(kernel);
    }
    if (known && index < known->count)
        return &known->arguments[index];
    journal_unlock();
    return NULL;
}

static void store(JournalId id, cl_kernel kernel, cl_uint index, Argument argument) {
    Argument *kept = lock_argument(id, kernel, index);
    if (kept) {
        *kept = argument;
        journal_unlock();
    }
}

/* No call tells a handle from an integer of the same size, and a driver may trust what it is given.
 * So first see, in a read that cannot fault, that it points to the kernel's dispatch table. */
static Argument identify(cl_kernel kernel, Argument word) {
    void *table, *handle = (void *)(uintptr_t)word.size;
    struct iovec from = {handle, sizeof table}, into = {&table, sizeof table};
    if (process_vm_readv(getpid(), &into, 1, &from, 1, 0) != sizeof table)
        return errno == EFAULT ? word : (Argument){0, NONE};
    cl_uint type;
    if (table != *(void **)kernel || !QUERY(clGetMemObjectInfo, handle, CL_MEM_TYPE, &type) ||
        type < CL_MEM_OBJECT_BUFFER || type > CL_MEM_OBJECT_IMAGE1D_BUFFER)
        return word;
    return (Argument){KEY(handle), buffer_size(handle)};
}

void argument_set(JournalId id, cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    Argument given = scalar_argument(value, size), *kept = lock_argument(id, kernel, index);
    if (!kept)
        return;
    uint64_t word = (uint64_t)given.size;
    bool is_new = size == sizeof(cl_mem) && word >= LOWEST_ADDRESS && word % sizeof(void *) == 0 &&
                  (kept->buffer || kept->size != given.size);
    int64_t bytes = is_new ? buffer_known_size(word) : NONE;
    *kept = bytes == NONE ? given : (Argument){word, bytes};
    journal_unlock();
    if (!is_new || bytes != NONE)
        return;
    given = identify(kernel, given);
    if (given.buffer)
        buffer_keep_size(id, given.buffer, given.size);
    store(id, kernel, index, given);
}

void argument_set_svm(JournalId id, cl_kernel kernel, cl_uint index, const void *address) {
    Argument given = {0, 0};
    if (address)
        given.size = svm_extent(id, address, &given.buffer);
    store(id, kernel, index, given);
}

int64_t arguments_footprint(cl_kernel kernel, const ShapeRow *shape) {
    const Arguments *known = arguments_of(kernel);
    int64_t work_items = 1;
    for (int i = 0; i < 3; i++)
        if (shape->global[i] != NONE &&
            __builtin_mul_overflow(work_items, shape->global[i], &work_items))
            return NONE;
    return known ? footprint_of(known->arguments, (int)known->count, work_items, false) : NONE;
}

void arguments_close(void) {
    rows_clear(&kernels);
    map_clear(&row_by_kernel);
}
