/* A refusal says why a kernel ran untraced, in words that follow "because". These are shared. */
#ifndef OFFLOAD_NB_WORKGROUPS_REFUSALS_H
#define OFFLOAD_NB_WORKGROUPS_REFUSALS_H

#define NO_MEMORY "memory ran out"
#define GLOBAL_VARIABLES "its program has global variables, which a twin would not share"

#endif
