#define _GNU_SOURCE
#include "tracer.h"

#include <fnmatch.h>
#include <unistd.h>

#include "grid.h"
#include "refusals.h"

/* One launch on its way through us. */
typedef struct {
    Driver cl;
    Target target;
    int capability;
    char *name;
    uint32_t argument_count;
    cl_kernel traced_kernel;
    LaunchRow row;
} Attempt;

static void kernel_created(TracerApi *api, void *kernel) {
    kernels_forget(&((Tracer *)api)->kernels, kernel);
}

static void argument_set(TracerApi *api, void *kernel, ArgumentKind kind, uint32_t index,
                         size_t size, const void *value) {
    kernels_set_argument(&((Tracer *)api)->kernels, kernel, kind, index, size, value);
}

static void find_capability(const Tracer *tracer, Attempt *attempt) {
    const Driver *cl = &attempt->cl;
    cl_device_id device = attempt->target.device, parent = NULL;
    Capability own = {0};
    cl->GetDeviceInfo(device, CL_DEVICE_NAME, sizeof own.device - 1, own.device, NULL);
    cl->GetDeviceInfo(device, CL_DRIVER_VERSION, sizeof own.driver - 1, own.driver, NULL);
    cl->GetDeviceInfo(device, CL_DEVICE_PARENT_DEVICE, sizeof parent, &parent, NULL);
    attempt->capability = parent ? SUB_DEVICE : UNLISTED;
    const Capability *all = (const Capability *)tracer->capabilities.data;
    for (size_t i = 0; !parent && i < tracer->capabilities.length / sizeof *all; i++) {
        if (!strcmp(all[i].device, own.device) && !strcmp(all[i].driver, own.driver)) {
            attempt->capability = (int)i;
            attempt->row.method = attempt->target.method = (Method)all[i].method;
            return;
        }
    }
}

/* False for a launch that is not to be traced, or that the driver is going to refuse anyway. */
static bool identify(const Tracer *tracer, const TracedLaunch *launch, Attempt *attempt) {
    const Driver *cl = &attempt->cl;
    Target *target = &attempt->target;
    cl_kernel kernel = launch->kernel;
    size_t size = 0;
    if (launch->dimensions < 1 || launch->dimensions > 3 || !launch->global_size ||
        cl->GetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size) ||
        !(attempt->name = calloc(size + 1, 1)) ||
        cl->GetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, size, attempt->name, NULL) ||
        fnmatch(tracer->glob, attempt->name, 0))
        return false;
    for (uint32_t axis = 0; axis < launch->dimensions; axis++)
        if (!launch->global_size[axis] || (launch->local_size && !launch->local_size[axis]))
            return false;
    cl->GetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof(uint32_t), &attempt->argument_count, NULL);
    cl->GetKernelInfo(kernel, CL_KERNEL_CONTEXT, sizeof(cl_context), &target->context, NULL);
    cl->GetCommandQueueInfo(launch->queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &target->device,
                            NULL);
    find_capability(tracer, attempt);
    return true;
}

/* The launches of an in-order queue never overlap, so they can share a variant. */
static int choose_variant(Tracer *tracer, const Driver *cl, cl_command_queue queue) {
    uint64_t properties = 0;
    cl->GetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
    if (!(properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE))
        for (int variant = 0; variant < POCL_VARIANTS; variant++)
            if (tracer->variant_queues[variant] == queue)
                return variant;
    int variant = tracer->next_variant;
    tracer->variant_queues[variant] = queue;
    tracer->next_variant = (variant + 1) % POCL_VARIANTS;
    return variant;
}

static const TracedProgram *find_traced_program(Tracer *tracer, cl_kernel kernel,
                                                const Attempt *attempt) {
    TracedProgram *traced = kernels_traced_program(&tracer->kernels, kernel);
    cl_program program;
    if (traced && traced->target.device == attempt->target.device)
        traced = traced_programs_variant(&tracer->programs, traced, attempt->target.variant);
    else if (!attempt->cl.GetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL))
        traced = traced_programs_find(&tracer->programs, &attempt->cl, program, attempt->target);
    else
        traced = NULL;
    kernels_set_traced_program(&tracer->kernels, kernel, traced);
    return traced;
}

static const char *attach_stamp_buffer(Tracer *tracer, const TracedLaunch *launch,
                                       const TracedProgram *traced, Attempt *attempt) {
    const Driver *cl = &attempt->cl;
    uint64_t groups = 0;
    const char *refusal = grid_count(cl, launch, traced->target.device, &groups);
    if (refusal)
        return refusal;
    uint32_t count = groups < tracer->room ? (uint32_t)groups : tracer->room;
    StampBuffer *buffer =
        stamp_buffers_with_room(&tracer->stamp_buffers, traced, launch->queue, count + 1);
    if (!buffer)
        return "the device had no memory for its time stamps";
    uint32_t index = attempt->argument_count;
    if (cl->SetKernelArg(attempt->traced_kernel, index, sizeof(cl_mem), &buffer->memory) ||
        cl->SetKernelArg(attempt->traced_kernel, index + 1, sizeof buffer->used, &buffer->used) ||
        cl->SetKernelArg(attempt->traced_kernel, index + 2, sizeof count, &count))
        return "its traced kernel has no room for three more arguments";
    attempt->row.buffer = buffer->number;
    attempt->row.first = buffer->used;
    attempt->row.count = count;
    buffer->used += count + 1;
    tracer->room -= count;
    return NULL;
}

/* Makes a traced kernel for this launch alone, so threads share none. Returns any refusal. */
static const char *prepare(Tracer *tracer, const TracedLaunch *launch, Attempt *attempt) {
    const Driver *cl = &attempt->cl;
    const char *refusal = kernels_check(&tracer->kernels, launch->kernel, attempt->argument_count);
    if (refusal)
        return refusal;
    if (attempt->target.method == METHOD_POCL) {
        if (!tracer->log.groups && !pocl_start(&tracer->log, tracer->room))
            return NO_MEMORY;
        attempt->row.variant = attempt->target.variant = choose_variant(tracer, cl, launch->queue);
    }
    const TracedProgram *traced = find_traced_program(tracer, launch->kernel, attempt);
    if (!traced || traced->refusal)
        return traced ? traced->refusal : "the driver gives no binary of its program";
    attempt->traced_kernel = cl->CreateKernel(traced->program, attempt->name, NULL);
    if (!attempt->traced_kernel ||
        !kernels_copy_arguments(&tracer->kernels, cl, launch->kernel, attempt->traced_kernel))
        return "its traced kernel would not take the same arguments";
    return traced->target.method == METHOD_PTX
               ? attach_stamp_buffer(tracer, launch, traced, attempt)
               : NULL;
}

static void refuse(Tracer *tracer, const Attempt *attempt, const char *reason) {
    Refused **link = &tracer->refused;
    while (*link && ((*link)->reason != reason || (*link)->capability != attempt->capability ||
                     strcmp((*link)->kernel, attempt->name)))
        link = &(*link)->next;
    if (!*link && (*link = malloc(sizeof **link + strlen(attempt->name) + 1))) {
        **link = (Refused){.capability = attempt->capability, .reason = reason};
        strcpy((*link)->kernel, attempt->name);
    }
    if (*link)
        (*link)->launches++;
}

static void discard(Attempt *attempt) {
    if (attempt->traced_kernel)
        attempt->cl.ReleaseKernel(attempt->traced_kernel);
    free(attempt->name);
    free(attempt);
}

static void *before_launch(TracerApi *api, TracedLaunch *launch) {
    Tracer *tracer = (Tracer *)api;
    Attempt *attempt = launch->pending = calloc(1, sizeof *attempt);
    if (!attempt)
        return NULL;
    attempt->cl = driver_from(launch->real);
    bool ready = false;
    if (identify(tracer, launch, attempt)) {
        pthread_mutex_lock(&tracer->lock);
        const char *refusal = attempt->target.method ? prepare(tracer, launch, attempt) : NULL;
        ready = attempt->target.method && !refusal;
        if (!ready)
            refuse(tracer, attempt, refusal);
        pthread_mutex_unlock(&tracer->lock);
    }
    if (ready)
        return attempt->traced_kernel;
    discard(attempt);
    return NULL;
}

static void after_launch(TracerApi *api, TracedLaunch *launch, int64_t command) {
    Tracer *tracer = (Tracer *)api;
    Attempt *attempt = launch->pending;
    LaunchRow *traced = &attempt->row;
    pthread_mutex_lock(&tracer->lock);
    traced->command = command;
    if (command >= 0) {
        bytes_add(&tracer->traced, traced, sizeof *traced);
    } else {
        tracer->room += (uint32_t)traced->count;
        refuse(tracer, attempt, "the driver would not launch its traced kernel at this size");
    }
    pthread_mutex_unlock(&tracer->lock);
    discard(attempt);
}

Tracer *tracer_new(const char *glob, uint32_t cap, const void *capabilities, size_t bytes) {
    Tracer *tracer = calloc(1, sizeof *tracer);
    if (!tracer)
        return NULL;
    tracer->api = (TracerApi){kernel_created, argument_set, before_launch, after_launch};
    tracer->room = cap;
    tracer->process = getpid();
    tracer->glob = strdup(glob);
    pthread_mutex_init(&tracer->lock, NULL);
    pthread_mutex_init(&tracer->kernels.lock, NULL);
    bytes_add(&tracer->capabilities, capabilities, bytes);
    if (tracer->glob)
        return tracer;
    tracer_free(tracer, true);
    return NULL;
}

void tracer_free(Tracer *tracer, bool drained) {
    pocl_free(&tracer->log);
    if (getpid() == tracer->process) { /* a forked child must not touch the parent's driver */
        traced_programs_release(&tracer->programs, drained);
        if (drained)
            stamp_buffers_release(&tracer->stamp_buffers);
    }
    while (tracer->refused) {
        Refused *refused = tracer->refused;
        tracer->refused = refused->next;
        free(refused);
    }
    kernels_clear(&tracer->kernels);
    free(tracer->traced.data);
    free(tracer->capabilities.data);
    free(tracer->glob);
    free(tracer);
}
