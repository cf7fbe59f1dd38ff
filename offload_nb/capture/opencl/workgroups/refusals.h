/* A refusal says why a kernel ran untraced, in words that follow "because". These are shared. */
#pragma once

#define NO_MEMORY "memory ran out"
#define GLOBAL_VARIABLES "its program has global variables, which a traced kernel would not share"
