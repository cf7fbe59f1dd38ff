#include "kernels.h"

#include <stdlib.h>
#include <string.h>

#include "refusals.h"

typedef struct Argument {
    struct Argument *next;
    ArgumentKind kind;
    uint32_t index;
    size_t size;
    const void *value; /* `copy`, an SVM pointer, or NULL as for local memory */
    _Alignas(max_align_t) char copy[];
} Argument;

typedef struct Kernel {
    struct Kernel *next;
    cl_kernel handle;
    Argument *arguments;
    bool has_exec_info;
    struct TracedProgram *traced;
} Kernel;

/* The link that points to this kernel, or the empty one where it would go. */
static Kernel **find(Kernels *kernels, cl_kernel handle) {
    Kernel **link = &kernels->buckets[(uintptr_t)handle / 16 % KERNEL_BUCKETS];
    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    return link;
}

static Kernel *find_or_add(Kernels *kernels, cl_kernel handle) {
    Kernel **link = find(kernels, handle);
    if (!*link && (*link = calloc(1, sizeof **link)))
        (*link)->handle = handle;
    return *link;
}

static void drop_argument(Argument **link) {
    Argument *argument = *link;
    *link = argument->next;
    free(argument);
}

static void drop_kernel(Kernel **link) {
    Kernel *kernel = *link;
    while (kernel->arguments)
        drop_argument(&kernel->arguments);
    *link = kernel->next;
    free(kernel);
}

void kernels_forget(Kernels *kernels, cl_kernel handle) {
    pthread_mutex_lock(&kernels->lock);
    Kernel **link = find(kernels, handle);
    if (*link)
        drop_kernel(link);
    pthread_mutex_unlock(&kernels->lock);
}

static bool keep(Kernel *kernel, ArgumentKind kind, uint32_t index, size_t size,
                 const void *value) {
    Argument **link = &kernel->arguments;
    while (*link && (*link)->index != index)
        link = &(*link)->next;
    if (*link)
        drop_argument(link);
    bool copied = kind == ARGUMENT_VALUE && value;
    Argument *argument = malloc(sizeof *argument + (copied ? size : 0));
    if (!argument)
        return false;
    *argument = (Argument){.next = *link, .kind = kind, .index = index, .size = size};
    argument->value = copied ? memcpy(argument->copy, value, size) : value;
    *link = argument;
    return true;
}

void kernels_set_argument(Kernels *kernels, cl_kernel handle, ArgumentKind kind, uint32_t index,
                          size_t size, const void *value) {
    pthread_mutex_lock(&kernels->lock);
    Kernel *kernel = find_or_add(kernels, handle);
    if (kernel && kind == ARGUMENT_EXEC_INFO)
        kernel->has_exec_info = true;
    else if (!kernel || !keep(kernel, kind, index, size, value))
        kernels->lost_track = true;
    pthread_mutex_unlock(&kernels->lock);
}

static const char *check(const Kernel *kernel, uint32_t count) {
    if (kernel->has_exec_info)
        return "it was given execution info (clSetKernelExecInfo), which a traced kernel would "
               "lack";
    for (const Argument *argument = kernel->arguments; argument; argument = argument->next)
        count--;
    return count ? "some of its arguments were set before the recording; set them all inside it"
                 : NULL;
}

const char *kernels_check(Kernels *kernels, cl_kernel handle, uint32_t count) {
    pthread_mutex_lock(&kernels->lock);
    Kernel *kernel = find_or_add(kernels, handle);
    const char *refusal = !kernel || kernels->lost_track ? NO_MEMORY : check(kernel, count);
    pthread_mutex_unlock(&kernels->lock);
    return refusal;
}

static bool apply(const Driver *cl, cl_kernel traced, const Argument *argument) {
    if (argument->kind == ARGUMENT_SVM_POINTER)
        return !cl->SetKernelArgSVMPointer(traced, argument->index, argument->value);
    return !cl->SetKernelArg(traced, argument->index, argument->size, argument->value);
}

bool kernels_copy_arguments(Kernels *kernels, const Driver *cl, cl_kernel handle,
                            cl_kernel traced) {
    pthread_mutex_lock(&kernels->lock);
    const Kernel *kernel = *find(kernels, handle);
    bool accepted = kernel != NULL;
    for (const Argument *a = kernel ? kernel->arguments : NULL; a && accepted; a = a->next)
        accepted = apply(cl, traced, a);
    pthread_mutex_unlock(&kernels->lock);
    return accepted;
}

struct TracedProgram *kernels_traced_program(Kernels *kernels, cl_kernel handle) {
    pthread_mutex_lock(&kernels->lock);
    const Kernel *kernel = *find(kernels, handle);
    struct TracedProgram *traced = kernel ? kernel->traced : NULL;
    pthread_mutex_unlock(&kernels->lock);
    return traced;
}

void kernels_set_traced_program(Kernels *kernels, cl_kernel handle, struct TracedProgram *traced) {
    pthread_mutex_lock(&kernels->lock);
    Kernel *kernel = *find(kernels, handle);
    if (kernel)
        kernel->traced = traced;
    pthread_mutex_unlock(&kernels->lock);
}

void kernels_clear(Kernels *kernels) {
    for (size_t i = 0; i < KERNEL_BUCKETS; i++)
        while (kernels->buckets[i])
            drop_kernel(&kernels->buckets[i]);
}
