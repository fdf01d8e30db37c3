"""View the usual inputs as arrays. In Python, these checks would be a tenth of a training step."""

cimport numpy as cnp

import sys

cnp.import_array()

cdef dict MODULES = sys.modules


cpdef bint is_plain(cnp.ndarray values) except -1:
    """Whether the kernels read this dtype as it is."""
    if values is None:
        return False
    cdef int number = cnp.PyArray_TYPE(values)
    if number == cnp.NPY_LONGDOUBLE:  # which is float64 on Windows and on ARM Macs
        return cnp.PyArray_ITEMSIZE(values) == 8
    return number <= cnp.NPY_DOUBLE or number == cnp.NPY_FLOAT16


cpdef view_tensor(tensor):
    """Return a PyTorch tensor's own memory, or None unless the kernels can read that."""
    if not tensor.is_cpu or tensor.dtype is MODULES["torch"].bfloat16:
        return None
    try:
        values = (tensor.detach() if tensor.requires_grad else tensor).numpy()
    except (TypeError, RuntimeError):  # it is sparse or float8; asking first would slow every call
        return None
    return values if is_plain(<cnp.ndarray?>values) else None


def view_plain(data):
    """Return an array or a tensor with an axis as the kernels read it, or None for all else."""
    if type(data) is not cnp.ndarray:
        is_tensor = type(data) is getattr(MODULES.get("torch"), "Tensor", None)
        data = view_tensor(data) if is_tensor else None
    return data if is_plain(data) and cnp.PyArray_NDIM(data) else None
