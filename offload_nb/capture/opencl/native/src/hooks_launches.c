/* Setting arguments, and launching kernels. */
#include "arguments.h"
#include "buffers.h"
#include "enqueue.h"
#include "hooks.h"
#include "kernels.h"
#include "tracer.h"

static cl_int argument_end(Call *call, cl_int error, cl_kernel kernel, ArgumentKind kind,
                           cl_uint index, size_t size, const void *value) {
    call_stop(call, error);
    if (!error && kind == ARGUMENT_VALUE)
        argument_set(call->journal, kernel, index, size, value);
    else if (!error && kind == ARGUMENT_SVM_POINTER)
        argument_set_svm(call->journal, kernel, index, value);
    TracerApi *api = error ? NULL : tracer_borrow();
    if (api) {
        api->argument_set(api, kernel, kind, index, size, value);
        tracer_put_back();
    }
    return call_close(call);
}

cl_int hook_clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    Call call;
    call_open(&call, SLOT_clSetKernelArg);
    call_start_argument(&call, kernel, index);
    if (value)
        call_note_untyped(&call, index, size);
    cl_int error = DIRECT(clSetKernelArg, kernel, index, size, value);
    return argument_end(&call, error, kernel, ARGUMENT_VALUE, index, size, value);
}

cl_int hook_clSetKernelArgSVMPointer(cl_kernel kernel, cl_uint index, const void *address) {
    Call call;
    call_open(&call, SLOT_clSetKernelArgSVMPointer);
    svm_seen(call.journal, address, 0);
    call_start_argument(&call, kernel, index);
    cl_int error = DIRECT(clSetKernelArgSVMPointer, kernel, index, address);
    return argument_end(&call, error, kernel, ARGUMENT_SVM_POINTER, index, 0, address);
}

cl_int hook_clSetKernelExecInfo(cl_kernel kernel, cl_uint property, size_t size,
                                const void *value) {
    Call call;
    call_begin(&call, SLOT_clSetKernelExecInfo);
    cl_int error = DIRECT(clSetKernelExecInfo, kernel, property, size, value);
    return argument_end(&call, error, kernel, ARGUMENT_EXEC_INFO, 0, 0, NULL);
}

static void describe_launch(Enqueue *enqueue, cl_kernel kernel, cl_uint dimensions,
                            const size_t *global, const size_t *local) {
    if (!enqueue->route.queue)
        return;
    JournalId id = enqueue->call.journal;
    enqueue->subject = kernel_launched(id, kernel, enqueue->route.queue->device);
    enqueue->shape = shape_of(id, dimensions, global, local);
}

/* The tracer's stand-in for the kernel, or NULL. Making one takes time, which is ours. */
static cl_kernel traced_kernel(Enqueue *enqueue, TracerApi *api, TracedLaunch *launch) {
    Call call;
    call_begin(&call, CALL_TRACE);
    cl_kernel traced = call.row == NONE ? NULL : api->before_launch(api, launch);
    call_end(&call, CL_SUCCESS);
    enqueue->call.opened = 0;
    return traced;
}

static void send_traced(Enqueue *e, TracerApi *api, cl_kernel kernel, cl_uint dimensions,
                        const size_t *offset, const size_t *global, const size_t *local) {
    cl_command_queue target = e->route.target;
    TracedLaunch launch = {
        driver_of(target)->real, target, kernel, dimensions, global, local, NULL};
    cl_kernel traced = traced_kernel(e, api, &launch);
    enqueue_start(e);
    bool sent = traced && e->command != NONE &&
                !FORWARD(e, clEnqueueNDRangeKernel, traced, dimensions, offset, global, local);
    if (traced)
        api->after_launch(api, &launch, sent ? e->command : NONE);
    enqueue_stop(
        e, sent ? CL_SUCCESS
                : FORWARD(e, clEnqueueNDRangeKernel, kernel, dimensions, offset, global, local));
}

static bool has_offset(cl_uint dimensions, const size_t *offset) {
    for (cl_uint i = 0; offset && dimensions <= 3 && i < dimensions; i++)
        if (offset[i])
            return true;
    return false;
}

cl_int hook_clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                   const size_t *offset, const size_t *global, const size_t *local,
                                   WAIT_PARAMETERS) {
    Enqueue e;
    enqueue_open(&e, SLOT_clEnqueueNDRangeKernel, queue, WAITS);
    describe_launch(&e, kernel, dimensions, global, local);
    e.whole_kernel = has_offset(dimensions, offset) ? NULL : kernel;
    TracerApi *api = e.subject != NONE && global ? tracer_borrow() : NULL;
    if (api) {
        send_traced(&e, api, kernel, dimensions, offset, global, local);
        tracer_put_back();
    } else {
        SEND(&e, clEnqueueNDRangeKernel, kernel, dimensions, offset, global, local);
    }
    return enqueue_close(&e);
}

cl_int hook_clEnqueueTask(cl_command_queue queue, cl_kernel kernel, WAIT_PARAMETERS) {
    Enqueue e;
    const size_t one = 1;
    enqueue_open(&e, SLOT_clEnqueueTask, queue, WAITS);
    describe_launch(&e, kernel, 1, &one, &one);
    e.whole_kernel = kernel;
    SEND(&e, clEnqueueTask, kernel);
    return enqueue_close(&e);
}

cl_int hook_clEnqueueNativeKernel(cl_command_queue queue, NativeKernel *function, void *arguments,
                                  size_t size, cl_uint count, const cl_mem *buffers,
                                  const void **places, WAIT_PARAMETERS) {
    Enqueue e;
    enqueue_open(&e, SLOT_clEnqueueNativeKernel, queue, WAITS);
    SEND(&e, clEnqueueNativeKernel, function, arguments, size, count, buffers, places);
    return enqueue_close(&e);
}
