#include "kernels.h"

#include <stdlib.h>
#include <string.h>

#include "drivers.h"

static Map digest_by_handle, program_by_handle, kernel_by_handle;
static Map program_by_content, kernel_by_content, shape_by_content;

static int64_t recall(JournalId id, const Map *map, const void *handle) {
    if (!journal_lock_if(id))
        return NONE;
    int64_t value = map_get(map, KEY(handle));
    journal_unlock();
    return value;
}

/* Reads a property of any size into `*out`, which the caller frees. It ends in a zero. */
#define QUERY_ALLOCATED(out, name, ...)                                                            \
    do {                                                                                           \
        size_t size = 0;                                                                           \
        DIRECT(name, __VA_ARGS__, 0, NULL, &size);                                                 \
        if ((*(out) = calloc(size + sizeof **(out), 1)) && size)                                   \
            DIRECT(name, __VA_ARGS__, size, *(out), NULL);                                         \
    } while (0)

/* Needs the lock. */
static int32_t text_of(const char *text) {
    return journal_text(text ? text : "", text ? strlen(text) : 0, 0);
}

void program_set_digest(JournalId id, cl_program program, uint64_t digest) {
    if (!journal_lock_if(id))
        return;
    map_set(&digest_by_handle, KEY(program), (int64_t)digest);
    map_set(&program_by_handle, KEY(program), NONE);
    journal_unlock();
}

/* An older program without source is told apart by its handle: asking for its binary would make
 * PoCL compile it. */
uint64_t program_digest(JournalId id, cl_program program) {
    int64_t known = recall(id, &digest_by_handle, program);
    if (known != NONE)
        return (uint64_t)known;
    char *source;
    QUERY_ALLOCATED(&source, clGetProgramInfo, program, CL_PROGRAM_SOURCE);
    uint64_t digest = source && *source ? hash_bytes(HASH_SEED, source, strlen(source))
                                        : hash_word(HASH_SEED, KEY(program));
    free(source);
    program_set_digest(id, program, digest);
    return digest;
}

int32_t program_built(JournalId id, cl_program program, const char *options) {
    uint64_t digest = program_digest(id, program);
    if (!journal_lock_if(id))
        return NONE;
    ProgramRow row = {digest, text_of(options)};
    int32_t index = rows_intern(&journal.programs, &program_by_content, &row);
    map_set(&program_by_handle, KEY(program), index);
    journal_unlock();
    return index;
}

static int32_t program_row(JournalId id, cl_program program) {
    int32_t index = (int32_t)recall(id, &program_by_handle, program);
    if (index != NONE)
        return index;
    cl_device_id *devices;
    char *options = NULL;
    QUERY_ALLOCATED(&devices, clGetProgramInfo, program, CL_PROGRAM_DEVICES);
    /* It may have been built for only some of them. */
    for (int i = 0; devices && devices[i] && !(options && *options); i++) {
        free(options);
        QUERY_ALLOCATED(&options, clGetProgramBuildInfo, program, devices[i],
                        CL_PROGRAM_BUILD_OPTIONS);
    }
    index = program_built(id, program, options);
    free(options);
    free(devices);
    return index;
}

uint64_t program_identity(JournalId id, cl_program program) {
    int32_t index = program_row(id, program);
    if (index == NONE || !journal_lock_if(id))
        return HASH_SEED;
    const ProgramRow *row = rows_at(&journal.programs, index);
    uint64_t identity = row->digest;
    if (row->options != NONE) {
        const TextRow *options = rows_at(&journal.texts, (int32_t)row->options);
        if (options->size)
            identity =
                hash_bytes(identity, rows_at(&journal.characters, options->offset), options->size);
    }
    journal_unlock();
    return identity;
}

static int64_t group_property(cl_kernel kernel, cl_device_id device, cl_uint property) {
    bool is_size = property != CL_KERNEL_LOCAL_MEM_SIZE && property != CL_KERNEL_PRIVATE_MEM_SIZE;
    size_t size;
    cl_ulong bytes;
    if (!device ||
        DIRECT(clGetKernelWorkGroupInfo, kernel, device, property,
               is_size ? sizeof size : sizeof bytes, is_size ? (void *)&size : &bytes, NULL))
        return NONE;
    return (int64_t)(is_size ? size : bytes);
}

static int32_t describe_kernel(JournalId id, cl_kernel kernel, cl_device_id device) {
    cl_program program;
    if (!id || !driver_knows(kernel) ||
        !QUERY(clGetKernelInfo, kernel, CL_KERNEL_PROGRAM, &program))
        return NONE;
    KernelRow row = {
        .device = device,
        .local_mem = group_property(kernel, device, CL_KERNEL_LOCAL_MEM_SIZE),
        .private_mem = group_property(kernel, device, CL_KERNEL_PRIVATE_MEM_SIZE),
        .max_group_size = group_property(kernel, device, CL_KERNEL_WORK_GROUP_SIZE),
        .preferred_multiple =
            group_property(kernel, device, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE),
        .program = program_row(id, program),
    };
    char *name;
    int32_t index = NONE;
    QUERY_ALLOCATED(&name, clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME);
    if (journal_lock_if(id)) {
        row.name = text_of(name);
        index = rows_intern(&journal.kernels, &kernel_by_content, &row);
        map_set(&kernel_by_handle, KEY(kernel), index);
        journal_unlock();
    }
    free(name);
    return index;
}

int32_t kernel_created(JournalId id, cl_kernel kernel) {
    return describe_kernel(id, kernel, NULL);
}

int32_t kernel_launched(JournalId id, cl_kernel kernel, cl_device_id device) {
    if (!journal_lock_if(id))
        return NONE;
    int32_t index = (int32_t)map_get(&kernel_by_handle, KEY(kernel));
    bool known = index != NONE && ((KernelRow *)rows_at(&journal.kernels, index))->device == device;
    journal_unlock();
    return known ? index : describe_kernel(id, kernel, device);
}

int32_t shape_of(JournalId id, cl_uint dimensions, const size_t *global, const size_t *local) {
    ShapeRow row;
    for (cl_uint i = 0; i < 3; i++) {
        row.global[i] = global && i < dimensions ? (int64_t)global[i] : NONE;
        row.local[i] = local && i < dimensions ? (int64_t)local[i] : NONE;
    }
    if (!journal_lock_if(id))
        return NONE;
    int32_t index = journal.shapes.count - 1;
    if (!journal_has_room())
        index = NONE;
    else if (index == NONE || memcmp(rows_at(&journal.shapes, index), &row, sizeof row))
        index = rows_intern(&journal.shapes, &shape_by_content, &row);
    journal_unlock();
    return index;
}

void kernels_close(void) {
    Map *maps[] = {&digest_by_handle,   &program_by_handle, &kernel_by_handle,
                   &program_by_content, &kernel_by_content, &shape_by_content};
    for (size_t i = 0; i < sizeof maps / sizeof *maps; i++)
        map_clear(maps[i]);
}
