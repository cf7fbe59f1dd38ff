#define _GNU_SOURCE
#include "stamp_buffers.h"

#include <stdlib.h>
#include <unistd.h>

#define FIRST_STAMPS 16384
#define LATER_STAMPS 262144
#define POLL_US 200
#define PATIENCE_US 5000000

static StampBuffer *latest(StampBuffer *list, cl_context context, cl_command_queue users_queue) {
    while (list && (list->context != context || list->users_queue != users_queue))
        list = list->next;
    return list;
}

static void release(StampBuffer *buffer) {
    if (buffer->memory)
        buffer->cl.ReleaseMemObject(buffer->memory);
    if (buffer->own_queue)
        buffer->cl.ReleaseCommandQueue(buffer->own_queue);
    free(buffer);
}

/* Zeroed by a transfer on a queue of our own: a fill would be a kernel, and wait for the user's. */
static bool allocate(StampBuffer *buffer, cl_device_id device) {
    const Driver *cl = &buffer->cl;
    size_t bytes = buffer->capacity * sizeof(Stamp);
    void *zeros = calloc(bytes, 1);
    bool ready = zeros &&
                 (buffer->own_queue = cl->CreateCommandQueue(buffer->context, device, 0, NULL)) &&
                 (buffer->memory =
                      cl->CreateBuffer(buffer->context, CL_MEM_READ_WRITE, bytes, NULL, NULL)) &&
                 !cl->EnqueueWriteBuffer(buffer->own_queue, buffer->memory, 1, 0, bytes, zeros, 0,
                                         NULL, NULL);
    free(zeros);
    return ready;
}

StampBuffer *stamp_buffers_with_room(StampBuffer **list, const TracedProgram *traced,
                                     cl_command_queue users_queue, uint32_t count) {
    StampBuffer *buffer = latest(*list, traced->target.context, users_queue);
    if (buffer && buffer->capacity - buffer->used >= count)
        return buffer;
    uint32_t least = buffer ? LATER_STAMPS : FIRST_STAMPS;
    if (!(buffer = malloc(sizeof *buffer)))
        return NULL;
    *buffer = (StampBuffer){
        .next = *list,
        .cl = traced->cl,
        .context = traced->target.context,
        .users_queue = users_queue,
        .number = *list ? (*list)->number + 1 : 0,
        .capacity = count > least ? count : least,
    };
    if (allocate(buffer, traced->target.device))
        return *list = buffer;
    release(buffer);
    return NULL;
}

/* A blocking read could hang behind a kernel that the user gave up waiting for. */
static int32_t await(const Driver *cl, cl_event event) {
    int32_t status = 1;
    for (int waited = 0; status > 0 && waited < PATIENCE_US; waited += POLL_US) {
        cl->GetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
        if (status > 0)
            usleep(POLL_US);
    }
    return status;
}

Stamp *stamp_buffer_read(const StampBuffer *buffer) {
    const Driver *cl = &buffer->cl;
    size_t bytes = buffer->used * sizeof(Stamp);
    Stamp *stamps = bytes ? malloc(bytes) : NULL;
    cl_event event = NULL;
    int32_t status = -1;
    if (stamps && !cl->EnqueueReadBuffer(buffer->own_queue, buffer->memory, 0, 0, bytes, stamps, 0,
                                         NULL, &event)) {
        cl->Flush(buffer->own_queue);
        status = await(cl, event);
        cl->ReleaseEvent(event);
    }
    if (status < 0) /* while the read is pending, the driver may yet write there */
        free(stamps);
    return status == 0 ? stamps : NULL;
}

void stamp_buffers_release(StampBuffer **list) {
    while (*list) {
        StampBuffer *buffer = *list;
        *list = buffer->next;
        release(buffer);
    }
}
