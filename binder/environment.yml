name: offload-nb
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pyopencl
  - pocl # an OpenCL driver for the CPU
  - c-compiler # for the native recorder
  - opencl-headers # for the notebook with a C program
  - anywidget
  - bokeh<4
  - ipywidgets
  - jupyterlab
  - numpy
  - pandas
  - pyarrow
  - pip
