#include "traced_programs.h"

#include <stdlib.h>
#include <string.h>

#include "pocl_binary.h"
#include "ptx.h"
#include "refusals.h"

#define MAX_DEVICES 64

/* Keeps the program's binary for the target's device, with a zero after it. */
static bool fetch_binary(TracedProgram *traced, cl_program program) {
    cl_device_id devices[MAX_DEVICES];
    size_t sizes[MAX_DEVICES] = {0}, bytes = 0;
    char *binaries[MAX_DEVICES] = {0};
    const Driver *cl = &traced->cl;
    if (cl->GetProgramInfo(program, CL_PROGRAM_DEVICES, sizeof devices, devices, &bytes) ||
        cl->GetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, NULL))
        return false;
    size_t count = bytes / sizeof *devices;
    bool fetched = true;
    for (size_t i = 0; i < count; i++) /* not every driver skips a NULL, as it should */
        fetched &= (binaries[i] = calloc(sizes[i] + 1, 1)) != NULL;
    fetched = fetched && !cl->GetProgramInfo(program, CL_PROGRAM_BINARIES, bytes, binaries, NULL);
    for (size_t i = 0; i < count; i++) {
        if (fetched && sizes[i] && !traced->binary && devices[i] == traced->target.device) {
            traced->binary = binaries[i];
            traced->size = sizes[i];
        } else {
            free(binaries[i]);
        }
    }
    return traced->binary != NULL;
}

static bool fetch_options(TracedProgram *traced, cl_program program) {
    size_t size = 0;
    cl_device_id device = traced->target.device;
    return !traced->cl.GetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_OPTIONS, 0, NULL,
                                           &size) &&
           (traced->options = calloc(size + 1, 1)) &&
           !traced->cl.GetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_OPTIONS, size,
                                           traced->options, NULL);
}

static bool has_global_variables(const TracedProgram *traced, cl_program program) {
    size_t bytes = 0; /* a driver that does not know the question has no such variables */
    traced->cl.GetProgramBuildInfo(program, traced->target.device,
                                   CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE, sizeof bytes,
                                   &bytes, NULL);
    return bytes > 0;
}

static void build(TracedProgram *traced) {
    const Target *target = &traced->target;
    bool is_ptx = target->method == METHOD_PTX;
    char *binary = is_ptx ? ptx_instrument(traced->binary, &traced->refusal)
                          : pocl_mark(traced->binary, traced->size, traced->options,
                                      target->variant, &traced->refusal);
    if (!binary)
        return;
    size_t size = is_ptx ? strlen(binary) + 1 : traced->size;
    int32_t error = 0;
    traced->program = traced->cl.CreateProgramWithBinary(
        target->context, 1, &target->device, &size, (const unsigned char **)&binary, NULL, &error);
    if (error || traced->cl.BuildProgram(traced->program, 0, NULL, traced->options, NULL, NULL))
        traced->refusal = "the driver would not build its traced kernel";
    free(binary);
}

static bool same(const TracedProgram *a, const TracedProgram *b) {
    return a->target.context == b->target.context && a->target.device == b->target.device &&
           a->target.variant == b->target.variant && a->size == b->size &&
           !strcmp(a->options, b->options) && !memcmp(a->binary, b->binary, a->size);
}

static TracedProgram *known(TracedProgram *list, const TracedProgram *wanted) {
    while (list && !same(list, wanted))
        list = list->next;
    return list;
}

/* Builds a copy of `wanted`, unless that already holds a refusal. */
static TracedProgram *add(TracedProgram **list, const TracedProgram *wanted) {
    TracedProgram *traced = malloc(sizeof *traced + wanted->size + 1 + strlen(wanted->options) + 1);
    if (!traced)
        return NULL;
    *traced = *wanted;
    traced->binary = memcpy(traced + 1, wanted->binary, wanted->size + 1);
    traced->options = strcpy(traced->binary + traced->size + 1, wanted->options);
    traced->program = NULL;
    if (!traced->refusal)
        build(traced);
    traced->next = *list;
    return *list = traced;
}

TracedProgram *traced_programs_find(TracedProgram **list, const Driver *cl, cl_program program,
                                    Target target) {
    TracedProgram wanted = {.cl = *cl, .target = target}, *traced = NULL;
    bool is_pocl = target.method == METHOD_POCL;
    if (is_pocl)
        pocl_skip_generic_kernels(true);
    bool fetched = fetch_binary(&wanted, program) && fetch_options(&wanted, program);
    if (is_pocl)
        pocl_skip_generic_kernels(false);
    if (fetched) {
        if (is_pocl && has_global_variables(&wanted, program))
            wanted.refusal = GLOBAL_VARIABLES;
        if (!(traced = known(*list, &wanted)))
            traced = add(list, &wanted);
    }
    free(wanted.binary);
    free(wanted.options);
    return traced;
}

TracedProgram *traced_programs_variant(TracedProgram **list, TracedProgram *traced, int variant) {
    if (traced->target.variant == variant)
        return traced;
    TracedProgram wanted = *traced;
    wanted.target.variant = variant;
    traced = known(*list, &wanted);
    return traced ? traced : add(list, &wanted);
}

void traced_programs_release(TracedProgram **list, bool drained) {
    while (*list) {
        TracedProgram *traced = *list;
        *list = traced->next;
        if (traced->program && (drained || traced->target.method == METHOD_POCL))
            traced->cl.ReleaseProgram(traced->program);
        free(traced);
    }
}
