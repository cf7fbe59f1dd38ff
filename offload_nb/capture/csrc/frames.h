/* CPython's private layout of frames, from 3.11 on. Include this first. */
#pragma once

#define Py_BUILD_CORE_MODULE
#include <Python.h>
#if PY_VERSION_HEX >= 0x030E0000
#include <internal/pycore_interpframe.h>
#else
#include <internal/pycore_frame.h>
#endif

typedef _PyInterpreterFrame Frame;

/* These follow no pointer in a frame, so they work on a copy too. */
#if PY_VERSION_HEX >= 0x030E0000
#define CODE(frame) ((PyCodeObject *)((frame)->f_executable.bits & ~(uintptr_t)3))
#elif PY_VERSION_HEX >= 0x030D0000
#define CODE(frame) ((PyCodeObject *)(frame)->f_executable)
#else
#define CODE(frame) ((frame)->f_code)
#endif

#if PY_VERSION_HEX >= 0x030D0000
#define RUNNING_THREAD PyThreadState_GetUnchecked
#define INNERMOST_FRAME(state) ((state)->current_frame)
#define INSTRUCTION(frame) ((frame)->instr_ptr)
#else
#define RUNNING_THREAD _PyThreadState_UncheckedGet
#define INNERMOST_FRAME(state) ((state)->cframe->current_frame)
#define INSTRUCTION(frame) ((frame)->prev_instr)
#endif
