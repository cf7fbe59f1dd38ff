"""Recording CUDA through CUPTI. Importing this loads neither CUPTI nor the driver."""
