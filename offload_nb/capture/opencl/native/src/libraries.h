/* The shared libraries of this process, looked at without running any of their code. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct dl_phdr_info;

/* Calls `visit` with a `dlopen` handle of each library, unless none was loaded since the last
 * time. It tells whether to keep that library loaded for good. */
void libraries_visit_if_new(bool (*visit)(void *library));

/* The library's own symbol of that name, and not that of a library it links to. */
void *library_symbol(void *library, const char *name);

/* Whether the constants of the library at this address contain the text. */
bool library_mentions(const void *address, const char *text);

bool library_contains(const struct dl_phdr_info *library, uintptr_t address);
bool in_same_library(const void *address, const void *other);
