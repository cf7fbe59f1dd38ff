/* The executable files of this process: the program and its shared libraries. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Gives the file that holds this code, and the address that the code has in that file. The file is
 * a function of `caller_stacks` whose file has the bytes "INODE SIZE MTIME_NS PATH", so that a
 * reader can tell if it was replaced since. The numbers are 0 if it was replaced already. Needs the
 * journal's lock. */
bool module_locate(uintptr_t code, int32_t *file, int32_t *address);
