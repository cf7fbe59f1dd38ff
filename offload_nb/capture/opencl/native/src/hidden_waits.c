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

typedef struct {
    int frames;
    bool found;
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
    search->found = in_pyopencl(_Unwind_GetIP(frame));
    return search->found || ++search->frames == MAX_FRAMES ? _URC_END_OF_STACK : _URC_NO_REASON;
}

bool wait_is_hidden(void) {
    Search search = {0};
    if (holds_gil())
        _Unwind_Backtrace(inspect, &search);
    return search.found;
}
