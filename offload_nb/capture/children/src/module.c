/* The recording process's side of `control.h`. `_watch.pyi` describes each function. */
#define PY_SSIZE_T_CLEAN
#include "forking.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "methods.h"
#include "watcher.h"

static Control *control;
static int page = -1, ends[2] = {-1, -1};
static int *const descriptors[] = {&page, &ends[0], &ends[1]};
static struct stat identities[3];
static char name[64];
static PyObject *on_event;

/* A program may close descriptors that it did not open, and get their numbers for others. */
static bool is_ours(size_t which) {
    struct stat found;
    return *descriptors[which] >= 0 && !fstat(*descriptors[which], &found) &&
           found.st_ino == identities[which].st_ino && found.st_dev == identities[which].st_dev;
}

static void disconnect(void) {
    if (control)
        munmap(control, sizeof *control);
    control = NULL;
    for (size_t i = 0; i < Py_ARRAY_LENGTH(descriptors); i++) {
        if (is_ours(i))
            close(*descriptors[i]);
        *descriptors[i] = -1;
    }
}

FUNCTION(open) {
    enum { CLOSE_ON_EXEC = 1 }; /* older C libraries lack memfd_create */
    const char *token;
    if (!PyArg_ParseTuple(args, "s", &token))
        return NULL;
    disconnect();
    snprintf(name, sizeof name, CONTROL_PREFIX "%s", token);
    page = (int)syscall(SYS_memfd_create, name, CLOSE_ON_EXEC);
    void *mapping = page < 0 || fchmod(page, 0600) || ftruncate(page, sizeof *control) ||
                            pipe2(ends, O_CLOEXEC | O_NONBLOCK)
                        ? MAP_FAILED
                        : mmap(NULL, sizeof *control, PROT_READ | PROT_WRITE, MAP_SHARED, page, 0);
    if (mapping == MAP_FAILED)
        PyErr_SetFromErrno(PyExc_OSError);
    for (size_t i = 0; i < 3; i++)
        fstat(*descriptors[i], &identities[i]);
    if (mapping == MAP_FAILED) {
        disconnect();
        return NULL;
    }
    control = mapping;
    control->pipe = ends[1];
    return Py_BuildValue("ii", page, ends[1]);
}

PROCEDURE(is_open) {
    return PyBool_FromLong(is_ours(0) && is_ours(1) && is_ours(2));
}

static bool is_of_interest(const char *event, PyObject *arguments) {
    if (!strcmp(event, "os.putenv")) {
        PyObject *variable = PyTuple_GET_SIZE(arguments) ? PyTuple_GET_ITEM(arguments, 0) : Py_None;
        return PyBytes_Check(variable) && !strcmp(PyBytes_AS_STRING(variable), "OCL_ICD_VENDORS");
    }
    return !strcmp(event, "subprocess.Popen") || !strcmp(event, "os.system") ||
           !strcmp(event, "os.exec") || !strcmp(event, "os.posix_spawn");
}

/* Python calls this at every audited event for the rest of the process's life. */
static int audit(const char *event, PyObject *arguments, void *Py_UNUSED(data)) {
    if (!on_event || !is_of_interest(event, arguments))
        return 0;
    PyObject *callback = Py_NewRef(on_event);
    PyThreadState_EnterTracing(PyThreadState_Get()); /* so that a debugger does not step in */
    PyObject *result = PyObject_CallFunction(callback, "sO", event, arguments);
    PyThreadState_LeaveTracing(PyThreadState_Get());
    Py_DECREF(callback);
    Py_XDECREF(result);
    if (!result && PyErr_ExceptionMatches(PyExc_Exception))
        PyErr_Clear(); /* our failure must not stop the program from starting */
    return PyErr_Occurred() ? -1 : 0;
}

FUNCTION(start) {
    static bool audited;
    const char *folder;
    PyObject *callback;
    if (!PyArg_ParseTuple(args, "yO", &folder, &callback))
        return NULL;
    if (!audited && PySys_AddAuditHook(audit, NULL))
        return NULL;
    audited = true;
    Py_XSETREF(on_event, Py_NewRef(callback));
    snprintf(control->folder, sizeof control->folder, "%s", folder);
    watcher_start(control, ends[0], name + strlen(CONTROL_PREFIX));
    control->max_calls = 0;
    control->generation |= 1;
    Py_RETURN_NONE;
}

FUNCTION(configure) {
    long long max_calls;
    int sync;
    if (!PyArg_ParseTuple(args, "Lp", &max_calls, &sync))
        return NULL;
    control->max_calls = max_calls;
    control->sync = sync;
    control->version++;
    Py_RETURN_NONE;
}

PROCEDURE(stop) {
    Py_CLEAR(on_event);
    if (control && control->generation & 1) {
        control->generation++;
        control->version++;
        watcher_stop();
    }
    Py_RETURN_NONE;
}

PROCEDURE(joins) {
    return PyLong_FromUnsignedLong(control->sent);
}

FUNCTION(look) {
    size_t count;
    Descendant *found = watcher_look(args == Py_True, &count);
    PyObject *rows = PyBytes_FromStringAndSize((char *)found, (Py_ssize_t)(count * sizeof *found));
    free(found);
    return rows;
}

/* `self` is the real one. Being in C, this adds no frame to a stack or a traceback. */
static PyObject *noting_waitpid(PyObject *self, PyObject *args) {
    PyObject *result = PyObject_CallObject(self, args);
    int pid, status;
    if (result && !PyArg_ParseTuple(result, "ii", &pid, &status))
        PyErr_Clear();
    else if (result && control && pid > 0 && (WIFEXITED(status) || WIFSIGNALED(status)))
        watcher_note_end(pid, status);
    return result;
}

FUNCTION(noting) {
    static PyMethodDef definition = {"waitpid", noting_waitpid, METH_VARARGS, NULL};
    return PyCFunction_New(&definition, args);
}

PROCEDURE(pause) {
    pause_for_fork(watcher_pause);
    Py_RETURN_NONE;
}

PROCEDURE(resume) {
    resume_after_fork(watcher_resume);
    Py_RETURN_NONE;
}

PROCEDURE(after_fork) {
    watcher_after_fork();
    disconnect();
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    METHOD(open, METH_VARARGS),
    METHOD(is_open, METH_NOARGS),
    METHOD(start, METH_VARARGS),
    METHOD(configure, METH_VARARGS),
    METHOD(stop, METH_NOARGS),
    METHOD(joins, METH_NOARGS),
    METHOD(look, METH_O),
    METHOD(noting, METH_O),
    METHOD(pause, METH_NOARGS),
    METHOD(resume, METH_NOARGS),
    METHOD(after_fork, METH_NOARGS),
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_watch", .m_size = -1,
                                 .m_methods = methods};

PyMODINIT_FUNC PyInit__watch(void) {
    return PyModule_Create(&definition);
}
