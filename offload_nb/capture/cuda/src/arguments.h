/* The memory behind a launch's parameters. */
#pragma once

#include "journal.h"

/* As `footprint_of`, from the arguments of a launch function that has just succeeded. */
int64_t launch_footprint(const Function *, const void *arguments);
