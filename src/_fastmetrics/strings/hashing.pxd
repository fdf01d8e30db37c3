# Turn a byte string into a key that is quick to look up and to compare.

from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from _fastmetrics.strings.hints cimport unlikely

# A .pxd cannot define variables, so these are in C. `prepare_hashing` fills them.
cdef extern from * nogil:
    """
    enum { TAIL_WORDS = 4, TAIL = 8 * TAIL_WORDS };
    static uint64_t SEED_LOW, SEED_HIGH;
    static char KEEP_LAST[2 * TAIL];
    """
    enum:
        TAIL_WORDS  # the size of a key's tail
        TAIL  # the same in bytes
    uint64_t SEED_LOW, SEED_HIGH
    char[2 * TAIL] KEEP_LAST  # from place n on, a mask that keeps the last n bytes of a tail

cdef extern from "common/compiler.h" nogil:
    uint64_t fold "folded_product" (uint64_t a, uint64_t b)

cdef struct Key:
    # The last bytes, zero-filled in front, so that a short key needs no loop and no branch.
    uint64_t[TAIL_WORDS] tail
    uint64_t tag  # 8 * size + the bytes per character, as equal bytes may spell different text
    const char* start  # of the bytes, in the input
    uint32_t hash  # of all the bytes


cdef inline int prepare_hashing() except -1:
    """Call this once, before the first key is made."""
    global SEED_LOW, SEED_HIGH
    # Seeded per process, so that no fixed input collides everywhere. Results do not depend on it.
    SEED_LOW = <uint64_t><int64_t>hash("low") ^ 0x9E3779B97F4A7C15ULL
    SEED_HIGH = <uint64_t><int64_t>hash("high") ^ 0xD1B54A32D192ED03ULL
    memset(&KEEP_LAST[TAIL], 255, TAIL)  # as a char, 255 would overflow on x86 and -1 on ARM
    return 0


cdef inline uint64_t word(const char* address) noexcept nogil:
    cdef uint64_t value
    memcpy(&value, address, 8)
    return value


cdef inline uint64_t half_word(const char* address) noexcept nogil:
    cdef uint32_t value
    memcpy(&value, address, 4)
    return value


cdef inline void make_key(
    Key* key, const char* start, size_t size, size_t width, size_t readable_before
) noexcept nogil:
    cdef char[TAIL] padded
    cdef uint64_t[TAIL_WORDS] tail
    cdef const char* last = start + size - TAIL
    cdef const char* keep = &KEEP_LAST[size if size < TAIL else TAIL]
    cdef int i
    cdef size_t at = 0
    cdef uint64_t state = SEED_HIGH + size
    if unlikely(readable_before + size < TAIL):
        memset(padded, 0, TAIL)
        memcpy(&padded[0] + TAIL - size, start, size)
        last = padded
    for i in range(TAIL_WORDS):
        tail[i] = word(last + 8 * i) & word(keep + 8 * i)
    while at + TAIL < size:
        state = fold(word(start + at) ^ SEED_LOW, word(start + at + 8) ^ state)
        at += 16
    state = fold(tail[0] ^ SEED_LOW, tail[1] ^ state)
    key.hash = (fold(tail[2] ^ SEED_HIGH, tail[3] ^ state) * 0x9E3779B97F4A7C15ULL) >> 32
    key.tail = tail
    key.tag, key.start = 8 * size + width, start
