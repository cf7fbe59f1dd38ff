/* Contexts and queues, and the hooks that stay in place for the sake of shadow queues. */
#include "extensions.h"
#include "flushes.h"
#include "hooks.h"
#include "host_memory.h"
#include "in_flight.h"
#include "polls.h"
#include "routes.h"
#include "stacks.h"

/* It starts a driver's devices. Like the loader's start, it is recorded for compiled programs. */
cl_int hook_clGetDeviceIDs(cl_platform_id platform, cl_ulong type, cl_uint room,
                           cl_device_id *devices, cl_uint *count) {
    if (stacks_are_python)
        return DIRECT(clGetDeviceIDs, platform, type, room, devices, count);
    Call call;
    call_begin(&call, SLOT_clGetDeviceIDs);
    cl_int error = DIRECT(clGetDeviceIDs, platform, type, room, devices, count);
    call_end(&call, CL_SUCCESS); /* having no device of a type is an answer, and not a failure */
    return error;
}

static cl_context create_context_from_type(Driver *driver, const intptr_t *properties,
                                           cl_ulong type, ContextCallback *callback, void *data,
                                           cl_int *error_out) {
    Call call;
    cl_int error;
    call_begin(&call, SLOT_clCreateContextFromType);
    cl_context context =
        REAL(driver, clCreateContextFromType)(properties, type, callback, data, &error);
    call_stop(&call, error);
    return call_return(&call, context, error_out);
}

#define FROM_TYPE_HOOK(name, n)                                                                    \
    cl_context name(const intptr_t *properties, cl_ulong type, ContextCallback *callback,          \
                    void *data, cl_int *error_out) {                                               \
        return create_context_from_type(&drivers[n], properties, type, callback, data, error_out); \
    }

FROM_TYPE_HOOK(hook_clCreateContextFromType, 0)
FROM_TYPE_HOOK(from_type_1, 1)
FROM_TYPE_HOOK(from_type_2, 2)
FROM_TYPE_HOOK(from_type_3, 3)
FROM_TYPE_HOOK(from_type_4, 4)
FROM_TYPE_HOOK(from_type_5, 5)
FROM_TYPE_HOOK(from_type_6, 6)
FROM_TYPE_HOOK(from_type_7, 7)

clCreateContextFromType_fn *const context_from_type_hooks[MAX_DRIVERS] = {
    hook_clCreateContextFromType,
    from_type_1,
    from_type_2,
    from_type_3,
    from_type_4,
    from_type_5,
    from_type_6,
    from_type_7};

/* As the loader chooses it: by the platform among the properties, or else by the first device. */
static Driver *driver_of_context(const intptr_t *properties, const cl_device_id *devices) {
    for (; properties && *properties; properties += 2)
        if (*properties == CL_CONTEXT_PLATFORM)
            return driver_of((void *)properties[1]);
    return driver_of(devices ? devices[0] : NULL);
}

cl_context hook_clCreateContext(const intptr_t *properties, cl_uint count,
                                const cl_device_id *devices, ContextCallback *callback, void *data,
                                cl_int *error_out) {
    Call call;
    cl_int error;
    Driver *driver = driver_of_context(properties, count ? devices : NULL);
    call_begin(&call, SLOT_clCreateContext);
    cl_context context =
        REAL(driver, clCreateContext)(properties, count, devices, callback, data, &error);
    call_stop(&call, error);
    return call_return(&call, context, error_out);
}

/* Wrappers take and drop references all the time. Only the last release does any work. */
cl_int hook_clReleaseContext(cl_context context) {
    cl_uint held;
    if (!QUERY(clGetContextInfo, context, CL_CONTEXT_REFERENCE_COUNT, &held) || held > 1)
        return DIRECT(clReleaseContext, context);
    Call call;
    call_begin(&call, SLOT_clReleaseContext);
    return call_end(&call, DIRECT(clReleaseContext, context));
}

cl_command_queue hook_clCreateCommandQueue(cl_context context, cl_device_id device,
                                           cl_ulong properties, cl_int *error_out) {
    Call call;
    cl_int error;
    call_begin(&call, SLOT_clCreateCommandQueue);
    cl_command_queue queue = DIRECT(clCreateCommandQueue, context, device, properties, &error);
    call_stop(&call, error);
    return call_return(&call, queue, error_out);
}

cl_command_queue hook_clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                         const cl_ulong *properties,
                                                         cl_int *error_out) {
    Call call;
    cl_int error;
    call_begin(&call, SLOT_clCreateCommandQueueWithProperties);
    cl_command_queue queue =
        DIRECT(clCreateCommandQueueWithProperties, context, device, properties, &error);
    call_stop(&call, error);
    return call_return(&call, queue, error_out);
}

/* A release flushes the queue, so it must flush the shadow queue. Tells whether we hold the queue
 * too. */
static bool flush_shadow_of(cl_command_queue handle) {
    journal_lock();
    Queue *queue = queue_find(handle);
    cl_command_queue shadow = queue ? queue->shadow : NULL;
    if (shadow)
        queue->users++;
    journal_unlock();
    if (shadow) {
        flush_if_safe(shadow);
        route_close(&(Route){shadow, queue}, LEFT_NOTHING);
    }
    return queue;
}

cl_int hook_clReleaseCommandQueue(cl_command_queue queue) {
    Call call;
    cl_uint held = 0;
    call_open(&call, SLOT_clReleaseCommandQueue);
    cl_uint ours = flush_shadow_of(queue);
    if (!QUERY(clGetCommandQueueInfo, queue, CL_QUEUE_REFERENCE_COUNT, &held) || held > ours + 1)
        call.journal = 0;
    call_start(&call);
    cl_int error = DIRECT(clReleaseCommandQueue, queue);
    if (ours)
        queues_sweep();
    return call_end(&call, error);
}

static void replace_shadow(cl_command_queue *handle) {
    journal_lock();
    const Queue *queue = queue_find(*handle);
    if (queue)
        *handle = queue->original;
    journal_unlock();
}

cl_int hook_clGetEventInfo(cl_event event, cl_uint property, size_t size, void *value,
                           size_t *size_out) {
    cl_int error = DIRECT(clGetEventInfo, event, property, size, value, size_out);
    if (error || !value)
        return error;
    if (property == CL_EVENT_COMMAND_QUEUE)
        replace_shadow(value);
    if (property != CL_EVENT_COMMAND_EXECUTION_STATUS)
        return error;
    cl_int status = *(cl_int *)value;
    polls_note(event, status <= CL_COMPLETE);
    if (status == CL_COMPLETE) {
        host_memory_sample_downloads();
        in_flight_keep(1, &event);
    }
    return error;
}

void *hook_clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name) {
    void *function = DIRECT(clGetExtensionFunctionAddressForPlatform, platform, name);
    if (function)
        extensions_note_fetched(driver_of(platform), name);
    return function;
}
