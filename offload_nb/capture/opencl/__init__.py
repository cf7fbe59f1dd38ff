"""Recording OpenCL. Importing this loads neither pyopencl nor a driver."""
