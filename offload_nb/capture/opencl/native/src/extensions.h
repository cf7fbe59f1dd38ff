/* Extension functions that enqueue commands, such as those of USM and command buffers.
 *
 * A program calls them by address, past the dispatch table, so their commands go to its own queue
 * and not to the shadow queue. While it may hold one the driver is `bypassed`, and each command is
 * fenced.
 */
#pragma once

#include "drivers.h"

/* The program was given the function of this name. */
void extensions_note_fetched(Driver *, const char *name);

/* For a driver that ran before we could see what is fetched. Fencing is too slow to do on mere
 * suspicion, so this searches the process's memory for the functions' addresses. */
void extensions_look_for_held(Driver *);
