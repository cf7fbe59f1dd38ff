/* The functions that take the drivers' places: `hook_clName` for each `clName`.
 *
 * A hook may run on any thread, a driver's included, with or without the GIL, and even just after
 * it was removed. It never takes the GIL and never runs Python code.
 */
#pragma once

#include "drivers.h"

#define CALLED(...)
#define HOOKED(slot, result, name, parameters) name##_fn hook_##name;
#define RESIDENT HOOKED
#include "functions.def"

/* No argument of clCreateContextFromType need name the driver, so each driver has its own hook. */
extern clCreateContextFromType_fn *const context_from_type_hooks[MAX_DRIVERS];
