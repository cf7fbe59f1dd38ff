/* The little of OpenCL that we need, so that installing needs no headers.
 * A test compares it with the Khronos ones. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef int32_t cl_int;
typedef uint32_t cl_uint, cl_bool;
typedef uint64_t cl_ulong;

typedef struct _cl_platform_id *cl_platform_id;
typedef struct _cl_device_id *cl_device_id;
typedef struct _cl_context *cl_context;
typedef struct _cl_command_queue *cl_command_queue;
typedef struct _cl_mem *cl_mem;
typedef struct _cl_program *cl_program;
typedef struct _cl_kernel *cl_kernel;
typedef struct _cl_event *cl_event;
typedef struct _cl_image_format cl_image_format;
typedef struct _cl_image_desc cl_image_desc;

typedef void ContextCallback(const char *, const void *, size_t, void *);
typedef void BuildCallback(cl_program, void *);
typedef void NativeKernel(void *);
typedef void EventCallback(cl_event, cl_int, void *);
typedef void FreeCallback(cl_command_queue, cl_uint, void **, void *);

enum {
    CL_SUCCESS = 0,
    CL_MEM_OBJECT_ALLOCATION_FAILURE = -4,
    CL_INVALID_CONTEXT = -34,
    CL_COMPLETE = 0x0,
    CL_QUEUED = 0x3,
    CL_PLATFORM_VERSION = 0x0901,
    CL_PLATFORM_NAME = 0x0902,
    CL_CONTEXT_REFERENCE_COUNT = 0x1080,
    CL_CONTEXT_PLATFORM = 0x1084,
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE = 1 << 0,
    CL_QUEUE_PROFILING_ENABLE = 1 << 1,
    CL_QUEUE_CONTEXT = 0x1090,
    CL_QUEUE_DEVICE = 0x1091,
    CL_QUEUE_REFERENCE_COUNT = 0x1092,
    CL_QUEUE_PROPERTIES = 0x1093,
    CL_QUEUE_PROPERTIES_ARRAY = 0x1098,
    CL_MEM_ALLOC_HOST_PTR = 1 << 4,
    CL_MEM_COPY_HOST_PTR = 1 << 5,
    CL_MEM_OBJECT_BUFFER = 0x10F0,
    CL_MEM_OBJECT_IMAGE1D_BUFFER = 0x10F6,
    CL_MEM_TYPE = 0x1100,
    CL_MEM_FLAGS = 0x1101,
    CL_MEM_SIZE = 0x1102,
    CL_MEM_REFERENCE_COUNT = 0x1105,
    CL_MEM_ASSOCIATED_MEMOBJECT = 0x1107,
    CL_IMAGE_ELEMENT_SIZE = 0x1111,
    CL_PROGRAM_REFERENCE_COUNT = 0x1160,
    CL_PROGRAM_DEVICES = 0x1163,
    CL_PROGRAM_SOURCE = 0x1164,
    CL_PROGRAM_BUILD_OPTIONS = 0x1182,
    CL_KERNEL_FUNCTION_NAME = 0x1190,
    CL_KERNEL_NUM_ARGS = 0x1191,
    CL_KERNEL_REFERENCE_COUNT = 0x1192,
    CL_KERNEL_PROGRAM = 0x1194,
    CL_KERNEL_WORK_GROUP_SIZE = 0x11B0,
    CL_KERNEL_LOCAL_MEM_SIZE = 0x11B2,
    CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE = 0x11B3,
    CL_KERNEL_PRIVATE_MEM_SIZE = 0x11B4,
    CL_EVENT_COMMAND_QUEUE = 0x11D0,
    CL_EVENT_REFERENCE_COUNT = 0x11D2,
    CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11D3,
    CL_PROFILING_COMMAND_QUEUED = 0x1280,
    CL_PROFILING_COMMAND_SUBMIT = 0x1281,
    CL_PROFILING_COMMAND_START = 0x1282,
    CL_PROFILING_COMMAND_END = 0x1283,
};

/* For each function, a type `clName_fn`... */
#define CALLED(slot, result, name, parameters) typedef result name##_fn parameters;
#define HOOKED CALLED
#define RESIDENT CALLED
#include "functions.def"

/* ...and its place in the dispatch table, `SLOT_clName`. */
enum {
#define CALLED(slot, result, name, parameters) SLOT_##name = slot,
#define HOOKED CALLED
#define RESIDENT CALLED
#include "functions.def"
    SLOTS = 149
};

/* The length of the table under each version of OpenCL, newest first. */
#define SLOTS_BY_VERSION(X) X(3, 0, 149) X(2, 2, 146) X(2, 1, 144) X(2, 0, 136) X(1, 2, 109)
