#include "frames.h"

#include <stdatomic.h>

#include "stacks.h"

enum { MAX_DEPTH = 256 };        /* the innermost frames are kept */
enum { LONG_LINE_TABLE = 4096 }; /* bytes */
enum { MISSES = 32 };            /* of unpinned code, between requests to pin it */

typedef struct {
    PyCodeObject *code;
    PyCodeAddressRange lines; /* where the latest search of its line table ended */
} Pin;

/* An instruction's address names a file and a line, but only while its code object lives: IPython
 * frees each statement's, and the next takes its place. So we remember addresses only in code that
 * we have pinned with a reference, which takes a caller that happens to hold the GIL. */
static Rows pins = ROWS_OF(Pin);
static Map pin_by_code;
static Map place_by_instruction; /* the function in the upper half, and the line in the lower */
static Map stack_by_instructions;
StackTable caller_stacks = EMPTY_STACK_TABLE;

static PyObject *running_threads, *kept_threads;
static void (*visit_stack)(void);

const bool stacks_are_python = true;

bool holds_gil(void) {
    PyThreadState *own = PyGILState_GetThisThreadState();
    return own && own == RUNNING_THREAD();
}

static atomic_bool pinning_requested;

static int pin_current_stack(void *Py_UNUSED(argument)) {
    pinning_requested = false;
    visit_stack();
    return 0;
}

/* Code may make all its calls without the GIL, as pyopencl's `enqueue_copy` does. The main thread
 * can pin it between two. That is worth asking for if the code is long, or keeps calling. */
static void request_pinning(const PyCodeObject *code) {
    static unsigned misses;
    bool pays = PyBytes_GET_SIZE(code->co_linetable) > LONG_LINE_TABLE || ++misses % MISSES == 0;
    if (visit_stack && pays && !atomic_exchange(&pinning_requested, true) &&
        Py_AddPendingCall(pin_current_stack, NULL))
        pinning_requested = false;
}

static Pin new_pin(PyCodeObject *code) {
    const uint8_t *table = (const uint8_t *)PyBytes_AS_STRING(code->co_linetable);
    return (Pin){code,
                 {.ar_start = -1,
                  .ar_line = -1,
                  .opaque = {.computed_line = code->co_firstlineno,
                             .lo_next = table,
                             .limit = table + PyBytes_GET_SIZE(code->co_linetable)}}};
}

/* NULL if it cannot be pinned now. */
static Pin *pin(PyCodeObject *code) {
    int32_t index = (int32_t)map_get(&pin_by_code, KEY(code));
    if (index != NONE)
        return rows_at(&pins, index);
    if (!holds_gil()) {
        request_pinning(code);
        return NULL;
    }
    Pin added = new_pin(code);
    if ((index = rows_append(&pins, &added)) == NONE)
        return NULL;
    Py_INCREF(code);
    map_set(&pin_by_code, KEY(code), index);
    return rows_at(&pins, index);
}

static Text text_of(PyObject *text) {
    return (Text){PyUnicode_DATA(text), (int32_t)PyUnicode_GET_LENGTH(text), PyUnicode_KIND(text)};
}

/* PyCode_Addr2Line searches from the start each time, which is quadratic over long code. */
static int64_t read_place(Frame *frame, Pin *pinned) {
    PyCodeObject *code = CODE(frame);
    int32_t function = stack_table_function(&caller_stacks, text_of(code->co_filename),
                                            text_of(code->co_qualname), code->co_firstlineno);
    int offset = _PyInterpreterFrame_LASTI(frame) * (int)sizeof(_Py_CODEUNIT);
    int line = pinned && offset >= 0 ? _PyCode_CheckLineNumber(offset, &pinned->lines)
                                     : PyCode_Addr2Line(code, offset);
    return (int64_t)((uint64_t)function << 32 | (uint32_t)(line > 0 ? line : code->co_firstlineno));
}

static int32_t intern_stack(Frame *frame, uint64_t key) {
    Frame *frames[MAX_DEPTH];
    int depth = 0;
    for (; frame && depth < MAX_DEPTH; frame = frame->previous)
        if (!_PyFrame_IsIncomplete(frame))
            frames[depth++] = frame;

    int32_t stack = NONE;
    bool all_pinned = true;
    while (depth--) {
        uint64_t instruction = KEY(INSTRUCTION(frames[depth]));
        int64_t place = map_get(&place_by_instruction, instruction);
        if (place == NONE) {
            Pin *pinned = pin(CODE(frames[depth]));
            place = read_place(frames[depth], pinned);
            if (pinned)
                map_set(&place_by_instruction, instruction, place);
            else
                all_pinned = false;
        }
        StackRow row = {
            .caller = stack, .function = (int32_t)(place >> 32), .line = (int32_t)place};
        stack = stack_table_push(&caller_stacks, row);
    }
    if (all_pinned)
        map_set(&stack_by_instructions, key, stack);
    return stack;
}

int32_t stack_current(void) {
    /* A child is recorded to its very end, while the interpreter takes its frames apart. */
    PyThreadState *state = Py_IsInitialized() ? PyGILState_GetThisThreadState() : NULL;
    Frame *innermost = state ? INNERMOST_FRAME(state) : NULL;
    uint64_t key = HASH_SEED;
    int depth = 0;
    for (Frame *frame = innermost; frame && depth++ < MAX_DEPTH; frame = frame->previous)
        key = hash_word(key, KEY(INSTRUCTION(frame)));
    int32_t stack = (int32_t)map_get(&stack_by_instructions, key);
    return stack != NONE ? stack : intern_stack(innermost, key);
}

StackTable stacks_copy(void) {
    return stack_table_copy(&caller_stacks);
}

void stacks_keep_thread(int32_t row) {
    if (!kept_threads || PyErr_Occurred())
        return;
    PyObject *ident = PyLong_FromUnsignedLong(PyThread_get_thread_ident());
    PyObject *thread = ident ? PyDict_GetItem(running_threads, ident) : NULL;
    PyObject *key = thread ? PyLong_FromLong(row) : NULL;
    if (key)
        PyDict_SetItem(kept_threads, key, thread);
    Py_XDECREF(ident);
    Py_XDECREF(key);
    PyErr_Clear(); /* at worst the thread goes unnamed */
}

void stacks_open(PyObject *running, PyObject *kept, void (*visit)(void)) {
    visit_stack = visit;
    Py_XSETREF(running_threads, Py_NewRef(running));
    Py_XSETREF(kept_threads, Py_NewRef(kept));
}

void stacks_close(void) {
    Rows unpinned = pins;
    pins = ROWS_OF(Pin);
    map_clear(&pin_by_code);
    map_clear(&place_by_instruction);
    map_clear(&stack_by_instructions);
    stack_table_clear(&caller_stacks);
    for (int32_t i = 0; i < unpinned.count; i++)
        Py_DECREF(((Pin *)rows_at(&unpinned, i))->code);
    rows_clear(&unpinned);
    Py_CLEAR(running_threads);
    Py_CLEAR(kept_threads);
}
