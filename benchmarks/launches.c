/* Prints the CPU time that this thread spends in a launch, in nanoseconds. See children.py. */
#include <time.h>

#include "../tests/children/programs/device.h"

enum { BATCHES = 41, BATCH = 250 }; /* finishing after each keeps the driver's backlog small */

static cl_event events[BATCH], *next_event; /* asked for if there is an argument */

static double cpu_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static int rising(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* From a stack as deep as a real program's. */
__attribute__((noinline)) static void launch(cl_command_queue queue, cl_kernel kernel, int depth) {
    size_t size = 1;
    if (depth)
        launch(queue, kernel, depth - 1);
    else
        check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, &size, 0, NULL, next_event));
}

int main(int argc, char **argv) {
    const char *source = "kernel void idle() {}";
    cl_device_id device = chosen_device();
    cl_context context = context_on(device);
    cl_command_queue queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    check(clBuildProgram(program, 1, &device, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "idle", NULL);
    double costs[BATCHES];
    for (int batch = 0; batch < BATCHES; batch++) {
        double began = cpu_ns();
        for (int i = 0; i < BATCH; i++) {
            next_event = argc > 1 ? &events[i] : NULL;
            launch(queue, kernel, 5);
        }
        costs[batch] = (cpu_ns() - began) / BATCH;
        check(clFinish(queue));
        for (int i = 0; next_event && i < BATCH; i++)
            clReleaseEvent(events[i]);
    }
    qsort(costs, BATCHES, sizeof *costs, rising);
    printf("%f\n", costs[BATCHES / 2]);
    return 0;
}
