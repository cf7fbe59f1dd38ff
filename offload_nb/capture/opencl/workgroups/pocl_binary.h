/* PoCL's program binaries: fetching one cheaply, and renaming it to make a traced kernel. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Asked for a binary, PoCL first compiles every kernel for a local size that is not known, which
 * can take minutes and which a traced kernel never uses. This thread can have that step left out.
 */
void pocl_skip_generic_kernels(bool skip);

/* Returns the traced kernel's binary, of the same size, to be freed; or NULL with the reason. */
char *pocl_mark(const char *binary, size_t size, const char *options, int variant,
                const char **refusal);

/* The variant of the traced kernel that a file in PoCL's cache belongs to, or -1. */
int pocl_variant_of(const char *path);
