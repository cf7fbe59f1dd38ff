"""Commands that a program enqueues through an extension function keep their place in the queue.

They need cl_intel_unified_shared_memory, so `.ci/drivers` names this file where there is that.
"""

import ctypes

import numpy as np
import pyopencl as cl

from tests.capture.support import noted, record

HANDLE, SIZE, INT = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int


def extension(device, name, result, *parameters):
    find = ctypes.CDLL(cl._cl.__file__).clGetExtensionFunctionAddressForPlatform
    find.restype, find.argtypes = HANDLE, [HANDLE, ctypes.c_char_p]
    return ctypes.CFUNCTYPE(result, *parameters)(find(device.platform.int_ptr, name.encode()))


def test_a_copy_waits_for_the_kernel_before_it(recorder, device, context, queue, program, spin):
    allocate = extension(device, "clDeviceMemAllocINTEL", *[HANDLE] * 4, SIZE, INT, HANDLE)
    set_argument = extension(device, "clSetKernelArgMemPointerINTEL", INT, HANDLE, INT, HANDLE)
    copy = extension(
        device, "clEnqueueMemcpyINTEL", INT, HANDLE, INT, HANDLE, HANDLE, SIZE, INT, HANDLE, HANDLE
    )
    values, add_one = np.zeros(16, np.int32), cl.Kernel(program, "add_one")
    memory = allocate(context.int_ptr, device.int_ptr, None, values.nbytes, 0, None)
    assert set_argument(add_one.int_ptr, 0, memory) == 0
    host = values.ctypes.data
    with record() as recording:
        for _ in range(3):
            assert copy(queue.int_ptr, 1, memory, host, values.nbytes, 0, None, None) == 0
            spin(queue, 10)
            cl.enqueue_nd_range_kernel(queue, add_one, (16,), None)
            assert copy(queue.int_ptr, 1, host, memory, values.nbytes, 0, None, None) == 0
    assert (values == 3).all()
    assert noted(recording.trace, "extension function")
