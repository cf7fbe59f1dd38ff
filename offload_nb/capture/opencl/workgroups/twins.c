#include "twins.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "pocl_binary.h"
#include "ptx.h"
#include "refusals.h"

#define MAX_DEVICES 64

/* Keeps the program's binary for the target's device, with a zero after it. */
static bool fetch_binary(Twin *twin, cl_program program) {
    cl_device_id devices[MAX_DEVICES];
    size_t sizes[MAX_DEVICES] = {0}, bytes = 0;
    char *binaries[MAX_DEVICES] = {0};
    const Driver *cl = &twin->cl;
    if (cl->GetProgramInfo(program, CL_PROGRAM_DEVICES, sizeof devices, devices, &bytes) ||
        cl->GetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, NULL))
        return false;
    size_t count = bytes / sizeof *devices;
    bool fetched = true;
    for (size_t i = 0; i < count; i++) /* not every driver skips a NULL, as it should */
        fetched &= (binaries[i] = calloc(sizes[i] + 1, 1)) != NULL;
    fetched = fetched && !cl->GetProgramInfo(program, CL_PROGRAM_BINARIES, bytes, binaries, NULL);
    for (size_t i = 0; i < count; i++) {
        if (fetched && sizes[i] && !twin->binary && devices[i] == twin->target.device) {
            twin->binary = binaries[i];
            twin->size = sizes[i];
        } else {
            free(binaries[i]);
        }
    }
    return twin->binary != NULL;
}

static bool fetch_options(Twin *twin, cl_program program) {
    size_t size = 0;
    cl_device_id device = twin->target.device;
    return !twin->cl.GetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_OPTIONS, 0, NULL,
                                         &size) &&
           (twin->options = calloc(size + 1, 1)) &&
           !twin->cl.GetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_OPTIONS, size,
                                         twin->options, NULL);
}

static bool has_global_variables(const Twin *twin, cl_program program) {
    size_t bytes = 0; /* a driver that does not know the question has no such variables */
    twin->cl.GetProgramBuildInfo(program, twin->target.device,
                                 CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE, sizeof bytes, &bytes,
                                 NULL);
    return bytes > 0;
}

static void build(Twin *twin) {
    const Target *target = &twin->target;
    bool is_ptx = target->method == METHOD_PTX;
    char *binary =
        is_ptx ? ptx_instrument(twin->binary, &twin->refusal)
               : pocl_mark(twin->binary, twin->size, twin->options, target->lane, &twin->refusal);
    if (!binary)
        return;
    size_t size = is_ptx ? strlen(binary) + 1 : twin->size;
    int32_t error = 0;
    twin->program = twin->cl.CreateProgramWithBinary(target->context, 1, &target->device, &size,
                                                     (const unsigned char **)&binary, NULL, &error);
    if (error || twin->cl.BuildProgram(twin->program, 0, NULL, twin->options, NULL, NULL))
        twin->refusal = "the driver would not build its twin";
    free(binary);
}

static bool same(const Twin *a, const Twin *b) {
    return a->target.context == b->target.context && a->target.device == b->target.device &&
           a->target.lane == b->target.lane && a->size == b->size &&
           !strcmp(a->options, b->options) && !memcmp(a->binary, b->binary, a->size);
}

static Twin *known(Twin *list, const Twin *wanted) {
    while (list && !same(list, wanted))
        list = list->next;
    return list;
}

/* Builds a copy of `wanted`, unless that already holds a refusal. */
static Twin *add(Twin **list, const Twin *wanted) {
    Twin *twin = malloc(sizeof *twin + wanted->size + 1 + strlen(wanted->options) + 1);
    if (!twin)
        return NULL;
    *twin = *wanted;
    twin->binary = memcpy(twin + 1, wanted->binary, wanted->size + 1);
    twin->options = strcpy(twin->binary + twin->size + 1, wanted->options);
    twin->program = NULL;
    if (!twin->refusal)
        build(twin);
    twin->next = *list;
    return *list = twin;
}

Twin *twins_find(Twin **list, const Driver *cl, cl_program program, Target target) {
    Twin wanted = {.cl = *cl, .target = target}, *twin = NULL;
    bool is_pocl = target.method == METHOD_POCL;
    if (is_pocl)
        pocl_skip_generic_kernels(true);
    bool fetched = fetch_binary(&wanted, program) && fetch_options(&wanted, program);
    if (is_pocl)
        pocl_skip_generic_kernels(false);
    if (fetched) {
        if (is_pocl && has_global_variables(&wanted, program))
            wanted.refusal = GLOBAL_VARIABLES;
        if (!(twin = known(*list, &wanted)))
            twin = add(list, &wanted);
    }
    free(wanted.binary);
    free(wanted.options);
    return twin;
}

Twin *twins_in_lane(Twin **list, Twin *twin, int lane) {
    if (twin->target.lane == lane)
        return twin;
    Twin wanted = *twin;
    wanted.target.lane = lane;
    twin = known(*list, &wanted);
    return twin ? twin : add(list, &wanted);
}

void twins_release(Twin **list) {
    while (*list) {
        Twin *twin = *list;
        *list = twin->next;
        if (twin->program)
            twin->cl.ReleaseProgram(twin->program);
        free(twin);
    }
}
