/* Device memory for the stamps of instrumented PTX. Launches of one queue share a stamp buffer. */
#pragma once

#include <stdbool.h>

#include "ptx.h"
#include "traced_programs.h"

typedef struct StampBuffer {
    struct StampBuffer *next;
    Driver cl;
    cl_context context;
    cl_command_queue users_queue, own_queue;
    cl_mem memory;
    uint32_t number, used, capacity;
} StampBuffer;

/* A stamp buffer with room for `count` more stamps, added to the list if need be. NULL if none. */
StampBuffer *stamp_buffers_with_room(StampBuffer **list, const TracedProgram *,
                                     cl_command_queue users_queue, uint32_t count);

/* The stamps in use, to be freed. NULL if the driver failed, or was too busy to answer. */
Stamp *stamp_buffer_read(const StampBuffer *);

void stamp_buffers_release(StampBuffer **list);
