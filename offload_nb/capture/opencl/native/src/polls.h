/* The program's questions whether a command has ended.
 *
 * Those of one thread, about one command and from one line, share a row, so that a loop that
 * spins takes no memory. The row begins with an answer of no, and the first yes is its last.
 */
#pragma once

#include "journal.h"

void polls_note(cl_event, bool complete);

/* Needs the lock. */
void polls_close(void);
