/* Allocating and freeing: buffers, images, pipes and shared virtual memory. */
#include "buffers.h"
#include "collector.h"
#include "hooks.h"
#include "host_memory.h"
#include "in_flight.h"

/* The events that we hold may keep buffers alive. Before much memory changes hands we let go of
 * those that have ended, so that the program runs out of it no sooner than it would alone. */
enum { MUCH_MEMORY = 1 << 20 };

static void allocation_begin(Call *call, int slot, int64_t size) {
    if (size == NONE || size >= MUCH_MEMORY)
        in_flight_collect();
    call_begin(call, slot);
}

static void note_allocation(Call *call, cl_mem memory, cl_int error, cl_ulong flags) {
    cl_mem parent;
    call_stop(call, error);
    if (!memory)
        return;
    call->facts.subject = buffer_created(call->journal, memory);
    call->facts.bytes = buffer_size(memory);
    buffer_keep_size(call->journal, KEY(memory), call->facts.bytes);
    if (flags & CL_MEM_COPY_HOST_PTR)
        call->facts.flags |= FLAG_HOST_DATA;
    if (QUERY(clGetMemObjectInfo, memory, CL_MEM_ASSOCIATED_MEMOBJECT, &parent) && parent)
        call->facts.flags |= FLAG_ALIAS;
}

static cl_mem buffer_end(Call *call, cl_mem buffer, cl_int error, cl_ulong flags, const void *data,
                         cl_int *error_out) {
    note_allocation(call, buffer, error, flags);
    if (call->facts.flags & FLAG_HOST_DATA && call->facts.bytes != NONE)
        host_memory_upload(call, data, (size_t)call->facts.bytes);
    return call_return(call, buffer, error_out);
}

static cl_mem image_end(Call *call, cl_mem image, cl_int error, cl_ulong flags, const void *data,
                        cl_int *error_out) {
    note_allocation(call, image, error, flags);
    if (call->facts.flags & FLAG_HOST_DATA)
        host_memory_scattered(call, data);
    return call_return(call, image, error_out);
}

cl_mem hook_clCreateBuffer(cl_context context, cl_ulong flags, size_t size, void *data,
                           cl_int *error_out) {
    Call call;
    cl_int error;
    allocation_begin(&call, SLOT_clCreateBuffer, (int64_t)size);
    cl_mem buffer = DIRECT(clCreateBuffer, context, flags, size, data, &error);
    return buffer_end(&call, buffer, error, flags, data, error_out);
}

cl_mem hook_clCreateBufferWithProperties(cl_context context, const cl_ulong *properties,
                                         cl_ulong flags, size_t size, void *data,
                                         cl_int *error_out) {
    Call call;
    cl_int error;
    allocation_begin(&call, SLOT_clCreateBufferWithProperties, (int64_t)size);
    cl_mem buffer =
        DIRECT(clCreateBufferWithProperties, context, properties, flags, size, data, &error);
    return buffer_end(&call, buffer, error, flags, data, error_out);
}

cl_mem hook_clCreateSubBuffer(cl_mem parent, cl_ulong flags, cl_uint kind, const void *region,
                              cl_int *error_out) {
    Call call;
    cl_int error;
    call_begin(&call, SLOT_clCreateSubBuffer);
    cl_mem buffer = DIRECT(clCreateSubBuffer, parent, flags, kind, region, &error);
    return buffer_end(&call, buffer, error, 0, NULL, error_out);
}

cl_mem hook_clCreatePipe(cl_context context, cl_ulong flags, cl_uint packet_size, cl_uint packets,
                         const intptr_t *properties, cl_int *error_out) {
    Call call;
    cl_int error;
    call_begin(&call, SLOT_clCreatePipe);
    cl_mem pipe = DIRECT(clCreatePipe, context, flags, packet_size, packets, properties, &error);
    return buffer_end(&call, pipe, error, 0, NULL, error_out);
}

cl_mem hook_clCreateImage(cl_context context, cl_ulong flags, const cl_image_format *format,
                          const cl_image_desc *description, void *data, cl_int *error_out) {
    Call call;
    cl_int error;
    allocation_begin(&call, SLOT_clCreateImage, NONE);
    cl_mem image = DIRECT(clCreateImage, context, flags, format, description, data, &error);
    return image_end(&call, image, error, flags, data, error_out);
}

cl_mem hook_clCreateImageWithProperties(cl_context context, const cl_ulong *properties,
                                        cl_ulong flags, const cl_image_format *format,
                                        const cl_image_desc *description, void *data,
                                        cl_int *error_out) {
    Call call;
    cl_int error;
    allocation_begin(&call, SLOT_clCreateImageWithProperties, NONE);
    cl_mem image = DIRECT(clCreateImageWithProperties, context, properties, flags, format,
                          description, data, &error);
    return image_end(&call, image, error, flags, data, error_out);
}

cl_mem hook_clCreateImage2D(cl_context context, cl_ulong flags, const cl_image_format *format,
                            size_t width, size_t height, size_t row_pitch, void *data,
                            cl_int *error_out) {
    Call call;
    cl_int error;
    allocation_begin(&call, SLOT_clCreateImage2D, NONE);
    cl_mem image =
        DIRECT(clCreateImage2D, context, flags, format, width, height, row_pitch, data, &error);
    return image_end(&call, image, error, flags, data, error_out);
}

cl_mem hook_clCreateImage3D(cl_context context, cl_ulong flags, const cl_image_format *format,
                            size_t width, size_t height, size_t depth, size_t row_pitch,
                            size_t slice_pitch, void *data, cl_int *error_out) {
    Call call;
    cl_int error;
    allocation_begin(&call, SLOT_clCreateImage3D, NONE);
    cl_mem image = DIRECT(clCreateImage3D, context, flags, format, width, height, depth, row_pitch,
                          slice_pitch, data, &error);
    return image_end(&call, image, error, flags, data, error_out);
}

cl_int hook_clRetainMemObject(cl_mem memory) {
    cl_int error = DIRECT(clRetainMemObject, memory);
    if (!error)
        buffer_retained(journal.id, memory);
    return error;
}

cl_int hook_clReleaseMemObject(cl_mem memory) {
    Call call;
    int64_t size = buffer_size(memory);
    if (size >= MUCH_MEMORY)
        in_flight_collect();
    else
        collector_hurry();
    call_open(&call, SLOT_clReleaseMemObject);
    call.facts.subject = buffer_releasing(call.journal, memory);
    call.facts.bytes = call.facts.subject == NONE ? NONE : size;
    call_start(&call);
    return call_end(&call, DIRECT(clReleaseMemObject, memory));
}

void *hook_clSVMAlloc(cl_context context, cl_ulong flags, size_t size, cl_uint alignment) {
    Call call;
    allocation_begin(&call, SLOT_clSVMAlloc, (int64_t)size);
    void *address = DIRECT(clSVMAlloc, context, flags, size, alignment);
    /* It gives no error code, so we choose the nearest. */
    call_stop(&call, address ? CL_SUCCESS : CL_MEM_OBJECT_ALLOCATION_FAILURE);
    if (address) {
        call.facts.subject = svm_created(call.journal, address, size);
        call.facts.bytes = (int64_t)size;
    }
    return call_return(&call, address, NULL);
}

void hook_clSVMFree(cl_context context, void *address) {
    Call call;
    call_open(&call, SLOT_clSVMFree);
    call.facts.subject = svm_freed(call.journal, address, &call.facts.bytes);
    call_start(&call);
    DIRECT(clSVMFree, context, address);
    call_end(&call, CL_SUCCESS);
}
