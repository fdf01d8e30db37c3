/* All that the kernels need beyond standard C and the processor's intrinsics. */
#ifndef FASTMETRICS_COMPILER_H
#define FASTMETRICS_COMPILER_H

#if !defined(__GNUC__) || !defined(__SIZEOF_INT128__)
#error "fastmetrics needs gcc or clang, and a 64-bit Python: see docs/platforms.md."
#endif

#include <stdint.h>

/* After the name in a typedef, this makes a vector on which the operators work lane by lane. */
#define VECTOR_OF_BYTES(size) __attribute__((vector_size(size)))

#define prefetch_address(address) __builtin_prefetch(address)

/* These count in 64 bits, although a `long` has only 32 on Windows. */
#define count_ones(value) __builtin_popcountll(value)
#define leading_zeros(value) __builtin_clzll(value) /* undefined for 0 */

/* The two halves of the 128-bit product, joined by exclusive or. */
static inline uint64_t folded_product(uint64_t a, uint64_t b)
{
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

#define read_counter(counter) __atomic_load_n(counter, __ATOMIC_SEQ_CST)
/* These two return the counter as it was. */
#define add_to_counter(counter, amount) __atomic_fetch_add(counter, amount, __ATOMIC_SEQ_CST)
#define swap_counter(counter, value) __atomic_exchange_n(counter, value, __ATOMIC_SEQ_CST)

#ifdef _WIN32
/* Declared here because windows.h defines many plain words as macros. */
__declspec(dllimport) int __stdcall SwitchToThread(void);
#define yield_thread() SwitchToThread()
#else
#include <sched.h>
#define yield_thread() sched_yield()
#endif

/* Which instruction sets the processor has, with an operating system that saves their registers.
   __builtin_cpu_supports will not do: with zig's runtime library, it says no to everything. */
#ifdef HAS_X86_KERNELS
#include <cpuid.h>

#define HAS_ALL(bits, wanted) (((bits) & (wanted)) == (wanted))
/* Bits of ECX in leaf 1 of CPUID. */
#define AVX_FEATURES (bit_OSXSAVE | bit_AVX | bit_POPCNT)
/* Bits of EBX in leaf 7. They match the flags in setup.py. */
#define AVX2_FEATURES (bit_AVX2 | bit_BMI2)
#define AVX512_FEATURES (AVX2_FEATURES | bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL)
/* Bits of the register XCR0. */
#define SAVES_AVX 0x06
#define SAVES_AVX512 0xe6

static inline int runs_avx_with(unsigned features, unsigned saves)
{
    unsigned eax, ebx, ecx, edx;
    if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) || !HAS_ALL(ecx, AVX_FEATURES))
        return 0;
    __asm__ volatile("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
    return HAS_ALL(eax, saves) && __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx)
        && HAS_ALL(ebx, features);
}

#define runs_avx2() runs_avx_with(AVX2_FEATURES, SAVES_AVX)
#define runs_avx512() runs_avx_with(AVX512_FEATURES, SAVES_AVX512)
#else
#define runs_avx2() 0
#define runs_avx512() 0
#endif

#endif
