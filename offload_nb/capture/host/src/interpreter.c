#include "code_lines.h"

#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>

#include "interpreter.h"
#include "safe_copy.h"

#ifdef Py_GIL_DISABLED
#error "Without a GIL, threads run copies of the instructions, which the sampler cannot place."
#endif

enum { MAX_THREADS = 4096, PAGE = 4096 };
enum { FRAME_HEADER = offsetof(Frame, localsplus) };

static const PyInterpreterState *interpreter;
static const struct _gil_runtime_state *gil;
static uint64_t listed_id; /* how many thread states had been made at the latest complete listing */

void interpreter_open(void) {
    interpreter = PyInterpreterState_Get();
#if PY_VERSION_HEX >= 0x030C0000
    gil = interpreter->ceval.gil;
#else
    gil = &interpreter->runtime->ceval.gil;
#endif
}

bool is_in_gil(uintptr_t address) {
    return address - (uintptr_t)gil < sizeof *gil;
}

/* Where the thread keeps the address of its innermost frame. */
static uintptr_t frame_slot(const void *address, const PyThreadState *copy) {
#if PY_VERSION_HEX >= 0x030D0000
    (void)copy;
    return (uintptr_t)address + offsetof(PyThreadState, current_frame);
#else
    (void)address;
    return (uintptr_t)copy->cframe + offsetof(_PyCFrame, current_frame);
#endif
}

static uint64_t newest_id(void) {
    uint64_t id = 0;
    safe_copy(&id, &interpreter->threads.next_unique_id, sizeof id);
    return id;
}

bool interpreter_has_new_threads(void) {
    return newest_id() != listed_id;
}

void interpreter_threads(Rows *found) {
    const PyThreadState *at = NULL;
    listed_id = newest_id();
    safe_copy(&at, &interpreter->threads.head, sizeof at);
    for (int i = 0; at && i < MAX_THREADS; i++) {
        PyThreadState state;
        const Frame *frame;
        if (!safe_copy(&state, at, sizeof state) || state.interp != interpreter)
            break;
        /* Until a new thread runs, its state has no ids, or those of the thread that made it. */
        if (state.native_thread_id &&
            safe_copy(&frame, (void *)frame_slot(at, &state), sizeof frame) && frame)
            rows_append(found, &(PythonThread){at, state.id, state.thread_id,
                                               (pid_t)state.native_thread_id});
        else
            listed_id = 0;
        at = state.next;
    }
    if (at)
        listed_id = 0;
}

/* A thread's frames mostly lie side by side, so one copy of a page serves many, and shows them at
 * one instant. The slot is read with the first page for the same reason. */
typedef struct {
    const Frame *innermost;
    char bytes[PAGE];
    uintptr_t address;
} Page;

static bool copy_frame(Page *page, const Frame *frame, Frame *copy) {
    uintptr_t offset = (uintptr_t)frame % PAGE, address = (uintptr_t)frame - offset;
    if (offset + FRAME_HEADER > PAGE)
        return safe_copy(copy, frame, FRAME_HEADER);
    if (address != page->address && !safe_copy(page->bytes, (void *)address, PAGE))
        return false;
    page->address = address;
    memcpy(copy, page->bytes + offset, FRAME_HEADER);
    return true;
}

static bool copy_first_page(Page *page, uintptr_t slot) {
    if (!safe_copy(&page->innermost, (void *)slot, sizeof page->innermost))
        return false;
    page->address = (uintptr_t)page->innermost / PAGE * PAGE;
    struct iovec both[] = {{(void *)slot, sizeof page->innermost}, {(void *)page->address, PAGE}};
    return !page->innermost || safe_gather(page, both, 2);
}

/* Returns the depth, or NONE. */
static int copy_places(uintptr_t slot, Place *places) {
    static Page page;
    if (!copy_first_page(&page, slot))
        return NONE;
    int depth = 0, steps = 0;
    Frame frame = {.owner = FRAME_OWNED_BY_THREAD};
    for (const Frame *at = page.innermost; at && depth < MAX_DEPTH; at = frame.previous) {
        if (++steps > 3 * MAX_DEPTH || !copy_frame(&page, at, &frame))
            return NONE;
        if (frame.owner <= FRAME_OWNED_BY_FRAME_OBJECT) /* the others stand for calls from C */
            places[depth++] = (Place){.code = CODE(&frame), .instruction = INSTRUCTION(&frame)};
    }
    /* A generator that has just yielded has lost its caller. */
    return !frame.previous && frame.owner == FRAME_OWNED_BY_GENERATOR ? NONE : depth;
}

StackOutcome interpreter_stack(const PythonThread *thread, StackTable *table, int32_t *stack) {
    static Place places[MAX_DEPTH];
    PyThreadState state;
    if (!safe_copy(&state, thread->state, sizeof state) || state.id != thread->id ||
        state.interp != interpreter)
        return THREAD_GONE;
    int depth = copy_places(frame_slot(thread->state, &state), places);
    if (depth == NONE || !places_resolve(table, places, depth))
        return STACK_TORN;
    *stack = NONE;
    while (depth--)
        if (places[depth].function != NONE)
            *stack = stack_table_push(
                table, (StackRow){*stack, places[depth].function, places[depth].line});
    return STACK_READ;
}

void interpreter_forget(void) {
    places_forget();
    listed_id = 0;
}
