/* The memory that a launch is taken to touch. `opencl/summaries.py` has the same rule. */
#pragma once

#include "containers.h"

/* A buffer of `size` bytes or, with no `buffer`, an integer that may count its elements. */
typedef struct {
    uint64_t buffer;
    int64_t size;
} Argument;

/* 32 bits that are this large are more likely a float, such as 1.0f, than a count. */
enum { LEAST_FLOAT_BITS = 0x30000000 };
enum { USUAL_WIDTH = 4, WIDEST = 16, SLACK = 8 }; /* a halo or a pool adds up to 1 / SLACK */

/* The bytes of each element of the largest buffer, or 0 if the launch does not count them. An
 * integer that is large enough counts in place of the work-items; a second one may be an offset,
 * and so may a zero where there is no count. */
static inline int element_width(const Argument *arguments, int count, int64_t work_items,
                                int64_t largest) {
    int64_t slack = largest / SLACK, elements = 0;
    if (work_items >= (largest - slack) / USUAL_WIDTH)
        return USUAL_WIDTH;
    bool has_zero = false;
    for (int i = 0; i < count; i++) {
        int64_t value = arguments[i].size;
        has_zero |= !value;
        if (arguments[i].buffer || value <= largest / (2 * WIDEST) || value > largest)
            continue;
        if (elements && value != elements)
            return 0;
        elements = value;
    }
    elements = elements || has_zero ? elements : work_items;
    for (int width = 2; width <= WIDEST; width *= 2)
        if (elements * width >= largest - slack && elements * width <= largest + slack)
            return width;
    return 0;
}

/* The bytes of the distinct buffers. NONE if an argument's size is, or if the kernel may touch only
 * a part. Wide elements look like a part of a buffer of floats, so they need buffers of one size
 * and, where a pool may have handed out a `larger_block`, an argument that states their width. */
static inline int64_t footprint_of(const Argument *arguments, int count, int64_t work_items,
                                   bool larger_block) {
    int64_t total = 0, largest = 0;
    for (int i = 0; i < count; i++) {
        if (arguments[i].size == NONE)
            return NONE;
        bool counts = arguments[i].buffer;
        for (int earlier = 0; counts && earlier < i; earlier++)
            counts = arguments[earlier].buffer != arguments[i].buffer;
        if (counts) {
            total += arguments[i].size;
            largest = arguments[i].size > largest ? arguments[i].size : largest;
        }
    }
    int width = total ? element_width(arguments, count, work_items, largest) : 0;
    if (width <= USUAL_WIDTH)
        return width ? total : NONE;
    bool is_stated = false;
    for (int i = 0; i < count; i++) {
        int64_t size = arguments[i].size;
        if (!arguments[i].buffer)
            is_stated |= size == width;
        else if (size > largest / SLACK && size < largest - largest / SLACK)
            return NONE;
    }
    return is_stated || !larger_block ? total : NONE;
}

/* The bytes of a scalar as an `Argument`. What is surely no count or offset gives 1. */
static inline Argument scalar_argument(const void *value, size_t size) {
    int32_t narrow = 0;
    int64_t wide = 1;
    if (value && size == sizeof narrow) {
        memcpy(&narrow, value, size);
        wide = narrow < LEAST_FLOAT_BITS ? narrow : 1;
    } else if (value && size == sizeof wide) {
        memcpy(&wide, value, size);
    }
    return (Argument){0, wide >= 0 ? wide : 1};
}
