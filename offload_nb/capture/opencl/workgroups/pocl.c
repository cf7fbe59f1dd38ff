#define _GNU_SOURCE
#include "pocl.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>

#include "clock.h"
#include "pocl_binary.h"
#include "redirect.h"

typedef void Workgroup(void *arguments, const size_t *context, size_t x, size_t y, size_t z);

typedef struct {
    Workgroup *function;
    int variant;
} Wrapped;

/* PoCL keeps the functions it has loaded, so these last as long as the process. */
#define WRAPPERS 1024
static Wrapped wrapped[WRAPPERS];
static pthread_mutex_t wrapped_lock = PTHREAD_MUTEX_INITIALIZER;

static _Atomic(PoclLog *) current_log;
static atomic_int writers;

#define POCL_CLOCK CLOCK_MONOTONIC_RAW /* that of its events */

/* PoCL's compute units are its threads, which the system may move from core to core. */
static uint16_t thread_number(void) {
    static atomic_int threads;
    static _Thread_local int number;
    if (!number)
        number = ++threads;
    return (uint16_t)number;
}

static PoclLog *begin_writing(void) {
    writers++;
    return current_log;
}

static void end_writing(void) {
    writers--;
}

/* The context begins with the number of groups along each axis. */
__attribute__((noinline)) static void run(void *arguments, const size_t *counts, size_t x, size_t y,
                                          size_t z, const Wrapped *traced) {
    int64_t start = read_clock(POCL_CLOCK);
    traced->function(arguments, counts, x, y, z);
    int64_t end = read_clock(POCL_CLOCK);
    PoclLog *log = begin_writing();
    size_t row = log ? log->group_count++ : 0;
    if (log && row < log->capacity)
        log->groups[row] = (PoclGroup){
            .start = start,
            .end = end,
            .group = x + counts[0] * (y + counts[1] * z),
            .counts = {(uint32_t)counts[0], (uint32_t)counts[1], (uint32_t)counts[2]},
            .thread = thread_number(),
            .variant = (uint16_t)traced->variant,
        };
    end_writing();
}

/* C has no closures, so there is a function for each entry of `wrapped`: 0x000 to 0x3ff. */
// clang-format off
#define TIMES_16(F, n) F(n##0) F(n##1) F(n##2) F(n##3) F(n##4) F(n##5) F(n##6) F(n##7)             \
                       F(n##8) F(n##9) F(n##a) F(n##b) F(n##c) F(n##d) F(n##e) F(n##f)
#define TIMES_64(F, n, a, b, c, d)                                                                 \
    TIMES_16(F, n##a) TIMES_16(F, n##b) TIMES_16(F, n##c) TIMES_16(F, n##d)
#define TIMES_256(F, n) TIMES_64(F, n, 0, 1, 2, 3) TIMES_64(F, n, 4, 5, 6, 7)                      \
                        TIMES_64(F, n, 8, 9, a, b) TIMES_64(F, n, c, d, e, f)
#define EACH_WRAPPER(F) TIMES_256(F, 0x0) TIMES_256(F, 0x1) TIMES_256(F, 0x2) TIMES_256(F, 0x3)
#define DEFINE(n)                                                                                  \
    static void wrapper_##n(void *arguments, const size_t *context, size_t x, size_t y, size_t z) {\
        run(arguments, context, x, y, z, &wrapped[n]);                                             \
    }
#define NAME(n) wrapper_##n,
EACH_WRAPPER(DEFINE)
static Workgroup *const wrappers[WRAPPERS] = {EACH_WRAPPER(NAME)};
// clang-format on

/* With every wrapper taken, the function runs as it is, and its launch shows no groups. */
static Workgroup *wrap(Workgroup *function, int variant) {
    pthread_mutex_lock(&wrapped_lock);
    size_t i = 0;
    while (i < WRAPPERS && wrapped[i].function &&
           (wrapped[i].function != function || wrapped[i].variant != variant))
        i++;
    if (i < WRAPPERS && !wrapped[i].function)
        wrapped[i] = (Wrapped){function, variant};
    pthread_mutex_unlock(&wrapped_lock);
    return i < WRAPPERS ? wrappers[i] : function;
}

static void log_load(int variant) {
    PoclLog *log = begin_writing();
    size_t row = log ? log->load_count++ : POCL_MAX_LOADS;
    if (row < POCL_MAX_LOADS)
        log->loads[row] = (PoclLoad){read_clock(POCL_CLOCK), variant};
    end_writing();
}

static bool names_workgroup(const char *name) {
    const char *suffix = strrchr(name, '_');
    return !strncmp(name, "_pocl_kernel_", 13) && !strcmp(suffix, "_workgroup");
}

static void *wrapping_dlsym(void *library, const char *name) {
    void *found = dlsym(library, name);
    Dl_info place;
    if (!found || !names_workgroup(name) || !dladdr(found, &place))
        return found;
    int variant = pocl_variant_of(place.dli_fname);
    if (variant < 0)
        return found;
    log_load(variant);
    return (void *)wrap((Workgroup *)found, variant);
}

bool pocl_start(PoclLog *log, size_t capacity) {
    /* Pages take memory only once they are written. */
    void *groups = mmap(NULL, (capacity + 1) * sizeof(PoclGroup), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (groups == MAP_FAILED)
        return false;
    log->groups = groups;
    log->capacity = capacity;
    /* Never undone: a traced kernel loaded late must be wrapped too, or it could never be traced
     * again. */
    redirect_import("libpocl", "dlsym", (void *)wrapping_dlsym);
    current_log = log;
    return true;
}

void pocl_stop(PoclLog *log) {
    if (atomic_compare_exchange_strong(&current_log, &log, NULL))
        while (writers)
            sched_yield();
}

void pocl_free(PoclLog *log) {
    pocl_stop(log);
    if (log->groups)
        munmap(log->groups, (log->capacity + 1) * sizeof(PoclGroup));
    log->groups = NULL;
}
