/* The two steps that compilers do not vectorise. */
#include <stddef.h>
#include <stdint.h>
#ifdef __AVX512F__
#include <immintrin.h>
#endif

/* Writes each i for which (values[i] & mask) >= least, and returns how many there are.
   `places` needs room for 16 more than that. */
static inline ptrdiff_t find_at_least(
    const int32_t *values, ptrdiff_t size, int32_t mask, int32_t least, int32_t *places)
{
    ptrdiff_t i = 0, found = 0;
#ifdef __AVX512F__
    __m512i here = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    for (; i + 16 <= size; i += 16) {
        __m512i masked = _mm512_and_si512(_mm512_loadu_si512(values + i), _mm512_set1_epi32(mask));
        __mmask16 hits = _mm512_cmpge_epi32_mask(masked, _mm512_set1_epi32(least));
        _mm512_storeu_si512(places + found, _mm512_maskz_compress_epi32(hits, here));
        found += __builtin_popcount(hits);
        here = _mm512_add_epi32(here, _mm512_set1_epi32(16));
    }
#endif
    for (; i < size; i++) {
        places[found] = (int32_t)i;
        found += (values[i] & mask) >= least;
    }
    return found;
}

/* A node of a search tree is a place in its level. Bits from MET_EQUAL up say that its key has
   met an equal one. */
#define MET_EQUAL (1 << 16)
#define MOST_LEVELS 11 /* the last of them is as wide as `descend` can search */

#ifdef __AVX512F__
#define QUICK_LEVELS MOST_LEVELS

/* Registers hold 32 entries of a level, so a longer one is narrowed down bit by bit. */
static inline __m512i pick_32(const int32_t *level, __m512i nodes)
{
    return _mm512_permutex2var_epi32(
        _mm512_loadu_si512(level), nodes, _mm512_loadu_si512(level + 16));
}
#define DEFINE_PICK(whole, half)                                                  \
    static inline __m512i pick_##whole(const int32_t *level, __m512i nodes)       \
    {                                                                             \
        return _mm512_mask_blend_epi32(                                           \
            _mm512_test_epi32_mask(nodes, _mm512_set1_epi32(half)),               \
            pick_##half(level, nodes), pick_##half(level + half, nodes));         \
    }
DEFINE_PICK(64, 32)
DEFINE_PICK(128, 64)
DEFINE_PICK(256, 128)
DEFINE_PICK(512, 256)
DEFINE_PICK(1024, 512)

static inline __m512i next_nodes(__m512i nodes, __m512i entries, __m512i keys)
{
    nodes = _mm512_add_epi32(nodes, nodes);
    nodes = _mm512_mask_or_epi32(
        nodes, _mm512_cmplt_epi32_mask(entries, keys), nodes, _mm512_set1_epi32(1));
    return _mm512_mask_or_epi32(
        nodes, _mm512_cmpeq_epi32_mask(entries, keys), nodes, _mm512_set1_epi32(MET_EQUAL));
}
#define DESCEND_WITH(pick)                                                                    \
    for (ptrdiff_t i = 0; i < size; i += 16) {                                                \
        __m512i node = _mm512_loadu_si512(nodes + i), key = _mm512_loadu_si512(keys + i);     \
        _mm512_storeu_si512(nodes + i, next_nodes(node, pick(level, node), key));             \
    }
#else
#define QUICK_LEVELS 5
#endif

/* Moves each key from its node in a level of `width` entries, at most 1024, to the next level.
   It reads at least 32 entries, and rounds `size` up to a multiple of 16. */
static inline void descend(
    const int32_t *restrict level, int width, const int32_t *restrict keys, ptrdiff_t size,
    int32_t *restrict nodes)
{
#ifdef __AVX512F__
    switch (width) {
    case 1024: DESCEND_WITH(pick_1024); break;
    case 512: DESCEND_WITH(pick_512); break;
    case 256: DESCEND_WITH(pick_256); break;
    case 128: DESCEND_WITH(pick_128); break;
    case 64: DESCEND_WITH(pick_64); break;
    default: DESCEND_WITH(pick_32);
    }
#else
    for (ptrdiff_t i = 0; i < size; i++) {
        int32_t entry = level[nodes[i] & (width - 1)];
        nodes[i] = (2 * nodes[i]) | (entry < keys[i]) | ((entry == keys[i]) * MET_EQUAL);
    }
#endif
}
