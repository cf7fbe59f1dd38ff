/* How many work-groups a launch will have on NVIDIA, which sets the room for their stamps. */
#pragma once

#include "driver.h"
#include "tracer_api.h"

/* Returns NULL, or why the traced kernel might not be given the same groups as the original. The
 * launch reports its true count itself, so a wrong guess can only leave groups unrecorded. */
const char *grid_count(const Driver *, const TracedLaunch *, cl_device_id device, uint64_t *groups);
