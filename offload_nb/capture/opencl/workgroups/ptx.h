/* Adds time stamps to the kernels in a module of PTX, NVIDIA's assembly language. */
#pragma once

#include <stdint.h>

/* Each kernel gains three last arguments: a zeroed buffer of `Stamp`, and two uint32_t, `first`
 * and `count`. The launch writes its number of groups along x, y and z over stamp `first`, and
 * its first `count` groups to the stamps that follow. */
typedef struct {
    uint64_t start, end, unit;
} Stamp;

/* Returns the new module, to be freed; or NULL, with the reason in `refusal`. */
char *ptx_instrument(const char *ptx, const char **refusal);
