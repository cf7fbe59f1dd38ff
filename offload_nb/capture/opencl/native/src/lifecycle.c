#include "lifecycle.h"

#include <pthread.h>

#include "arguments.h"
#include "buffers.h"
#include "collector.h"
#include "drivers.h"
#include "flushes.h"
#include "host_memory.h"
#include "in_flight.h"
#include "kernels.h"
#include "parents.h"
#include "polls.h"
#include "routes.h"
#include "tracer.h"
#include "user_events.h"

static pthread_mutex_t changing = PTHREAD_MUTEX_INITIALIZER;
static bool is_hooked;
static struct Wish {
    bool open, sync;
    int64_t limit;
} wishes[USERS]; /* the journal's lock guards `sync` and `limit` */

static bool other_user_remains(User user) {
    return wishes[!user].open;
}

void recorder_open(User user) {
    pthread_mutex_lock(&changing);
    if (!other_user_remains(user)) {
        queues_sweep();
        journal_lock();
        journal_open();
        journal_unlock();
    }
    wishes[user].open = is_hooked = true;
    journal.epoch++;
    collector_allow();
    routes_open();
    pthread_mutex_unlock(&changing);
}

void recorder_configure(User user, int64_t limit, bool sync) {
    journal_lock();
    wishes[user].limit = limit;
    wishes[user].sync = sync;
    if (wishes[!user].limit > limit)
        limit = wishes[!user].limit;
    if (limit > journal.limit)
        journal.cut_at = NONE;
    journal.limit = limit;
    journal.sync = sync || wishes[!user].sync;
    journal_unlock();
}

static void unhook(void) {
    collector_stop();
    in_flight_collect_all(); /* a shadow queue that is known to be idle needs no fence */
    routes_close();
    is_hooked = false;
}

void recorder_unhook(User user) {
    pthread_mutex_lock(&changing);
    if (other_user_remains(user))
        in_flight_collect_all();
    else
        unhook();
    pthread_mutex_unlock(&changing);
}

/* Needs the lock. */
static void forget_all(Rows *events, Rows *devices) {
    in_flight_close(events);
    for (int32_t i = 0; i < journal.queues.count; i++)
        rows_append(devices, &queue_at(i)->device);
    arguments_close();
    buffers_close();
    blockers_close();
    host_memory_close();
    kernels_close();
    polls_close();
    journal_file_end(false);
    journal_close();
}

static void close_journal(void) {
    Rows events = ROWS_OF(cl_event), devices = ROWS_OF(cl_device_id);
    collecting_pause();
    journal_lock();
    forget_all(&events, &devices);
    journal_unlock();
    collecting_resume();
    for (int32_t i = 0; i < events.count; i++)
        DIRECT(clReleaseEvent, *(cl_event *)rows_at(&events, i));
    for (int32_t i = 0; i < devices.count; i++)
        DIRECT(clReleaseDevice, *(cl_device_id *)rows_at(&devices, i));
    rows_clear(&events);
    rows_clear(&devices);
    queues_sweep();
}

void recorder_close(User user) {
    pthread_mutex_lock(&changing);
    wishes[user].open = false;
    if (!other_user_remains(user)) {
        if (is_hooked)
            unhook();
        close_journal();
    } else if (user == FOR_PARENTS) {
        journal_lock();
        journal_file_end(true);
        journal_unlock();
    }
    recorder_configure(user, 0, false);
    pthread_mutex_unlock(&changing);
}

/* The driver's threads did not come along, so nothing here may call it. */
static void start_afresh(void) {
    Rows events = ROWS_OF(cl_event), devices = ROWS_OF(cl_device_id);
    pthread_mutex_init(&changing, NULL);
    memset(wishes, 0, sizeof wishes);
    is_hooked = false;
    parents_after_fork();
    routes_after_fork();
    queues_after_fork();
    in_flight_after_fork();
    collector_after_fork();
    flushes_after_fork();
    tracer_after_fork();
    forget_all(&events, &devices);
    rows_clear(&events);
    rows_clear(&devices);
    journal_unlock();
}

void recorder_guard_forks(void) {
    static atomic_bool guarded;
    if (!atomic_exchange(&guarded, true))
        pthread_atfork(journal_lock, journal_unlock, start_afresh);
}
