/* Commands that move the contents of buffers and images. */
#include "buffers.h"
#include "enqueue.h"
#include "hooks.h"
#include "host_memory.h"

/* Arguments are read only once the driver has accepted them. */
static void moved(Enqueue *enqueue, cl_mem memory, int64_t bytes) {
    enqueue->subject = buffer_id(enqueue->call.journal, memory);
    enqueue->call.facts.bytes = bytes;
}

static int64_t volume(const size_t *region) {
    return (int64_t)(region[0] * region[1] * region[2]);
}

static int64_t image_bytes(cl_mem image, const size_t *region) {
    size_t pixel;
    bool known = QUERY(clGetImageInfo, image, CL_IMAGE_ELEMENT_SIZE, &pixel);
    return known ? volume(region) * (int64_t)pixel : NONE;
}

cl_int hook_clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                size_t offset, size_t size, void *host, WAIT_PARAMETERS) {
    Enqueue e;
    enqueue_open(&e, SLOT_clEnqueueReadBuffer, queue, WAITS);
    enqueue_set_blocking(&e, blocking);
    if (SEND(&e, clEnqueueReadBuffer, buffer, blocking, offset, size, host)) {
        moved(&e, buffer, (int64_t)size);
        host_memory_download(&e.call, e.command, offset, host, size);
    }
    return enqueue_close(&e);
}

cl_int hook_clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                 size_t offset, size_t size, const void *host, WAIT_PARAMETERS) {
    Enqueue e;
    enqueue_open(&e, SLOT_clEnqueueWriteBuffer, queue, WAITS);
    enqueue_set_blocking(&e, blocking);
    if (SEND(&e, clEnqueueWriteBuffer, buffer, blocking, offset, size, host)) {
        moved(&e, buffer, (int64_t)size);
        host_memory_upload(&e.call, host, size);
    }
    return enqueue_close(&e);
}

cl_int hook_clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                                size_t to_offset, size_t size, WAIT_PARAMETERS) {
    Enqueue e;
    enqueue_open(&e, SLOT_clEnqueueCopyBuffer, queue, WAITS);
    if (SEND(&e, clEnqueueCopyBuffer, from, to, from_offset, to_offset, size))
        moved(&e, to, (int64_t)size);
    return enqueue_close(&e);
}

cl_int hook_clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
                                size_t pattern_size, size_t offset, size_t size, WAIT_PARAMETERS) {
    Enqueue e;
    enqueue_open(&e, SLOT_clEnqueueFillBuffer, queue, WAITS);
    if (SEND(&e, clEnqueueFillBuffer, buffer, pattern, pattern_size, offset, size))
        moved(&e, buffer, (int64_t)size);
    return enqueue_close(&e);
}

#define RECT_PARAMETERS                                                                            \
    const size_t *first_origin, const size_t *second_origin, const size_t *region,                 \
        size_t first_row, size_t first_slice, size_t second_row, size_t second_slice
#define RECT first_origin, second_origin, region, first_row, first_slice, second_row, second_slice

cl_int hook_clEnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                    RECT_PARAMETERS, void *host, WAIT_PARAMETERS) {
    Enqueue e;
    enqueue_open(&e, SLOT_clEnqueueReadBufferRect, queue, WAITS);
    enqueue_set_blocking(&e, blocking);
    if (SEND(&e, clEnqueueReadBufferRect, buffer, blocking, RECT, host)) {
        moved(&e, buffer, volume(region));
        host_memory_scattered(&e.call, host);
    }
    return enqueue_close(&e);
}

cl_int hook_clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                     RECT_PARAMETERS, const void *host, WAIT_PARAMETERS) {
    Enqueue e;
    enqueue_open(&e, SLOT_clEnqueueWriteBufferRect, queue, WAITS);
    enqueue_set_blocking(&e, blocking);
    if (SEND(&e, clEnqueueWriteBufferRect, buffer, blocking, RECT, host)) {
        moved(&e, buffer, volume(region));
        host_memory_scattered(&e.call, host);
    }
    return enqueue_close(&e);
}

cl_int hook_clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem from, cl_mem to, RECT_PARAMETERS,
                                    WAIT_PARAMETERS) {
    Enqueue e;
    enqueue_open(&e, SLOT_clEnqueueCopyBufferRect, queue, WAITS);
    if (SEND(&e, clEnqueueCopyBufferRect, from, to, RECT))
        moved(&e, to, volume(region));
    return enqueue_close(&e);
}

cl_int hook_clEnqueueReadImage(cl_command_queue queue, cl_mem image, cl_bool blocking,
                               const size_t *origin, const size_t *region, size_t row_pitch,
                               size_t slice_pitch, void *host, WAIT_PARAMETERS) {
    Enqueue e;
    enqueue_open(&e, SLOT_clEnqueueReadImage, queue, WAITS);
    enqueue_set_blocking(&e, blocking);
    if (SEND(&e, clEnqueueReadImage, image, blocking, origin, region, row_pitch, slice_pitch,
             host)) {
        moved(&e, image, image_bytes(image, region));
        host_memory_scattered(&e.call, host);
    }
    return enqueue_close(&e);
}

cl_int hook_clEnqueueWriteImage(cl_command_queue queue, cl_mem image, cl_bool blocking,
                                const size_t *origin, const size_t *region, size_t row_pitch,
                                size_t slice_pitch, const void *host, WAIT_PARAMETERS) {
    Enqueue e;
    enqueue_open(&e, SLOT_clEnqueueWriteImage, queue, WAITS);
    enqueue_set_blocking(&e, blocking);
    if (SEND(&e, clEnqueueWriteImage, image, blocking, origin, region, row_pitch, slice_pitch,
             host)) {
        moved(&e, image, image_bytes(image, region));
        host_memory_scattered(&e.call, host);
    }
    return enqueue_close(&e);
}

cl_int hook_clEnqueueCopyImage(cl_command_queue queue, cl_mem from, cl_mem to,
                               const size_t *from_origin, const size_t *to_origin,
                               const size_t *region, WAIT_PARAMETERS) {
    Enqueue e;
    enqueue_open(&e, SLOT_clEnqueueCopyImage, queue, WAITS);
    if (SEND(&e, clEnqueueCopyImage, from, to, from_origin, to_origin, region))
        moved(&e, to, image_bytes(to, region));
    return enqueue_close(&e);
}

cl_int hook_clEnqueueCopyImageToBuffer(cl_command_queue queue, cl_mem image, cl_mem buffer,
                                       const size_t *origin, const size_t *region, size_t offset,
                                       WAIT_PARAMETERS) {
    Enqueue e;
    enqueue_open(&e, SLOT_clEnqueueCopyImageToBuffer, queue, WAITS);
    if (SEND(&e, clEnqueueCopyImageToBuffer, image, buffer, origin, region, offset))
        moved(&e, buffer, image_bytes(image, region));
    return enqueue_close(&e);
}

cl_int hook_clEnqueueCopyBufferToImage(cl_command_queue queue, cl_mem buffer, cl_mem image,
                                       size_t offset, const size_t *origin, const size_t *region,
                                       WAIT_PARAMETERS) {
    Enqueue e;
    enqueue_open(&e, SLOT_clEnqueueCopyBufferToImage, queue, WAITS);
    if (SEND(&e, clEnqueueCopyBufferToImage, buffer, image, offset, origin, region))
        moved(&e, image, image_bytes(image, region));
    return enqueue_close(&e);
}

cl_int hook_clEnqueueFillImage(cl_command_queue queue, cl_mem image, const void *color,
                               const size_t *origin, const size_t *region, WAIT_PARAMETERS) {
    Enqueue e;
    enqueue_open(&e, SLOT_clEnqueueFillImage, queue, WAITS);
    if (SEND(&e, clEnqueueFillImage, image, color, origin, region))
        moved(&e, image, image_bytes(image, region));
    return enqueue_close(&e);
}

static void mapped(Enqueue *enqueue, cl_mem memory, const void *host, int64_t bytes) {
    cl_ulong flags;
    bool pinned =
        QUERY(clGetMemObjectInfo, memory, CL_MEM_FLAGS, &flags) && flags & CL_MEM_ALLOC_HOST_PTR;
    moved(enqueue, memory, bytes);
    if (bytes != NONE)
        host_memory_mapped(&enqueue->call, host, (size_t)bytes, pinned);
}

static void *map_close(Enqueue *enqueue, void *host, cl_int *error_out) {
    cl_int error = enqueue_close(enqueue);
    if (error_out)
        *error_out = error;
    return host;
}

void *hook_clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                              cl_ulong flags, size_t offset, size_t size, WAIT_PARAMETERS,
                              cl_int *error_out) {
    Enqueue e;
    cl_int error;
    enqueue_open(&e, SLOT_clEnqueueMapBuffer, queue, WAITS);
    enqueue_set_blocking(&e, blocking);
    enqueue_start(&e);
    void *host = DIRECT(clEnqueueMapBuffer, e.route.target, buffer, blocking, flags, offset, size,
                        wait_count, wait_list, enqueue_event(&e), &error);
    if (enqueue_stop(&e, error))
        mapped(&e, buffer, host, (int64_t)size);
    return map_close(&e, host, error_out);
}

void *hook_clEnqueueMapImage(cl_command_queue queue, cl_mem image, cl_bool blocking, cl_ulong flags,
                             const size_t *origin, const size_t *region, size_t *row_pitch,
                             size_t *slice_pitch, WAIT_PARAMETERS, cl_int *error_out) {
    Enqueue e;
    cl_int error;
    enqueue_open(&e, SLOT_clEnqueueMapImage, queue, WAITS);
    enqueue_set_blocking(&e, blocking);
    enqueue_start(&e);
    void *host = DIRECT(clEnqueueMapImage, e.route.target, image, blocking, flags, origin, region,
                        row_pitch, slice_pitch, wait_count, wait_list, enqueue_event(&e), &error);
    if (enqueue_stop(&e, error))
        mapped(&e, image, host, image_bytes(image, region));
    return map_close(&e, host, error_out);
}

cl_int hook_clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem memory, void *host,
                                    WAIT_PARAMETERS) {
    Enqueue e;
    enqueue_open(&e, SLOT_clEnqueueUnmapMemObject, queue, WAITS);
    if (SEND(&e, clEnqueueUnmapMemObject, memory, host))
        moved(&e, memory, host_memory_unmapped(&e.call, host));
    return enqueue_close(&e);
}

cl_int hook_clEnqueueMigrateMemObjects(cl_command_queue queue, cl_uint count, const cl_mem *objects,
                                       cl_ulong flags, WAIT_PARAMETERS) {
    Enqueue e;
    enqueue_open(&e, SLOT_clEnqueueMigrateMemObjects, queue, WAITS);
    if (SEND(&e, clEnqueueMigrateMemObjects, count, objects, flags) && count) {
        int64_t bytes = 0;
        for (cl_uint i = 0; i < count; i++)
            bytes += buffer_size(objects[i]);
        moved(&e, objects[0], bytes);
    }
    return enqueue_close(&e);
}

/* Handing objects to and from a graphics API. */
#define SHARING_HOOK(name)                                                                         \
    cl_int hook_##name(cl_command_queue queue, cl_uint count, const cl_mem *objects,               \
                       WAIT_PARAMETERS) {                                                          \
        Enqueue e;                                                                                 \
        enqueue_open(&e, SLOT_##name, queue, WAITS);                                               \
        SEND(&e, name, count, objects);                                                            \
        return enqueue_close(&e);                                                                  \
    }

SHARING_HOOK(clEnqueueAcquireGLObjects)
SHARING_HOOK(clEnqueueReleaseGLObjects)
SHARING_HOOK(clEnqueueAcquireEGLObjectsKHR)
SHARING_HOOK(clEnqueueReleaseEGLObjectsKHR)
