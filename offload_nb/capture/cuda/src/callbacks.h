/* What CUPTI calls around the driver's functions. It never takes the GIL. */
#pragma once

#include "cupti_api.h"
#include "journal.h"

extern atomic_bool sync_each; /* wait after every command */
extern atomic_int open_captures;
extern atomic_uint latest_correlation;

enum { FORCED_WAIT = MAX_FUNCTIONS - 1 }; /* the function of those waits */

void on_driver_call(void *user, int domain, uint32_t cbid, const CallbackData *);
