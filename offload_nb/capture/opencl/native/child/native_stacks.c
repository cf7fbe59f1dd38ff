/* Who is calling, in a process with no Python: the return addresses on the thread's stack.
 *
 * A row of `caller_stacks` has an executable file (see modules.h) as its `function`, and the
 * address of the call in that file as its `line`. Python turns them into source lines afterwards.
 *
 * Unwinding takes over a microsecond, so it is done once for each stack. We remember where on the
 * stack each return address lay, and know that stack again by finding them all in their places.
 */
#include <errno.h>
#include <unwind.h>

#include "modules.h"
#include "stacks.h"

enum { MAX_DEPTH = 64 };      /* the innermost frames are kept */
enum { MAX_STEPS = 1 << 18 }; /* frames of varying size can make any number */
enum { FIRST_STACK = -3 };    /* a step of FIRST_STACK - n ends at the row n, which may be NONE */

typedef struct {
    const uintptr_t *innermost; /* the place of the first return address that is wanted */
    const uintptr_t *places[MAX_DEPTH];
    uintptr_t addresses[MAX_DEPTH];
    int depth;
} Frames;

static Map steps; /* from the return addresses so far to the distance to the next, in words */

static uint64_t extended(uint64_t key, const uintptr_t *place) {
    return hash_word(hash_word(key, KEY(place)), *place);
}

static int64_t recognise(const uintptr_t *place) {
    for (uint64_t key = HASH_SEED;;) {
        int64_t step = map_get(&steps, key = extended(key, place));
        if (step < 0)
            return step;
        place += step;
    }
}

/* On x86 a call pushes its return address. Where it lies elsewhere, every call is unwound. */
static void remember(const Frames *frames, int32_t stack) {
    for (int i = 0; i < frames->depth; i++)
        if (*frames->places[i] != frames->addresses[i] ||
            (i ? frames->places[i] <= frames->places[i - 1] : *frames->places != frames->innermost))
            return;
    if (steps.count > MAX_STEPS)
        map_clear(&steps);
    uint64_t key = HASH_SEED;
    for (int i = 0; i < frames->depth; i++) {
        key = extended(key, frames->places[i]);
        bool is_last = i + 1 == frames->depth;
        map_set(&steps, key,
                is_last ? FIRST_STACK - stack : frames->places[i + 1] - frames->places[i]);
    }
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *state) {
    Frames *frames = state;
    const uintptr_t *place = (const uintptr_t *)_Unwind_GetCFA(context) - 1;
    if (!frames->depth && place < frames->innermost)
        return _URC_NO_REASON;
    if (!(frames->addresses[frames->depth] = _Unwind_GetIP(context)))
        return _URC_END_OF_STACK;
    frames->places[frames->depth++] = place;
    return frames->depth < MAX_DEPTH ? _URC_NO_REASON : _URC_END_OF_STACK;
}

__attribute__((noinline)) static int32_t unwind(const uintptr_t *innermost) {
    int programs_errno = errno;
    Frames frames = {.innermost = innermost};
    _Unwind_Backtrace(add_frame, &frames);
    int32_t stack = NONE;
    for (int i = frames.depth; i--;) {
        StackRow row = {.caller = stack};
        /* The return address itself may be on the next line. */
        if (module_locate(frames.addresses[i] - 1, &row.function, &row.line))
            stack = stack_table_push(&caller_stacks, row);
    }
    remember(&frames, stack);
    errno = programs_errno;
    return stack;
}

__attribute__((noinline)) int32_t stack_current(void) {
    const uintptr_t *innermost = (const uintptr_t *)__builtin_dwarf_cfa() - 1;
    int64_t step = recognise(innermost);
    int32_t stack = step == NONE ? unwind(innermost) : (int32_t)(FIRST_STACK - step);
    __asm__ volatile(""); /* a tail call would take this frame away */
    return stack;
}
