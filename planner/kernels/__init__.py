"""All numba code. Kernels trust their arrays, release the GIL, and count time in grid steps."""
