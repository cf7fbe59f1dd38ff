/* What programs and kernels are, whatever their handles: drivers use those again.
 *
 * One that was made before the recording is described when it is first seen. Each function takes
 * the lock, and gives NONE if that journal has closed.
 */
#pragma once

#include "journal.h"

#define UNKNOWN_DIGEST ((uint64_t)NONE)

/* A hash of what the program was made from. */
uint64_t program_digest(JournalId, cl_program);
void program_set_digest(JournalId, cl_program, uint64_t digest);

/* A hash of that and of its options, for a program that is about to be linked. */
uint64_t program_identity(JournalId, cl_program);

/* Each gives a row of `journal.programs` or `journal.kernels`. */
int32_t program_built(JournalId, cl_program, const char *options);
int32_t kernel_created(JournalId, cl_kernel);
int32_t kernel_launched(JournalId, cl_kernel, cl_device_id);

/* The row of `journal.shapes`. */
int32_t shape_of(JournalId, cl_uint dimensions, const size_t *global, const size_t *local);

/* Needs the lock. */
void kernels_close(void);
