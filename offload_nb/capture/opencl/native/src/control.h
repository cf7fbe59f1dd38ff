/* How a recording process and its descendants talk: a page of shared memory, and a pipe.
 *
 * Both last as long as that process, so a worker that outlives one recording joins the next.
 * PARENTS_VARIABLE lists the recording ancestors as "pid.descriptor.token", with colons between,
 * and a descendant opens the page and the pipe under /proc/pid/fd.
 */
#pragma once

#include <limits.h>
#include <stdatomic.h>
#include <stdint.h>

#define PARENTS_VARIABLE "OFFLOAD_NB_PARENTS"
#define CONTROL_PREFIX "offload_nb-" /* of the page's name, which ends in the token */

typedef struct {
    atomic_uint version;     /* advances after any change */
    atomic_uint generation;  /* odd from when the first recording starts until the last one stops */
    atomic_uint sent, heard; /* messages in the pipe */
    int32_t pipe;
    int32_t sync;
    int64_t max_calls;
    char folder[PATH_MAX - 64]; /* for this generation's journals; the first child makes it */
} Control;

typedef struct {
    int32_t pid;       /* of a process that has joined, or 0 */
    int32_t error;     /* why it has no journal */
    char program[248]; /* with no pid: one that is about to run, and cannot join */
} Message;
