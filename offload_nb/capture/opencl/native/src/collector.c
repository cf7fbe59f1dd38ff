#include "collector.h"

#include <pthread.h>

#include "in_flight.h"
#include "parents.h"
#include "queues.h"
#include "thread_start.h"

#define PERIOD (10 * MILLISECONDS)
enum { HIGH_RATE = 50 }; /* commands in a period */

static _Atomic enum { FORBIDDEN, ALLOWED, RUNNING } state;
static atomic_bool hurried;
static pthread_t thread;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t stopping = PTHREAD_COND_INITIALIZER;

/* Tells whether to go on. */
static bool rest(void) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += PERIOD;
    until.tv_sec += until.tv_nsec / (1000 * MILLISECONDS);
    until.tv_nsec %= 1000 * MILLISECONDS;
    pthread_mutex_lock(&lock);
    if (state == RUNNING)
        pthread_cond_timedwait(&stopping, &lock, &until);
    bool running = state == RUNNING;
    pthread_mutex_unlock(&lock);
    return running;
}

static void *run(void *unused) {
    for (int32_t seen = 0; rest();) {
        journal_lock();
        bool is_busy = journal.commands.count - seen >= HIGH_RATE;
        seen = journal.commands.count;
        journal_unlock();
        in_flight_collect_aside(!atomic_exchange(&hurried, false) && is_busy);
        queues_sweep();
        parents_check();
    }
    return unused;
}

void collector_wake(void) {
    if (state != ALLOWED)
        return;
    parents_guard_exit();
    pthread_mutex_lock(&lock);
    if (state == ALLOWED)
        state = thread_start(&thread, run, NULL) ? FORBIDDEN : RUNNING;
    pthread_mutex_unlock(&lock);
}

void collector_hurry(void) {
    hurried = true;
}

void collector_allow(void) {
    state = ALLOWED;
}

void collector_stop(void) {
    pthread_mutex_lock(&lock);
    bool running = state == RUNNING;
    state = FORBIDDEN;
    pthread_cond_signal(&stopping);
    pthread_mutex_unlock(&lock);
    if (running)
        pthread_join(thread, NULL);
}

void collector_after_fork(void) {
    state = FORBIDDEN;
    pthread_mutex_init(&lock, NULL);
    pthread_cond_init(&stopping, NULL);
}
