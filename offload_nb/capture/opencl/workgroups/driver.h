/* The driver's own functions, past the recorder's hooks, so that our calls go unrecorded. */
#pragma once

#include "../native/src/opencl.h"

enum {
    CL_MEM_READ_WRITE = 0x1,
    CL_DEVICE_NAME = 0x102B,
    CL_DRIVER_VERSION = 0x102D,
    CL_DEVICE_PARENT_DEVICE = 0x1042,
    CL_PROGRAM_BINARY_SIZES = 0x1165,
    CL_PROGRAM_BINARIES = 0x1166,
    CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE = 0x1185,
    CL_KERNEL_CONTEXT = 0x1193,
    CL_KERNEL_COMPILE_WORK_GROUP_SIZE = 0x11B1,
};

// clang-format off
#define DRIVER_FUNCTIONS(F)                                                                        \
    F(CreateCommandQueue) F(GetCommandQueueInfo) F(Flush) F(ReleaseCommandQueue)                   \
    F(CreateBuffer) F(EnqueueReadBuffer) F(EnqueueWriteBuffer) F(ReleaseMemObject)                 \
    F(CreateProgramWithBinary) F(BuildProgram) F(GetProgramInfo) F(GetProgramBuildInfo)            \
    F(ReleaseProgram) F(CreateKernel) F(GetKernelInfo) F(GetKernelWorkGroupInfo) F(SetKernelArg)   \
    F(SetKernelArgSVMPointer) F(ReleaseKernel) F(GetEventInfo) F(ReleaseEvent) F(GetDeviceInfo)
// clang-format on

#define DECLARE(name) cl##name##_fn *name;
typedef struct {
    DRIVER_FUNCTIONS(DECLARE)
} Driver;

#define COPY(name) .name = (cl##name##_fn *)table[SLOT_cl##name],
static inline Driver driver_from(void *const *table) {
    return (Driver){DRIVER_FUNCTIONS(COPY)};
}
