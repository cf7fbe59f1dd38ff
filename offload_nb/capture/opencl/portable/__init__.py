"""The portable recorder: it patches pyopencl, and needs no compiler.

recorder     starts and stops, and waits for pyopencl to be imported
patching     puts hooks into pyopencl and takes them out
enqueues     the hooks of calls that make a command
objects      the hooks of all other calls
hook_state   what the hooks share: it writes each call into every open journal
queues       queues, and how those without profiling are timed
progress     follows commands to their end
waits        the final wait, and those of `sync`
assemble     turns a journal into a `Recording`
"""

from offload_nb.capture.opencl.portable.recorder import PortableRecorder as make_recorder

__all__ = ["make_recorder"]
