/* Keeping a thread of ours out of a fork's sight. Include it first, and once in an extension.
 *
 * Python counts the threads around a fork, and warns if there are several. Some versions count
 * only after the at-fork handlers, so the thread resumes when the frame that forked runs again.
 */
#pragma once

#include "frames.h"

#include <stdbool.h>

static const Frame *forking_frame;
static void (*resume_thread)(void);
static int resume_patience;

/* `pause` ends the thread, and tells whether there was one. */
static void pause_for_fork(bool (*pause)(void)) {
    PyThreadState *state = PyThreadState_Get();
    bool is_alone = !state->prev && !state->next;
    forking_frame = is_alone && pause() ? INNERMOST_FRAME(state) : NULL;
}

static int resume_in_forking_frame(void *Py_UNUSED(argument)) {
    const Frame *frame = INNERMOST_FRAME(PyThreadState_Get());
    while (frame && frame->previous != forking_frame)
        frame = frame->previous;
    if (!frame || !resume_patience-- || Py_AddPendingCall(resume_in_forking_frame, NULL))
        resume_thread();
    return 0;
}

/* `resume` does nothing unless the thread is paused. */
static void resume_after_fork(void (*resume)(void)) {
    resume_thread = resume;
    resume_patience = 10000;
    if (!forking_frame || Py_AddPendingCall(resume_in_forking_frame, NULL))
        resume();
}
