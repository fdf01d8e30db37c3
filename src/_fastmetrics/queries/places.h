/* Compilers would vectorise these loops across the wrong axis, or not at all. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "common/compiler.h"

#if defined(__AVX512F__)
#include <immintrin.h>
#define KEY_LANES 8
#elif defined(__AVX2__)
#define KEY_LANES 4
#else
#define KEY_LANES 1
#endif
typedef int64_t KeyLanes VECTOR_OF_BYTES(8 * KEY_LANES);

/* Writes each key's place in a stable sort: how many keys are less, or equal and earlier.
   It reads `keys` and writes `places` up to the next multiple of 8. */
static inline void count_places(const int64_t *keys, ptrdiff_t size, int64_t *places)
{
    static const int64_t numbers[8] = {0, 1, 2, 3, 4, 5, 6, 7};
    KeyLanes own, lanes;
    memcpy(&lanes, numbers, sizeof lanes);
    for (ptrdiff_t first = 0; first < size; first += KEY_LANES) {
        KeyLanes counts = {0}; /* a true comparison is -1 */
        int64_t i = 0;
        memcpy(&own, keys + first, sizeof own);
        for (; i < first; i++)
            counts -= keys[i] <= own;
        for (; i < first + KEY_LANES && i < size; i++)
            counts -= (keys[i] < own) | ((keys[i] == own) & (i - first < lanes));
        for (; i < size; i++)
            counts -= keys[i] < own;
        memcpy(places + first, &counts, sizeof counts);
    }
}

/* Writes each i whose mark is 1 rather than 0, and returns how many there are.
   `places` needs room for 16 more than that. */
static inline ptrdiff_t find_marked(const int32_t *marks, ptrdiff_t size, int32_t *places)
{
    ptrdiff_t i = 0, found = 0;
#ifdef __AVX512F__
    __m512i here = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    for (; i + 16 <= size; i += 16) {
        __mmask16 hits = _mm512_test_epi32_mask(_mm512_loadu_si512(marks + i), _mm512_set1_epi32(1));
        _mm512_storeu_si512(places + found, _mm512_maskz_compress_epi32(hits, here));
        found += count_ones(hits);
        here = _mm512_add_epi32(here, _mm512_set1_epi32(16));
    }
#endif
    for (; i < size; i++) {
        places[found] = (int32_t)i;
        found += marks[i];
    }
    return found;
}
