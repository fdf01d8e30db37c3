"""Find out which builds of the vector kernels this processor can run."""

cdef extern from *:
    """
    #ifdef HAS_X86_KERNELS
    #define HAS(feature) __builtin_cpu_supports(feature)
    #else
    #define HAS(feature) 0
    #endif
    #define RUNS_AVX2 (HAS("avx2") && HAS("bmi2") && HAS("popcnt"))
    #define RUNS_AVX512 \\
        (RUNS_AVX2 && HAS("avx512f") && HAS("avx512bw") && HAS("avx512dq") && HAS("avx512vl"))
    """
    bint RUNS_AVX2, RUNS_AVX512


def instruction_sets():
    """Names of the usable kernel modules, fastest last."""
    runs = {"baseline": True, "avx2": RUNS_AVX2, "avx512": RUNS_AVX512}
    return [name for name in runs if runs[name]]
