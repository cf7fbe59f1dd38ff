"""Pure functions from recordings to tables. Nothing here is particular to OpenCL."""
