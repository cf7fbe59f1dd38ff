/* Recognising the wait in the destructor of a pyopencl event, which is in nobody's source. */
#pragma once

#include <stdbool.h>

/* For the hook of clWaitForEvents to call. */
bool wait_is_hidden(const void *hook_caller);
