# The functions of this module are for other kernels: see tasks.pxd.
