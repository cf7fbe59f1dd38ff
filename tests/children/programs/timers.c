/* Times a write, a kernel and a read by their events, and the whole by clock(). */
#include <time.h>

#include "device.h"

static const char *source = "kernel void spin(global uint *x) {"
                            "  uint v = x[get_global_id(0)];"
                            "  for (int i = 0; i < 500000; i++) v = (v ^ v >> 7) * 1664525u + 1;"
                            "  x[get_global_id(0)] = v;"
                            "}";
static cl_uint numbers[256];

static double milliseconds(cl_event event) {
    cl_ulong start, end;
    check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
    check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    return (double)(end - start) / 1e6;
}

int main(void) {
    cl_device_id device = chosen_device();
    cl_context context = context_on(device);
    cl_command_queue queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    check(clBuildProgram(program, 1, &device, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "spin", NULL);
    cl_mem x = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof numbers, NULL, NULL);
    check(clSetKernelArg(kernel, 0, sizeof x, &x));

    cl_event events[3];
    size_t size = 256, group = 1;
    clock_t start = clock();
    check(clEnqueueWriteBuffer(queue, x, CL_TRUE, 0, sizeof numbers, numbers, 0, NULL, events));
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, &group, 0, NULL, events + 1));
    check(clEnqueueReadBuffer(queue, x, CL_TRUE, 0, sizeof numbers, numbers, 0, NULL, events + 2));
    clock_t end = clock();
    for (int i = 0; i < 3; i++)
        printf("%f ", milliseconds(events[i]));
    printf("%f %f\n", 1e3 * (end - start) / CLOCKS_PER_SEC, 1e3 * end / CLOCKS_PER_SEC);
    return 0;
}
