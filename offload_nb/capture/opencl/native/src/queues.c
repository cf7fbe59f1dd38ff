#include "queues.h"

#include <pthread.h>
#include <stdlib.h>

#include "drivers.h"
#include "in_flight.h"

enum { MAX_PROPERTIES = 32 };

/* Anyone adds at the front, and only the thread that is `sweeping` removes. */
static Queue *queues;
static pthread_mutex_t sweeping = PTHREAD_MUTEX_INITIALIZER;
static Map queue_by_handle;

Queue *queue_find(cl_command_queue handle) {
    int64_t found = map_get(&queue_by_handle, KEY(handle));
    return found == NONE ? NULL : (Queue *)(intptr_t)found;
}

static Queue *describe(cl_command_queue handle) {
    Queue facts = {.original = handle, .fences = ROWS_OF(cl_event)}, *queue;
    if (!QUERY(clGetCommandQueueInfo, handle, CL_QUEUE_CONTEXT, &facts.context) ||
        !QUERY(clGetCommandQueueInfo, handle, CL_QUEUE_DEVICE, &facts.device) ||
        !QUERY(clGetCommandQueueInfo, handle, CL_QUEUE_PROPERTIES, &facts.properties) ||
        !(queue = malloc(sizeof *queue)))
        return NULL;
    *queue = facts;
    DIRECT(clRetainCommandQueue, handle);
    return queue;
}

static void destroy(Queue *queue) {
    if (queue->shadow)
        DIRECT(clReleaseCommandQueue, queue->shadow);
    DIRECT(clReleaseCommandQueue, queue->original);
    rows_clear(&queue->fences);
    free(queue);
}

/* The record, new if need be, with one more user. */
static Queue *adopt(cl_command_queue handle) {
    Queue *described = describe(handle);
    journal_lock();
    Queue *queue = queue_find(handle);
    if (!queue && described) {
        queue = described;
        queue->next = queues;
        queues = queue;
        map_set(&queue_by_handle, KEY(handle), (intptr_t)queue);
    }
    if (queue)
        queue->users++;
    journal_unlock();
    if (described && described != queue)
        destroy(described);
    return queue;
}

/* The driver is asked now, since a child's may be gone when its journal is read. */
static void describe_device(JournalId id, cl_device_id device) {
    /* `platforms.py` names these. */
    static const cl_uint queries[] = {0x1000, 0x1002, 0x102B, 0x102D, 0x1031, 0x1035};
    for (size_t i = 0; i < sizeof queries / sizeof *queries; i++) {
        char answer[1024];
        size_t size;
        if (DIRECT(clGetDeviceInfo, device, queries[i], sizeof answer, answer, &size) ||
            !journal_lock_if(id))
            continue;
        DeviceFactRow row = {device, (int32_t)queries[i], journal_text(answer, size, 0)};
        rows_append(&journal.device_facts, &row);
        journal_unlock();
    }
}

static bool is_described(cl_device_id device) {
    bool found = false;
    journal_lock();
    for (int32_t i = 0; i < journal.device_facts.count && !found; i++)
        found = ((DeviceFactRow *)rows_at(&journal.device_facts, i))->device == device;
    journal_unlock();
    return found;
}

static void give_row(JournalId id, Queue *queue) {
    bool used = false;
    DIRECT(clRetainDevice, queue->device); /* or another part of a device may get its handle */
    if (!is_described(queue->device))
        describe_device(id, queue->device);
    journal_lock();
    if (journal.id == id && queue->journal != id) {
        QueueRow row = {queue->device, .in_flight = {NONE, NONE}, .latest = NONE,
                        .in_order = queue_in_order(queue),
                        .stalls = driver_of(queue->original)->traits.stalls_on_user_event};
        queue->row = rows_append(&journal.queues, &row);
        used = queue->row != NONE;
        queue->journal = used ? id : 0;
        queue->routing = (struct Routing){.thread = NONE};
    }
    journal_unlock();
    if (!used)
        DIRECT(clReleaseDevice, queue->device);
}

Queue *queue_lock(JournalId id, cl_command_queue handle) {
    if (!handle || !journal_lock_if(id))
        return NULL;
    Queue *queue = queue_find(handle);
    if (queue && queue->journal == id)
        return queue;
    journal_unlock();

    if (!(queue = adopt(handle)))
        return NULL;
    give_row(id, queue);
    journal_lock();
    queue->users--;
    if (journal.id == id && queue->journal == id)
        return queue;
    journal_unlock();
    return NULL;
}

/* Since OpenCL 3.0 a queue tells all its properties, such as its priority. */
static cl_command_queue create_shadow(const Queue *queue, cl_int *error) {
    Driver *driver = driver_of(queue->original);
    cl_ulong flags = queue->properties | CL_QUEUE_PROFILING_ENABLE;
    if (!REAL(driver, clCreateCommandQueueWithProperties))
        return REAL(driver, clCreateCommandQueue)(queue->context, queue->device, flags, error);

    cl_ulong given[MAX_PROPERTIES] = {0}, wanted[MAX_PROPERTIES + 3] = {CL_QUEUE_PROPERTIES, flags};
    (void)QUERY(clGetCommandQueueInfo, queue->original, CL_QUEUE_PROPERTIES_ARRAY, &given);
    for (int from = 0, to = 2; from < MAX_PROPERTIES && given[from]; from += 2)
        if (given[from] != CL_QUEUE_PROPERTIES) {
            wanted[to++] = given[from];
            wanted[to++] = given[from + 1];
        }
    return REAL(driver, clCreateCommandQueueWithProperties)(queue->context, queue->device, wanted,
                                                            error);
}

bool queue_make_shadow(Queue *queue, cl_int *error) {
    journal_lock();
    bool exists = queue->shadow;
    journal_unlock();
    cl_command_queue shadow = exists ? NULL : create_shadow(queue, error);
    if (!shadow)
        return exists;
    journal_lock();
    bool first = !queue->shadow;
    if (first) {
        queue->shadow = shadow;
        map_set(&queue_by_handle, KEY(shadow), (intptr_t)queue);
    }
    journal_unlock();
    if (!first)
        DIRECT(clReleaseCommandQueue, shadow);
    return true;
}

void queue_keep_fence(Queue *queue, cl_event fence) {
    journal_lock();
    rows_append(&queue->fences, &fence);
    journal_unlock();
}

void queues_visit(void (*visit)(Queue *)) {
    journal_lock();
    for (Queue *queue = queues; queue; queue = queue->next) {
        if (!journal.id || queue->journal != journal.id)
            continue;
        queue->users++;
        journal_unlock();
        visit(queue);
        journal_lock();
        queue->users--;
    }
    journal_unlock();
}

static void release_ended_fences(Queue *queue) {
    journal_lock();
    Rows fences = ROWS_OF(cl_event);
    if (!queue->users) { /* or one of them may still be looking at its fence */
        fences = queue->fences;
        queue->fences = ROWS_OF(cl_event);
    }
    journal_unlock();
    for (int32_t i = 0; i < fences.count; i++) {
        cl_event fence = *(cl_event *)rows_at(&fences, i);
        if (event_status(fence) > CL_COMPLETE)
            queue_keep_fence(queue, fence);
        else
            DIRECT(clReleaseEvent, fence);
    }
    rows_clear(&fences);
}

static bool only_we_hold(cl_command_queue handle) {
    cl_uint count;
    return QUERY(clGetCommandQueueInfo, handle, CL_QUEUE_REFERENCE_COUNT, &count) && count == 1;
}

static void unlink_queue(Queue *queue) {
    Queue **link = &queues;
    while (*link != queue)
        link = &(*link)->next;
    *link = queue->next;
    map_set(&queue_by_handle, KEY(queue->original), NONE);
    map_set(&queue_by_handle, KEY(queue->shadow), NONE);
}

/* Returns the next queue. */
static Queue *sweep(Queue *queue) {
    release_ended_fences(queue);
    journal_lock();
    cl_command_queue shadow = queue->shadow;
    journal_unlock();
    bool dropped = only_we_hold(queue->original) && (!shadow || only_we_hold(shadow));

    journal_lock();
    Queue *next = queue->next;
    bool idle = !queue->users && !queue->fences.count && !queue->routing.barrier;
    bool useful = queue->shadow || (journal.id && queue->journal == journal.id);
    bool done = idle && (dropped || !useful);
    if (done)
        unlink_queue(queue);
    journal_unlock();
    if (done)
        destroy(queue);
    return next;
}

void queues_sweep(void) {
    if (pthread_mutex_trylock(&sweeping))
        return;
    journal_lock();
    Queue *queue = queues;
    journal_unlock();
    while (queue)
        queue = sweep(queue);
    pthread_mutex_unlock(&sweeping);
}

/* The driver's threads did not come along, so its objects cannot even be released. */
void queues_after_fork(void) {
    pthread_mutex_init(&sweeping, NULL);
    queues = NULL;
    map_clear(&queue_by_handle);
}
