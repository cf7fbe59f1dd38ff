/* The arguments that each kernel has at present, and so the footprint of a launch. */
#pragma once

#include "journal.h"

/* Each of these takes the lock. */

/* After the driver has accepted them. */
void argument_set(JournalId, cl_kernel, cl_uint index, size_t size, const void *value);
void argument_set_svm(JournalId, cl_kernel, cl_uint index, const void *address);

/* For a new kernel, whose handle may have been another's. */
void arguments_forget(JournalId, cl_kernel);

/* These need the lock. */

/* NONE if an argument was set before the recording; otherwise as `footprint_of`. */
int64_t arguments_footprint(cl_kernel, const ShapeRow *);
void arguments_close(void);
