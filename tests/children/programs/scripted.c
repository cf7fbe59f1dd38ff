/* Does what its arguments say, one word after another. See `main` for the words. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static const char *source = "kernel void add_one(global int *v) { v[get_global_id(0)] += 1; }";
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_mem buffer;
static int values[1024];
static double began;

static void must(cl_int error) {
    if (error) {
        fprintf(stderr, "OpenCL error %d\n", error);
        exit(99);
    }
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

static void set_up(void) {
    began = seconds();
    cl_platform_id platform;
    must(clGetPlatformIDs(1, &platform, NULL));
    must(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof values, NULL, NULL);
}

static cl_program build(void) {
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    must(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    return program;
}

/* For a tenth of the run, since a GPU's driver is slow to start and has builds cached. */
static void rebuild(void) {
    double until = 1.1 * seconds() - 0.1 * began;
    for (int built = 0; built < 6 || seconds() < until; built++)
        build();
}

static void launch(void) {
    static cl_kernel kernel;
    if (!kernel) {
        kernel = clCreateKernel(build(), "add_one", NULL);
        must(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    }
    must(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1024}, NULL, 0, NULL, NULL));
}

static void upload(size_t bytes, cl_event *event) {
    must(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, bytes, values, 0, NULL, event));
}

static void upload_and_await(size_t bytes, int by_polling) {
    cl_event event;
    upload(bytes, &event);
    must(by_polling ? clFlush(queue) : clWaitForEvents(1, &event));
    for (cl_int status = CL_QUEUED; by_polling && status > CL_COMPLETE;)
        must(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, 0));
}

static void download(void) {
    must(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
    printf("%d\n", values[0]);
}

#define ON(word) else if (!strncmp(*words, word, strlen(word)))

int main(int count, char **words) {
    (void)count;
    const char *self = *words;
    setvbuf(stdout, NULL, _IOLBF, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    set_up();
    while (*++words) {
        int number = strchr(*words, '=') ? atoi(strchr(*words, '=') + 1) : 1;
        if (!strcmp(*words, "finish"))
            must(clFinish(queue));
        ON("upload") upload(number, NULL);
        ON("many") while (number--) upload(4, NULL);
        ON("await") upload_and_await(number, 0);
        ON("poll") upload_and_await(number, 1);
        ON("launch") while (number--) launch();
        ON("rebuild") rebuild();
        ON("lockstep") while (number--) launch(), must(clFinish(queue));
        ON("download") download();
        ON("pause") puts("paused"), getchar();
        ON("exit") exit(number);
        ON("_exit") _exit(number);
        ON("raise") signal(number, SIG_DFL), raise(number);
        ON("exec") *words = (char *)self, execv(self, words);
        else abort();
    }
    return 0;
}
