/* What Python sees of the recorder. `_hooks.pyi` describes each function.
 *
 * Whatever calls a driver here first lets go of the GIL: the driver may be running a callback
 * that needs it.
 */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "calls.h"
#include "drivers.h"
#include "in_flight.h"
#include "lifecycle.h"
#include "methods.h"
#include "parents.h"
#include "platforms.h"
#include "routes.h"
#include "stacks.h"
#include "tracer.h"
#include "user_events.h"

static void without_gil(void (*action)(void)) {
    PyThreadState *state = PyEval_SaveThread();
    action();
    PyEval_RestoreThread(state);
}

PROCEDURE(attach) {
    PyThreadState *state = PyEval_SaveThread();
    bool any_new = platforms_attach();
    PyEval_RestoreThread(state);
    return PyBool_FromLong(any_new);
}

FUNCTION(listen) {
    const char *layer;
    return PyArg_ParseTuple(args, "y", &layer) ? PyBool_FromLong(platforms_listen(layer)) : NULL;
}

FUNCTION(is_in_loader) {
    void *function = PyLong_AsVoidPtr(args);
    return PyErr_Occurred() ? NULL : PyBool_FromLong(is_in_loader(function));
}

PROCEDURE(platforms) {
    PlatformFacts found[MAX_PLATFORMS];
    journal_lock();
    int count = platforms_describe(found);
    journal_unlock();
    return PyBytes_FromStringAndSize((char *)found, count * (Py_ssize_t)sizeof *found);
}

PROCEDURE(find_parents) {
    parents_find();
    Py_RETURN_NONE;
}

static void visit_stack(void) {
    if (journal_lock_if(journal.id)) {
        stack_current();
        journal_unlock();
    }
}

static void as_python(void (*action)(User)) {
    PyThreadState *state = PyEval_SaveThread();
    action(FOR_PYTHON);
    PyEval_RestoreThread(state);
}

/* A parent may start to record at any moment, so a process that has one keeps its stacks. */
static void forget_stacks(void) {
    if (!parent_count)
        stacks_close();
}

FUNCTION(open) {
    PyObject *running, *kept;
    if (!PyArg_ParseTuple(args, "O!O!", &PyDict_Type, &running, &PyDict_Type, &kept))
        return NULL;
    forget_stacks(); /* a forked child still has its parent's */
    stacks_open(running, kept, visit_stack);
    as_python(recorder_open);
    Py_RETURN_NONE;
}

PROCEDURE(unhook) {
    as_python(recorder_unhook);
    Py_RETURN_NONE;
}

PROCEDURE(close) {
    as_python(recorder_close);
    forget_stacks();
    Py_RETURN_NONE;
}

FUNCTION(configure) {
    long long limit;
    int sync;
    if (!PyArg_ParseTuple(args, "Lp", &limit, &sync))
        return NULL;
    recorder_configure(FOR_PYTHON, limit, sync);
    Py_RETURN_NONE;
}

PROCEDURE(new_epoch) {
    journal.epoch++;
    Py_RETURN_NONE;
}

FUNCTION(trace_workgroups) {
    if (args == Py_None) {
        without_gil(tracer_detach);
        Py_RETURN_NONE;
    }
    TracerApi *api = PyCapsule_GetPointer(args, TRACER_API_CAPSULE);
    if (!api)
        return NULL;
    tracer_attach(api);
    Py_RETURN_NONE;
}

PROCEDURE(now) {
    return PyLong_FromLongLong(now());
}

/* Python objects are made only after unlocking: making one can free another, which calls a hook. */
PROCEDURE(mark) {
    journal_lock();
    stack_current(); /* pins the callers' code, for the sake of calls made without the GIL */
    int32_t thread = thread_row(), oldest = in_flight_oldest();
    Journal seen = journal;
    long long time = now();
    journal_unlock();
    return Py_BuildValue("LiLiiiiiiii", time, thread, (long long)seen.cut_at, oldest,
                         seen.calls.count, seen.commands.count, seen.depends.count,
                         seen.awaits.count, seen.host_memory.count, seen.polls.count,
                         seen.costs.count);
}

static const Rows *table_named(const char *wanted) {
#define MATCH(name, type)                                                                          \
    if (!strcmp(wanted, #name))                                                                    \
        return &journal.name;
    JOURNAL_TABLES(MATCH)
    PyErr_Format(PyExc_KeyError, "the journal has no table %s", wanted);
    return NULL;
}

FUNCTION(read) {
    const char *name;
    int first, stop = INT_MAX;
    if (!PyArg_ParseTuple(args, "si|i", &name, &first, &stop))
        return NULL;
    const Rows *table = table_named(name);
    if (!table)
        return NULL;
    journal_lock();
    stop = Py_MIN(stop, table->count);
    journal_unlock();
    size_t size = 0 <= first && first < stop ? (stop - first) * table->row_size : 0;
    PyObject *bytes = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)size);
    if (bytes && size) {
        journal_lock();
        memcpy(PyByteArray_AS_STRING(bytes), rows_at(table, first), size);
        journal_unlock();
    }
    return bytes;
}

PROCEDURE(stacks) {
    journal_lock();
    StackTable copy = stacks_copy();
    journal_unlock();
    return stack_table_export(&copy);
}

PROCEDURE(collect) {
    without_gil(in_flight_collect_all);
    Py_RETURN_NONE;
}

PROCEDURE(flush) {
    without_gil(routes_flush);
    Py_RETURN_NONE;
}

PROCEDURE(mark_queues) {
    without_gil(routes_mark);
    Py_RETURN_NONE;
}

PROCEDURE(plainly_ended) {
    PyThreadState *state = PyEval_SaveThread();
    bool ended = in_flight_plainly_ended();
    PyEval_RestoreThread(state);
    return PyBool_FromLong(ended);
}

FUNCTION(wait) {
    int command;
    long long patience;
    if (!PyArg_ParseTuple(args, "iL", &command, &patience))
        return NULL;
    PyThreadState *state = PyEval_SaveThread();
    bool ended;
    for (int64_t since = now();
         !(ended = command_has_ended(journal.id, command)) && now() - since < patience;)
        pause_polling(since);
    PyEval_RestoreThread(state);
    return PyBool_FromLong(ended);
}

FUNCTION(record_final_wait) {
    long long start;
    Py_buffer commands;
    if (!PyArg_ParseTuple(args, "Ly*", &start, &commands))
        return NULL;
    Call call;
    call_begin(&call, CALL_FINAL_WAIT);
    call.facts.flags = FLAG_FINAL;
    call_backdate(&call, start);
    if (call_lock(&call)) {
        for (size_t i = 0; i < commands.len / sizeof(int32_t); i++)
            rows_append(&journal.awaits, &(WaitRow){call.row, ((int32_t *)commands.buf)[i]});
        journal_unlock();
    }
    call_end(&call, CL_SUCCESS);
    PyBuffer_Release(&commands);
    Py_RETURN_NONE;
}

static const char *const function_names[CALL_FINAL_WAIT + 1] = {
#define CALLED(slot, result, name, parameters) [slot] = #name,
#define HOOKED CALLED
#define RESIDENT CALLED
#include "functions.def"
    [CALL_FENCE] = "fence",

    [CALL_TRACE] = "trace work-groups",
    [CALL_COLLECT] = "read timestamps",
    [CALL_FINAL_WAIT] = "final wait",
};

PROCEDURE(function_names) {
    PyObject *names = PyTuple_New(Py_ARRAY_LENGTH(function_names));
    for (Py_ssize_t i = 0; names && i < PyTuple_GET_SIZE(names); i++) {
        PyObject *name = PyUnicode_FromString(function_names[i] ? function_names[i] : "");
        if (name)
            PyTuple_SET_ITEM(names, i, name);
        else
            Py_CLEAR(names);
    }
    return names;
}

PROCEDURE(row_sizes) {
#define FORMAT(name, type) "sn"
#define ITEM(name, type) , #name, (Py_ssize_t)sizeof(type)
    return Py_BuildValue("{" JOURNAL_TABLES(FORMAT) "}" JOURNAL_TABLES(ITEM));
}

static PyMethodDef methods[] = {
    METHOD(attach, METH_NOARGS),
    METHOD(listen, METH_VARARGS),
    METHOD(is_in_loader, METH_O),
    METHOD(platforms, METH_NOARGS),
    METHOD(find_parents, METH_NOARGS),
    METHOD(open, METH_VARARGS),
    METHOD(unhook, METH_NOARGS),
    METHOD(close, METH_NOARGS),
    METHOD(configure, METH_VARARGS),
    METHOD(new_epoch, METH_NOARGS),
    METHOD(trace_workgroups, METH_O),
    METHOD(now, METH_NOARGS),
    METHOD(mark, METH_NOARGS),
    METHOD(read, METH_VARARGS),
    METHOD(stacks, METH_NOARGS),
    METHOD(collect, METH_NOARGS),
    METHOD(flush, METH_NOARGS),
    METHOD(mark_queues, METH_NOARGS),
    METHOD(plainly_ended, METH_NOARGS),
    METHOD(wait, METH_VARARGS),
    METHOD(record_final_wait, METH_VARARGS),
    METHOD(function_names, METH_NOARGS),
    METHOD(row_sizes, METH_NOARGS),
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_hooks", .m_size = -1,
                                 .m_methods = methods};

PyMODINIT_FUNC PyInit__hooks(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module && (PyModule_AddIntConstant(module, "EARLIER_PATIENCE_NS", EARLIER_PATIENCE) ||
                   PyModule_AddIntConstant(module, "ARGUMENT_GAP_NS", ARGUMENT_GAP)))
        Py_CLEAR(module);
    if (module)
        recorder_guard_forks();
    return module;
}
