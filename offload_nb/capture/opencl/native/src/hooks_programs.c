/* Programs and kernels: creating, building and releasing them. */
#include <string.h>

#include "arguments.h"
#include "calls.h"
#include "hooks.h"
#include "kernels.h"
#include "tracer.h"

static cl_program program_made(Call *call, cl_program program, uint64_t digest, cl_int *error_out) {
    if (program)
        program_set_digest(call->journal, program, digest);
    return call_return(call, program, error_out);
}

cl_program hook_clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                          const size_t *lengths, cl_int *error_out) {
    Call call;
    cl_int error;
    call_begin(&call, SLOT_clCreateProgramWithSource);
    cl_program program =
        DIRECT(clCreateProgramWithSource, context, count, strings, lengths, &error);
    call_stop(&call, error);
    /* The source is read back from the driver, as it is for programs from before the recording. */
    return program_made(&call, program, UNKNOWN_DIGEST, error_out);
}

cl_program hook_clCreateProgramWithBinary(cl_context context, cl_uint count,
                                          const cl_device_id *devices, const size_t *sizes,
                                          const unsigned char **binaries, cl_int *statuses,
                                          cl_int *error_out) {
    Call call;
    cl_int error;
    call_begin(&call, SLOT_clCreateProgramWithBinary);
    cl_program program = DIRECT(clCreateProgramWithBinary, context, count, devices, sizes, binaries,
                                statuses, &error);
    call_stop(&call, error);
    uint64_t digest = HASH_SEED;
    for (cl_uint i = 0; program && i < count; i++)
        digest = hash_bytes(digest, binaries[i], sizes[i]);
    return program_made(&call, program, digest, error_out);
}

cl_program hook_clCreateProgramWithIL(cl_context context, const void *il, size_t size,
                                      cl_int *error_out) {
    Call call;
    cl_int error;
    call_begin(&call, SLOT_clCreateProgramWithIL);
    cl_program program = DIRECT(clCreateProgramWithIL, context, il, size, &error);
    call_stop(&call, error);
    return program_made(&call, program, hash_bytes(HASH_SEED, il, program ? size : 0), error_out);
}

cl_program hook_clCreateProgramWithBuiltInKernels(cl_context context, cl_uint count,
                                                  const cl_device_id *devices, const char *names,
                                                  cl_int *error_out) {
    Call call;
    cl_int error;
    call_begin(&call, SLOT_clCreateProgramWithBuiltInKernels);
    cl_program program =
        DIRECT(clCreateProgramWithBuiltInKernels, context, count, devices, names, &error);
    call_stop(&call, error);
    uint64_t digest = hash_bytes(HASH_SEED, names, program ? strlen(names) : 0);
    return program_made(&call, program, digest, error_out);
}

cl_int hook_clSetProgramSpecializationConstant(cl_program program, cl_uint constant, size_t size,
                                               const void *value) {
    JournalId id = journal.id;
    cl_int error = DIRECT(clSetProgramSpecializationConstant, program, constant, size, value);
    if (!error) {
        uint64_t digest = hash_word(program_digest(id, program), constant);
        program_set_digest(id, program, hash_bytes(digest, value, size));
    }
    return error;
}

static uint64_t mix_in(JournalId id, uint64_t digest, cl_uint count, const cl_program *inputs) {
    for (cl_uint i = 0; i < count; i++)
        digest = hash_word(digest, program_identity(id, inputs[i]));
    return digest;
}

cl_int hook_clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                           const char *options, BuildCallback *callback, void *data) {
    Call call;
    call_begin(&call, SLOT_clBuildProgram);
    call_stop(&call, DIRECT(clBuildProgram, program, count, devices, options, callback, data));
    call.facts.subject = program_built(call.journal, program, options);
    return call_close(&call);
}

cl_int hook_clCompileProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                             const char *options, cl_uint header_count, const cl_program *headers,
                             const char **header_names, BuildCallback *callback, void *data) {
    Call call;
    call_begin(&call, SLOT_clCompileProgram);
    call_stop(&call, DIRECT(clCompileProgram, program, count, devices, options, header_count,
                            headers, header_names, callback, data));
    JournalId id = call.journal;
    if (!call.facts.error)
        program_set_digest(id, program,
                           mix_in(id, program_digest(id, program), header_count, headers));
    call.facts.subject = program_built(id, program, options);
    return call_close(&call);
}

cl_program hook_clLinkProgram(cl_context context, cl_uint count, const cl_device_id *devices,
                              const char *options, cl_uint input_count, const cl_program *inputs,
                              BuildCallback *callback, void *data, cl_int *error_out) {
    Call call;
    cl_int error;
    call_begin(&call, SLOT_clLinkProgram);
    cl_program program = DIRECT(clLinkProgram, context, count, devices, options, input_count,
                                inputs, callback, data, &error);
    call_stop(&call, error);
    if (!error) {
        JournalId id = call.journal;
        program_set_digest(id, program, mix_in(id, HASH_SEED, input_count, inputs));
        call.facts.subject = program_built(id, program, options);
    }
    return call_return(&call, program, error_out);
}

cl_int hook_clReleaseProgram(cl_program program) {
    cl_uint held;
    if (!QUERY(clGetProgramInfo, program, CL_PROGRAM_REFERENCE_COUNT, &held) || held > 1)
        return DIRECT(clReleaseProgram, program);
    Call call;
    call_begin(&call, SLOT_clReleaseProgram);
    return call_end(&call, DIRECT(clReleaseProgram, program));
}

static void kernel_made(Call *call, cl_kernel kernel) {
    call->facts.subject = kernel_created(call->journal, kernel);
    arguments_forget(call->journal, kernel);
    TracerApi *api = tracer_borrow();
    if (api) {
        api->kernel_created(api, kernel);
        tracer_put_back();
    }
}

cl_kernel hook_clCreateKernel(cl_program program, const char *name, cl_int *error_out) {
    Call call;
    cl_int error;
    call_begin(&call, SLOT_clCreateKernel);
    cl_kernel kernel = DIRECT(clCreateKernel, program, name, &error);
    call_stop(&call, error);
    if (kernel)
        kernel_made(&call, kernel);
    return call_return(&call, kernel, error_out);
}

cl_kernel hook_clCloneKernel(cl_kernel model, cl_int *error_out) {
    Call call;
    cl_int error;
    call_begin(&call, SLOT_clCloneKernel);
    cl_kernel kernel = DIRECT(clCloneKernel, model, &error);
    call_stop(&call, error);
    if (kernel)
        kernel_made(&call, kernel);
    return call_return(&call, kernel, error_out);
}

cl_int hook_clCreateKernelsInProgram(cl_program program, cl_uint room, cl_kernel *kernels,
                                     cl_uint *count_out) {
    if (!kernels) /* it only asks how many there are */
        return DIRECT(clCreateKernelsInProgram, program, room, kernels, count_out);
    Call call;
    cl_uint count = 0;
    call_begin(&call, SLOT_clCreateKernelsInProgram);
    call_stop(&call, DIRECT(clCreateKernelsInProgram, program, room, kernels, &count));
    for (cl_uint i = 0; !call.facts.error && i < count; i++)
        kernel_made(&call, kernels[i]);
    if (count != 1)
        call.facts.subject = NONE;
    if (count_out && !call.facts.error)
        *count_out = count;
    return call_close(&call);
}

cl_int hook_clReleaseKernel(cl_kernel kernel) {
    cl_uint held;
    if (!QUERY(clGetKernelInfo, kernel, CL_KERNEL_REFERENCE_COUNT, &held) || held > 1)
        return DIRECT(clReleaseKernel, kernel);
    Call call;
    call_begin(&call, SLOT_clReleaseKernel);
    return call_end(&call, DIRECT(clReleaseKernel, kernel));
}
