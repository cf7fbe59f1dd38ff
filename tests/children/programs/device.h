/* The device that the variables TEST_PLATFORM and TEST_DEVICE describe. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void check(cl_int error) {
    if (error) {
        fprintf(stderr, "OpenCL error %d\n", error);
        exit(100);
    }
}

static inline cl_device_id chosen_device(void) {
    cl_platform_id platforms[16];
    cl_device_id devices[16];
    cl_uint platform_count = 0, device_count;
    char text[1024];
    clGetPlatformIDs(16, platforms, &platform_count);
    for (cl_uint p = 0; p < platform_count; p++) {
        clGetPlatformInfo(platforms[p], CL_PLATFORM_VERSION, sizeof text, text, NULL);
        if (strcmp(text, getenv("TEST_PLATFORM")) ||
            clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, 16, devices, &device_count))
            continue;
        for (cl_uint d = 0; d < device_count; d++) {
            clGetDeviceInfo(devices[d], CL_DEVICE_NAME, sizeof text, text, NULL);
            if (!strcmp(text, getenv("TEST_DEVICE")))
                return devices[d];
        }
    }
    fputs("The tests' device is not there.\n", stderr);
    exit(100);
}

static inline cl_context context_on(cl_device_id device) {
    cl_int error;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &error); // context
    check(error);
    return context;
}
