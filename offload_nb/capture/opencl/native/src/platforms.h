/* Finding the platforms to attach to, without ever starting a driver.
 *
 * A child that is forked after a driver has started hangs when it uses OpenCL, and any call of an
 * ICD loader starts them all. So we call no loader. We ask the drivers that are already loaded,
 * and only for their platforms: it is asking for devices that starts their threads. The drivers of
 * a loader that starts later are announced by the layer (see `layer/layer.c`).
 */
#pragma once

#include "drivers.h"

enum { MAX_PLATFORMS = 32 };

typedef enum {
    PLATFORM_HOOKED,
    PLATFORM_TOO_OLD,
    PLATFORM_UNHOOKABLE,
    PLATFORM_PARTLY_HOOKED
} PlatformState;

typedef struct {
    cl_platform_id handle;
    char name[128];
    PlatformState state;
    Driver *driver; /* NULL unless it is hooked */
} Platform;

/* What Python is told of one. `platforms.py` mirrors this. */
typedef struct {
    uint64_t handle;
    char name[128];
    int32_t state, bypassed;
} PlatformFacts;

/* Attaches to the drivers that are loaded. Tells whether any table was new to us. */
bool platforms_attach(void);

/* From now on, attaches whenever a loader opens the layer at this path. */
bool platforms_listen(const char *layer);

/* Copies those found so far, and returns their number. Needs the journal's lock. */
int platforms_describe(PlatformFacts found[MAX_PLATFORMS]);

/* Whether this function belongs to an ICD loader, whose calls go through dispatch tables. */
bool is_in_loader(const void *function);
