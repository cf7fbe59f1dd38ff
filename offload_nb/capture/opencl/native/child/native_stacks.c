/* Who is calling, in a process with no Python of our version. */
#include "stacks.h"

int32_t stack_current(void) {
    return NONE;
}
