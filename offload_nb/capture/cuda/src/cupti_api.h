/* The little of CUPTI and of the driver that is needed, so that installing takes no headers.
 * A test compares it with NVIDIA's. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    API_ENTER = 0,
    KIND_DRIVER = 4,
    KIND_RUNTIME = 5,
    RESULT_NOT_READY = 600,
    CAPTURE_MODE_RELAXED = 2,
    POINTER_MEMORY_TYPE = 2,
    POINTER_RANGE_START = 11,
    POINTER_RANGE_SIZE = 12,
    MEMORY_DEVICE = 2,
    LAUNCH_CONFIG_STREAM = 32, /* the offset of CUlaunchConfig.hStream */
};

#define STREAM_PER_THREAD ((void *)2)

typedef struct {
    int callbackSite;
    const char *functionName;
    const void *functionParams;
    void *functionReturnValue;
    const char *symbolName;
    void *context;
    uint32_t contextUid;
    uint64_t *correlationData;
    uint32_t correlationId;
} CallbackData;

typedef struct {
    uint32_t kind;
    uint32_t cbid; /* only in the records of calls */
} RecordHead;

typedef int ParameterInfo(void *kernel, size_t index, size_t *offset, size_t *size);

/* In the order of `_IMPORTS` and `_OPTIONAL_IMPORTS` in cupti.py. */
typedef struct {
    int (*cuptiActivityGetNextRecord)(uint8_t *buffer, size_t valid, RecordHead **);
    int (*cuptiGetStreamIdEx)(void *context, void *stream, uint8_t per_thread, uint32_t *);
    int (*cuStreamIsCapturing)(void *stream, int *status);
    int (*cuStreamQuery)(void *stream);
    int (*cuStreamSynchronize)(void *stream);
    int (*cuThreadExchangeStreamCaptureMode)(int *mode);
    ParameterInfo *cuFuncGetParamInfo, *cuKernelGetParamInfo; /* from here on, they may be NULL */
    int (*cuPointerGetAttributes)(unsigned count, int *asked, void **answers, uint64_t address);
} Imports;

extern Imports imports;
