/* Compilers would vectorise these loops across the wrong axis, at twice the cost. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "common/compiler.h"

#if defined(__AVX512F__)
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
