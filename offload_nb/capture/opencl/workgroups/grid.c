#include "grid.h"

#define LARGEST_GROUP 1024
#define WARP 32

static size_t largest_divisor(size_t number, size_t limit) {
    size_t divisor = limit < number ? limit : number;
    while (number % divisor)
        divisor--;
    return divisor;
}

const char *grid_count(const Driver *cl, const TracedLaunch *launch, cl_device_id device,
                       uint64_t *groups) {
    size_t chosen[3] = {0}, limit = 1, width = launch->global_size[0];
    const size_t *local = launch->local_size ? launch->local_size : chosen;
    if (local == chosen)
        cl->GetKernelWorkGroupInfo(launch->kernel, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                                   sizeof chosen, chosen, NULL);
    if (!local[0]) {
        /* Left to choose, the driver divides the first axis alone. If that gives less than a warp,
         * it goes as high as the kernel's registers allow, and a traced kernel can have a few more.
         */
        cl->GetKernelWorkGroupInfo(launch->kernel, device, CL_KERNEL_WORK_GROUP_SIZE, sizeof limit,
                                   &limit, NULL);
        chosen[0] = largest_divisor(width, limit);
        chosen[1] = chosen[2] = 1;
        if (chosen[0] < WARP && largest_divisor(width, LARGEST_GROUP) > limit)
            return "the driver might choose another local size for its traced kernel; pass a local "
                   "size";
    }
    *groups = 1;
    for (uint32_t axis = 0; axis < launch->dimensions; axis++)
        *groups *= (launch->global_size[axis] + local[axis] - 1) / local[axis];
    return NULL;
}
