/* How many work-groups a launch will have on NVIDIA, which sets the room for their stamps. */
#ifndef OFFLOAD_NB_WORKGROUPS_GRID_H
#define OFFLOAD_NB_WORKGROUPS_GRID_H

#include "driver.h"
#include "tap.h"

/* Returns NULL, or why the twin might not be given the same groups as the original. The launch
 * reports its true count itself, so a wrong guess can only leave groups unrecorded. */
const char *grid_count(const Driver *, const TapLaunch *, Handle device, uint64_t *groups);

#endif
