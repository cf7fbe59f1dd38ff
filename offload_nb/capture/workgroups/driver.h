/* The driver's own functions, past the recorder's hooks, so that our calls go unrecorded. */
#ifndef OFFLOAD_NB_WORKGROUPS_DRIVER_H
#define OFFLOAD_NB_WORKGROUPS_DRIVER_H

#include <stddef.h>
#include <stdint.h>

typedef void *Handle; /* any OpenCL object */

enum {
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE = 0x1,
    CL_MEM_READ_WRITE = 0x1,
    CL_QUEUE_DEVICE = 0x1091,
    CL_QUEUE_PROPERTIES = 0x1093,
    CL_PROGRAM_DEVICES = 0x1163,
    CL_PROGRAM_BINARY_SIZES = 0x1165,
    CL_PROGRAM_BINARIES = 0x1166,
    CL_PROGRAM_BUILD_OPTIONS = 0x1182,
    CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE = 0x1185,
    CL_KERNEL_FUNCTION_NAME = 0x1190,
    CL_KERNEL_NUM_ARGS = 0x1191,
    CL_KERNEL_CONTEXT = 0x1193,
    CL_KERNEL_PROGRAM = 0x1194,
    CL_KERNEL_WORK_GROUP_SIZE = 0x11B0,
    CL_KERNEL_COMPILE_WORK_GROUP_SIZE = 0x11B1,
    CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11D3,
};

#define INFO uint32_t, size_t, void *, size_t *
#define TRANSFER Handle, Handle, uint32_t, size_t, size_t, void *, uint32_t, Handle *, Handle *

/* Slot in the dispatch table, name, result and parameters. */
// clang-format off
#define DRIVER_FUNCTIONS(F)                                                                        \
    F(9, CreateCommandQueue, Handle, Handle, Handle, uint64_t, int32_t *)                          \
    F(11, ReleaseCommandQueue, int32_t, Handle)                                                    \
    F(12, GetCommandQueueInfo, int32_t, Handle, INFO)                                              \
    F(14, CreateBuffer, Handle, Handle, uint64_t, size_t, void *, int32_t *)                       \
    F(18, ReleaseMemObject, int32_t, Handle)                                                       \
    F(27, CreateProgramWithBinary, Handle, Handle, uint32_t, const Handle *, const size_t *,       \
      const char **, int32_t *, int32_t *)                                                         \
    F(29, ReleaseProgram, int32_t, Handle)                                                         \
    F(30, BuildProgram, int32_t, Handle, uint32_t, const Handle *, const char *, void *, void *)   \
    F(32, GetProgramInfo, int32_t, Handle, INFO)                                                   \
    F(33, GetProgramBuildInfo, int32_t, Handle, Handle, INFO)                                      \
    F(34, CreateKernel, Handle, Handle, const char *, int32_t *)                                   \
    F(37, ReleaseKernel, int32_t, Handle)                                                          \
    F(38, SetKernelArg, int32_t, Handle, uint32_t, size_t, const void *)                           \
    F(39, GetKernelInfo, int32_t, Handle, INFO)                                                    \
    F(40, GetKernelWorkGroupInfo, int32_t, Handle, Handle, INFO)                                   \
    F(42, GetEventInfo, int32_t, Handle, INFO)                                                     \
    F(44, ReleaseEvent, int32_t, Handle)                                                           \
    F(46, Flush, int32_t, Handle)                                                                  \
    F(48, EnqueueReadBuffer, int32_t, TRANSFER)                                                    \
    F(49, EnqueueWriteBuffer, int32_t, TRANSFER)                                                   \
    F(134, SetKernelArgSVMPointer, int32_t, Handle, uint32_t, const void *)
// clang-format on

#define DECLARE(slot, name, result, ...) result (*name)(__VA_ARGS__);
typedef struct {
    DRIVER_FUNCTIONS(DECLARE)
} Driver;

#define COPY(slot, name, result, ...) .name = (result(*)(__VA_ARGS__))table[slot],
static inline Driver driver_from(void *const *table) { return (Driver){DRIVER_FUNCTIONS(COPY)}; }

#endif
