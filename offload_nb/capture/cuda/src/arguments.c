#include "arguments.h"

#include "cupti_api.h"
#include "footprint.h"

/* Asking the driver takes about 7 µs, which a loop of small launches would feel. */
enum { LEAST_THREADS = 1 << 15, MOST_WORDS = 64 };
#define LOWEST_ADDRESS (INT64_C(1) << 32)
#define HIGHEST_ADDRESS (INT64_C(1) << 56)

/* Frameworks cut arrays out of larger allocations. The size of one that begins elsewhere than its
 * allocation does is unknown. */
static Argument identify(Argument word) {
    if (word.size < LOWEST_ADDRESS || word.size >= HIGHEST_ADDRESS)
        return word;
    unsigned type = 0;
    uint64_t address = (uint64_t)word.size, start = 0;
    size_t size = 0;
    int asked[] = {POINTER_MEMORY_TYPE, POINTER_RANGE_START, POINTER_RANGE_SIZE};
    void *answers[] = {&type, &start, &size};
    if (imports.cuPointerGetAttributes(3, asked, answers, address))
        return (Argument){0, NONE};
    if (!type)
        return word;
    return (Argument){address, type == MEMORY_DEVICE && start == address ? (int64_t)size : NONE};
}

static int64_t thread_count(const void *grid_and_block) {
    uint32_t sizes[6];
    int64_t threads = 1;
    memcpy(sizes, grid_and_block, sizeof sizes);
    for (int i = 0; i < 6; i++)
        if (__builtin_mul_overflow(threads, sizes[i], &threads))
            return INT64_MAX;
    return threads;
}

static int64_t measure(void *kernel, char **values, int64_t threads) {
    /* Pointers also come inside structs, so every word of a parameter may be one. */
    Argument found[MOST_WORDS];
    int count = 0;
    size_t offset, size;
    ParameterInfo *describe = imports.cuFuncGetParamInfo;
    if (describe(kernel, 0, &offset, &size))
        describe = imports.cuKernelGetParamInfo;
    for (size_t i = 0; !describe(kernel, i, &offset, &size); i++) {
        size_t step = size < sizeof(void *) ? size : sizeof(void *);
        for (size_t at = 0; step && at + step <= size; at += step) {
            if (count == MOST_WORDS)
                return NONE;
            found[count] = identify(scalar_argument(values[i] + at, step));
            if (found[count++].size == NONE)
                return NONE;
        }
    }
    return footprint_of(found, count, threads, true);
}

/* One launch without a footprint leaves its kernel without a rate, so the rest need no asking. */
static bool is_given_up(void *kernel, bool gives_up) {
    if (!journal_lock_if(journal_id))
        return true;
    if (gives_up)
        map_set(&journal.unsized_kernels, KEY(kernel), true);
    bool given_up = map_get(&journal.unsized_kernels, KEY(kernel)) != NONE;
    journal_unlock();
    return given_up;
}

int64_t launch_footprint(const Function *function, const void *arguments) {
    if (function->parameters == NONE || !imports.cuFuncGetParamInfo ||
        !imports.cuKernelGetParamInfo || !imports.cuPointerGetAttributes)
        return NONE;
    /* They begin with the kernel and its sizes, or with a CUlaunchConfig and the kernel. */
    void *const *words = arguments;
    bool has_config = function->config != NONE;
    int64_t threads = thread_count(has_config ? words[0] : &words[1]);
    void *kernel = words[has_config];
    char **values = words[function->parameters / sizeof *words];
    if (threads < LEAST_THREADS || !values || is_given_up(kernel, false))
        return NONE;
    int64_t footprint = measure(kernel, values, threads);
    if (footprint == NONE)
        is_given_up(kernel, true);
    return footprint;
}
