/* Work-groups on PoCL, which runs each as one call of a function that it loads with dlsym.
 *
 * We time that call, and leave the kernel's code alone. A traced kernel is the user's binary under
 * another name in PoCL's cache: that makes PoCL load it afresh, and tells us which functions to
 * wrap. A call does not say which launch it belongs to, so that is settled afterwards, by time.
 * Launches that could run together use different traced kernels, whose number we call the variant.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define POCL_VARIANTS 8
#define POCL_MAX_LOADS 4096

typedef struct {
    int64_t start, end;
    uint64_t group;
    uint32_t counts[3]; /* the launch's groups along x, y and z */
    uint16_t thread, variant;
} PoclGroup;

/* PoCL compiles a traced kernel for each local size at its first launch, and then loads it. */
typedef struct {
    int64_t at, variant;
} PoclLoad;

typedef struct {
    PoclGroup *groups;
    size_t capacity;
    atomic_size_t group_count, load_count; /* these go on counting when there is no room */
    PoclLoad loads[POCL_MAX_LOADS];
} PoclLog;

/* Sends the groups of all traced kernels to a zeroed log. False if memory ran out. */
bool pocl_start(PoclLog *, size_t capacity);

/* After this nothing writes to the log, even if traced kernels are still running. */
void pocl_stop(PoclLog *);
void pocl_free(PoclLog *);
