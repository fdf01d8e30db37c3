"""Find out which builds of the vector kernels this processor can run."""

cdef extern from "common/compiler.h":
    bint runs_avx2()
    bint runs_avx512()


def instruction_sets():
    """Names of the usable kernel modules, fastest last."""
    runs = {"baseline": True, "avx2": runs_avx2(), "avx512": runs_avx512()}
    return [name for name in runs if runs[name]]
