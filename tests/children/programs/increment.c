/* Adds one to 1,000 numbers, five times. The tests find lines by their comments. */
#include "device.h"

static const char *source = "kernel void add_one(global int *x) { x[get_global_id(0)] += 1; }";
static int numbers[1000];

static void launch(cl_command_queue queue, cl_kernel kernel) {
    size_t size = 1000;
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, NULL, 0, NULL, NULL)); // launch
}

/* Its frame has another size each time. */
__attribute__((noinline)) static void write_first(cl_command_queue queue, cl_mem x, int count) {
    int zeros[count];
    memset(zeros, 0, sizeof zeros);
    check(clEnqueueWriteBuffer(queue, x, CL_TRUE, 0, sizeof zeros, zeros, 0, NULL, NULL)); // write
}

int main(void) {
    cl_device_id device = chosen_device();
    cl_context context = context_on(device);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    check(clBuildProgram(program, 1, &device, "", NULL, NULL)); // build
    cl_kernel kernel = clCreateKernel(program, "add_one", NULL);
    cl_mem x = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof numbers, NULL, NULL);
    check(clSetKernelArg(kernel, 0, sizeof x, &x));
    for (int count = 10; count <= 1000; count *= 10)
        write_first(queue, x, count); // writes
    for (int i = 0; i < 3; i++)
        launch(queue, kernel); // first loop
    for (int i = 0; i < 2; i++)
        launch(queue, kernel);                                                      // second loop
    check(clEnqueueReadBuffer(queue, x, CL_TRUE, 0, 4000, numbers, 0, NULL, NULL)); // read
    printf("%d\n", numbers[999]);
    return 0;
}
