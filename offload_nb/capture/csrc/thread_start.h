#pragma once

#include <pthread.h>
#include <signal.h>

/* `pthread_create`, for a thread that takes no signals. Those are for the program's threads: Ctrl-C
 * must interrupt their system calls. */
static inline int thread_start(pthread_t *thread, void *(*run)(void *), void *argument) {
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int error = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return error;
}
