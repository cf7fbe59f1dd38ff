"""OpenCL in, a recording out. Only this package, the demo and the workshop import pyopencl."""
