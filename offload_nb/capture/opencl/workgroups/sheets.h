/* Device memory for the stamps of instrumented PTX. Launches of one queue share a sheet. */
#pragma once

#include <stdbool.h>

#include "ptx.h"
#include "twins.h"

typedef struct Sheet {
    struct Sheet *next;
    Driver cl;
    cl_context context;
    cl_command_queue users_queue, own_queue;
    cl_mem buffer;
    uint32_t number, used, capacity;
} Sheet;

/* A sheet with room for `count` more stamps, added to the list if need be. NULL if none. */
Sheet *sheets_with_room(Sheet **list, const Twin *, cl_command_queue users_queue, uint32_t count);

/* The stamps in use, to be freed. NULL if the driver failed, or was too busy to answer. */
Stamp *sheet_read(const Sheet *);

void sheets_release(Sheet **list);
