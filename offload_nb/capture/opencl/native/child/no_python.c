/* What the recorder's core asks of Python, answered for a child that has none of our version. */
#include "stacks.h"

StackTable caller_stacks = EMPTY_STACK_TABLE;
const bool stacks_are_python = false;

bool holds_gil(void) {
    return false;
}

void stacks_keep_thread(int32_t row) {
    (void)row;
}
