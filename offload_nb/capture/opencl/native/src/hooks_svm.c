/* Commands on shared virtual memory. */
#include "buffers.h"
#include "enqueue.h"
#include "hooks.h"
#include "host_memory.h"

static void touched(Enqueue *enqueue, const void *address, size_t size) {
    enqueue->subject = svm_seen(enqueue->call.journal, address, size);
    enqueue->call.facts.bytes = (int64_t)size;
}

static void copied(Enqueue *enqueue, void *to, const void *from, size_t size) {
    Call *call = &enqueue->call;
    int32_t source = svm_id(call->journal, from), destination = svm_id(call->journal, to);
    call->facts.private_flags |= source == NONE ? 0 : PRIVATE_FROM_SVM;
    call->facts.private_flags |= destination == NONE ? 0 : PRIVATE_TO_SVM;
    call->facts.bytes = (int64_t)size;
    enqueue->subject = destination == NONE ? source : destination;
    /* An end that we do not know may still be memory that the host must not read. */
    if ((source == NONE) != (destination == NONE))
        host_memory_scattered(call, source == NONE ? from : to);
}

cl_int hook_clEnqueueSVMMemcpy(cl_command_queue queue, cl_bool blocking, void *to, const void *from,
                               size_t size, WAIT_PARAMETERS) {
    Enqueue e;
    enqueue_open(&e, SLOT_clEnqueueSVMMemcpy, queue, WAITS);
    enqueue_set_blocking(&e, blocking);
    if (SEND(&e, clEnqueueSVMMemcpy, blocking, to, from, size))
        copied(&e, to, from, size);
    return enqueue_close(&e);
}

cl_int hook_clEnqueueSVMMemFill(cl_command_queue queue, void *address, const void *pattern,
                                size_t pattern_size, size_t size, WAIT_PARAMETERS) {
    Enqueue e;
    enqueue_open(&e, SLOT_clEnqueueSVMMemFill, queue, WAITS);
    if (SEND(&e, clEnqueueSVMMemFill, address, pattern, pattern_size, size))
        touched(&e, address, size);
    return enqueue_close(&e);
}

cl_int hook_clEnqueueSVMMap(cl_command_queue queue, cl_bool blocking, cl_ulong flags, void *address,
                            size_t size, WAIT_PARAMETERS) {
    Enqueue e;
    enqueue_open(&e, SLOT_clEnqueueSVMMap, queue, WAITS);
    enqueue_set_blocking(&e, blocking);
    if (SEND(&e, clEnqueueSVMMap, blocking, flags, address, size)) {
        touched(&e, address, size);
        host_memory_mapped(&e.call, address, size, false);
    }
    return enqueue_close(&e);
}

cl_int hook_clEnqueueSVMUnmap(cl_command_queue queue, void *address, WAIT_PARAMETERS) {
    Enqueue e;
    enqueue_open(&e, SLOT_clEnqueueSVMUnmap, queue, WAITS);
    if (SEND(&e, clEnqueueSVMUnmap, address)) {
        e.subject = svm_seen(e.call.journal, address, 0);
        e.call.facts.bytes = host_memory_unmapped(&e.call, address);
    }
    return enqueue_close(&e);
}

cl_int hook_clEnqueueSVMMigrateMem(cl_command_queue queue, cl_uint count, const void **addresses,
                                   const size_t *sizes, cl_ulong flags, WAIT_PARAMETERS) {
    Enqueue e;
    enqueue_open(&e, SLOT_clEnqueueSVMMigrateMem, queue, WAITS);
    if (SEND(&e, clEnqueueSVMMigrateMem, count, addresses, sizes, flags) && count) {
        e.subject = svm_seen(e.call.journal, addresses[0], 0);
        int64_t bytes = sizes ? 0 : NONE;
        for (cl_uint i = 0; i < count && bytes != NONE; i++) /* 0 stands for a whole allocation */
            bytes = sizes[i] ? bytes + (int64_t)sizes[i] : NONE;
        e.call.facts.bytes = bytes;
    }
    return enqueue_close(&e);
}

/* A call has one subject, so each further allocation that it frees gets a row of no length. */
static void record_further_free(void *address) {
    Call call;
    call_open(&call, SLOT_clSVMFree);
    call.facts.subject = svm_freed(call.journal, address, &call.facts.bytes);
    call_start(&call);
    call_end(&call, CL_SUCCESS);
}

cl_int hook_clEnqueueSVMFree(cl_command_queue queue, cl_uint count, void **addresses,
                             FreeCallback *callback, void *data, WAIT_PARAMETERS) {
    Enqueue e;
    enqueue_open(&e, SLOT_clEnqueueSVMFree, queue, WAITS);
    /* With a callback it is the program that frees them, if it does. */
    bool frees = SEND(&e, clEnqueueSVMFree, count, addresses, callback, data) && count && !callback;
    if (frees)
        e.call.facts.subject = svm_freed(e.call.journal, addresses[0], &e.call.facts.bytes);
    cl_int error = enqueue_close(&e);
    for (cl_uint i = 1; frees && i < count; i++)
        record_further_free(addresses[i]);
    return error;
}
