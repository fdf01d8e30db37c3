/* The one step that compilers do not vectorise: packing the places where a test holds. */
#include <stddef.h>
#include <stdint.h>
#ifdef __AVX512F__
#include <immintrin.h>
#endif

/* Writes each i for which (order[i] & mask) >= first, and returns how many there are.
   `places` needs room for 16 more than that. */
static inline ptrdiff_t find_positives(
    const int32_t *order, ptrdiff_t size, int32_t mask, int32_t first, int32_t *places)
{
    ptrdiff_t i = 0, found = 0;
#ifdef __AVX512F__
    __m512i here = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    for (; i + 16 <= size; i += 16) {
        __m512i indices = _mm512_and_si512(_mm512_loadu_si512(order + i), _mm512_set1_epi32(mask));
        __mmask16 hits = _mm512_cmpge_epi32_mask(indices, _mm512_set1_epi32(first));
        _mm512_storeu_si512(places + found, _mm512_maskz_compress_epi32(hits, here));
        found += __builtin_popcount(hits);
        here = _mm512_add_epi32(here, _mm512_set1_epi32(16));
    }
#endif
    for (; i < size; i++) {
        places[found] = (int32_t)i;
        found += (order[i] & mask) >= first;
    }
    return found;
}
