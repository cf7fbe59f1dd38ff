"""When and where each work-group ran, with no change to the kernel's source.

The native recorder lets the C tracer here put a traced kernel in the place of the user's: see
`tracer_api.h`. That is edited PTX on NVIDIA (`ptx.h`), and the very same code, timed from outside,
on PoCL (`pocl.h`).

tracing    its life during one recording
support    whether a device can be traced, which `self_test_kernel` finds out in a child process
harvest    turns the stamps into rows, and `compiles` charges PoCL's compiling to the profiler
"""
