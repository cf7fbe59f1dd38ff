#include "lifecycle.h"

#include <pthread.h>

#include "buffers.h"
#include "collector.h"
#include "drivers.h"
#include "flushes.h"
#include "host_memory.h"
#include "in_flight.h"
#include "kernels.h"
#include "polls.h"
#include "routes.h"
#include "tracer.h"
#include "user_events.h"

void recorder_open(void) {
    queues_sweep();
    journal_lock();
    journal_open();
    journal_unlock();
    collector_allow();
    routes_open();
}

void recorder_unhook(void) {
    collector_stop();
    in_flight_collect_all(); /* a shadow queue that is known to be idle needs no fence */
    routes_close();
}

/* Needs the lock. */
static void forget_all(Rows *events, Rows *devices) {
    in_flight_close(events);
    for (int32_t i = 0; i < journal.queues.count; i++)
        rows_append(devices, &queue_at(i)->device);
    buffers_close();
    blockers_close();
    host_memory_close();
    kernels_close();
    polls_close();
    journal_close();
}

void recorder_close(void) {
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

/* The driver's threads did not come along, so nothing here may call it. */
static void start_afresh(void) {
    Rows events = ROWS_OF(cl_event), devices = ROWS_OF(cl_device_id);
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
    pthread_atfork(journal_lock, journal_unlock, start_afresh);
}
