// The same as increment.c, through the C++ bindings.
#include "device.h"

#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_ENABLE_EXCEPTIONS
#include <CL/opencl.hpp>

static const char *source = "kernel void add_one(global int *x) { x[get_global_id(0)] += 1; }";

static void launch(cl::CommandQueue &queue, cl::KernelFunctor<cl::Buffer> &kernel, cl::Buffer x) {
    kernel(cl::EnqueueArgs(queue, cl::NDRange(1000)), x); // launch
}

static void write_first(cl::CommandQueue &queue, cl::Buffer &x, int count) {
    std::vector<int> zeros(count);
    queue.enqueueWriteBuffer(x, CL_TRUE, 0, count * sizeof(int), zeros.data()); // write
}

int main() {
    cl::Context context(context_on(chosen_device()));
    cl::CommandQueue queue(context);
    cl::Program program(context, source);
    program.build(); // build
    cl::KernelFunctor<cl::Buffer> kernel(program, "add_one");
    cl::Buffer x(context, CL_MEM_READ_WRITE, 4000);
    for (int count = 10; count <= 1000; count *= 10)
        write_first(queue, x, count); // writes
    for (int i = 0; i < 3; i++)
        launch(queue, kernel, x); // first loop
    for (int i = 0; i < 2; i++)
        launch(queue, kernel, x); // second loop
    std::vector<int> numbers(1000);
    queue.enqueueReadBuffer(x, CL_TRUE, 0, 4000, numbers.data()); // read
    printf("%d\n", numbers[999]);
}
