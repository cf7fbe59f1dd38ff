/* Keeping the journal in a file mapping, so that another process can read it whatever becomes of
 * this one. `capture/children/journal_file.py` is the reader.
 *
 * The file is a header and then extents. A table's extents are mapped end to end, so it grows
 * without a copy. Their space is allocated beforehand: a full disk is an error, and not SIGBUS.
 *
 * All of these need the journal's lock.
 */
#pragma once

#include <stdbool.h>

/* Moves the tables into this empty file, and takes over the descriptor. Returns 0 or an errno. */
int journal_file_begin(int descriptor);

/* Leaves the file. Unless the rows are kept, the journal must be closed next. Stacks are
 * always kept, since they outlast a journal. */
void journal_file_end(bool keep_rows);

/* Makes the rows so far visible to the reader. Unlocking the journal does this. */
void journal_file_publish(void);

void journal_file_note_platforms(void);
void journal_file_note_exit(int status);
