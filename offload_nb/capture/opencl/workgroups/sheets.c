#define _GNU_SOURCE
#include "sheets.h"

#include <stdlib.h>
#include <unistd.h>

#define FIRST_STAMPS 16384
#define LATER_STAMPS 262144
#define POLL_US 200
#define PATIENCE_US 5000000

static Sheet *latest(Sheet *list, cl_context context, cl_command_queue users_queue) {
    while (list && (list->context != context || list->users_queue != users_queue))
        list = list->next;
    return list;
}

static void release(Sheet *sheet) {
    if (sheet->buffer)
        sheet->cl.ReleaseMemObject(sheet->buffer);
    if (sheet->own_queue)
        sheet->cl.ReleaseCommandQueue(sheet->own_queue);
    free(sheet);
}

/* Zeroed by a transfer on a queue of our own: a fill would be a kernel, and wait for the user's. */
static bool allocate(Sheet *sheet, cl_device_id device) {
    const Driver *cl = &sheet->cl;
    size_t bytes = sheet->capacity * sizeof(Stamp);
    void *zeros = calloc(bytes, 1);
    bool ready =
        zeros && (sheet->own_queue = cl->CreateCommandQueue(sheet->context, device, 0, NULL)) &&
        (sheet->buffer = cl->CreateBuffer(sheet->context, CL_MEM_READ_WRITE, bytes, NULL, NULL)) &&
        !cl->EnqueueWriteBuffer(sheet->own_queue, sheet->buffer, 1, 0, bytes, zeros, 0, NULL, NULL);
    free(zeros);
    return ready;
}

Sheet *sheets_with_room(Sheet **list, const Twin *twin, cl_command_queue users_queue,
                        uint32_t count) {
    Sheet *sheet = latest(*list, twin->target.context, users_queue);
    if (sheet && sheet->capacity - sheet->used >= count)
        return sheet;
    uint32_t least = sheet ? LATER_STAMPS : FIRST_STAMPS;
    if (!(sheet = malloc(sizeof *sheet)))
        return NULL;
    *sheet = (Sheet){
        .next = *list,
        .cl = twin->cl,
        .context = twin->target.context,
        .users_queue = users_queue,
        .number = *list ? (*list)->number + 1 : 0,
        .capacity = count > least ? count : least,
    };
    if (allocate(sheet, twin->target.device))
        return *list = sheet;
    release(sheet);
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

Stamp *sheet_read(const Sheet *sheet) {
    const Driver *cl = &sheet->cl;
    size_t bytes = sheet->used * sizeof(Stamp);
    Stamp *stamps = bytes ? malloc(bytes) : NULL;
    cl_event event = NULL;
    int32_t status = -1;
    if (stamps && !cl->EnqueueReadBuffer(sheet->own_queue, sheet->buffer, 0, 0, bytes, stamps, 0,
                                         NULL, &event)) {
        cl->Flush(sheet->own_queue);
        status = await(cl, event);
        cl->ReleaseEvent(event);
    }
    if (status < 0) /* while the read is pending, the driver may yet write there */
        free(stamps);
    return status == 0 ? stamps : NULL;
}

void sheets_release(Sheet **list) {
    while (*list) {
        Sheet *sheet = *list;
        *list = sheet->next;
        release(sheet);
    }
}
