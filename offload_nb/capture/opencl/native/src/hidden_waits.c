/* pyopencl lets go of the GIL for every wait but that one. Another library might wait while it
 * holds the GIL, so we also look at who called. */
#define _GNU_SOURCE
#include "hidden_waits.h"

#include <dlfcn.h>
#include <string.h>
#include <unwind.h>

#include "containers.h"
#include "stacks.h"

/* Enough to get past this function, the hook, the loader and a layer. */
enum { MAX_FRAMES = 6 };

static Map is_in_pyopencl; /* by return address; the GIL guards it */

/* Unwinding takes microseconds, so we know the latest such wait again by two return addresses: the
 * hook's, and pyopencl's own in its place on the stack. The GIL guards this too. */
static struct {
    uintptr_t hook_caller, address;
    ptrdiff_t distance; /* in words, from our own frame */
} latest;

typedef struct {
    int frames;
    uintptr_t address; /* the one in pyopencl, or 0 */
    const uintptr_t *place;
} Search;

static bool in_pyopencl(uintptr_t address) {
    int64_t known = map_get(&is_in_pyopencl, address);
    if (known == NONE) {
        Dl_info library;
        known = dladdr((void *)address, &library) && library.dli_fname &&
                strstr(library.dli_fname, "pyopencl/_cl.");
        map_set(&is_in_pyopencl, address, known);
    }
    return known;
}

static _Unwind_Reason_Code inspect(struct _Unwind_Context *frame, void *state) {
    Search *search = state;
    if (!in_pyopencl(_Unwind_GetIP(frame)))
        return ++search->frames == MAX_FRAMES ? _URC_END_OF_STACK : _URC_NO_REASON;
    search->address = _Unwind_GetIP(frame);
    search->place = (const uintptr_t *)_Unwind_GetCFA(frame) - 1; /* on x86 */
    return _URC_END_OF_STACK;
}

__attribute__((noinline, no_sanitize("address"))) bool wait_is_hidden(const void *hook_caller) {
    const uintptr_t *own = __builtin_frame_address(0);
    if (!holds_gil())
        return false;
    if (KEY(hook_caller) == latest.hook_caller && own[latest.distance] == latest.address)
        return true;
    Search search = {0};
    _Unwind_Backtrace(inspect, &search);
    if (search.address && *search.place == search.address) {
        latest.hook_caller = KEY(hook_caller);
        latest.address = search.address;
        latest.distance = search.place - own;
    }
    return search.address;
}
