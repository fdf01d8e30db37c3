# A hash table that numbers byte strings in the order of their arrival.

from cpython.mem cimport PyMem_RawCalloc, PyMem_RawFree, PyMem_RawRealloc
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

cdef extern from * nogil:
    """
    static inline uint64_t fold(uint64_t a, uint64_t b) {
        __uint128_t product = (__uint128_t)a * b;
        return (uint64_t)product ^ (uint64_t)(product >> 64);
    }
    """
    uint64_t fold(uint64_t a, uint64_t b)
    void __builtin_prefetch(const void* address)
    bint likely(bint condition)
    bint unlikely(bint condition)

cdef enum:
    UNKNOWN = -1
    SORTED_KEYS = 64
    TAIL_WORDS = 4
    TAIL = 8 * TAIL_WORDS
    # Slots per key while the table fits in cache: a collision costs a mispredicted branch.
    SPARSE_LOAD = 32
    CACHED_SLOTS = 1 << 16

cdef struct Key:
    # The last bytes, zero-filled in front, so that a short key needs no loop and no branch.
    uint64_t[TAIL_WORDS] tail
    uint64_t tag  # 8 * size + the bytes per character, as equal bytes may spell different text
    const char* start
    uint32_t hash

cdef struct Entry:
    uint64_t[TAIL_WORDS] tail
    uint64_t tag
    size_t start  # in Table.text

cdef struct Slot:
    uint32_t hash
    uint32_t entry  # the code plus one; zero marks a free slot

cdef struct Table:
    Slot* slots
    Entry* entries
    char* text  # a copy of each key, as the input may change or go away
    size_t mask, count, entry_room, text_size, text_room

# Seeded per process, so that no fixed input collides everywhere. Results do not depend on it.
cdef uint64_t SEED_LOW = <uint64_t><int64_t>hash("low") ^ 0x9E3779B97F4A7C15ULL
cdef uint64_t SEED_HIGH = <uint64_t><int64_t>hash("high") ^ 0xD1B54A32D192ED03ULL
cdef char[2 * TAIL] KEEP_LAST
memset(&KEEP_LAST[TAIL], 255, TAIL)  # as a char, 255 would overflow on x86 and -1 on ARM


cdef inline uint64_t word(const char* address) noexcept nogil:
    cdef uint64_t value
    memcpy(&value, address, 8)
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
    key.hash = fold(tail[2] ^ SEED_HIGH, tail[3] ^ state) * 0x9E3779B97F4A7C15ULL >> 32
    key.tail = tail
    key.tag, key.start = 8 * size + width, start


cdef inline bint matches(const Table* table, const Entry* entry, const Key* key) noexcept nogil:
    cdef uint64_t difference = entry.tag ^ key.tag
    cdef int i
    cdef size_t at = 0
    cdef const char* text
    for i in range(TAIL_WORDS):
        difference |= entry.tail[i] ^ key.tail[i]
    if unlikely(difference != 0):
        return False
    while at + TAIL < key.tag // 8:
        text = table.text + entry.start + at
        difference |= word(text) ^ word(key.start + at)
        difference |= word(text + 8) ^ word(key.start + at + 8)
        at += 16
    return difference == 0


cdef inline Slot* find(const Table* table, const Key* key) noexcept nogil:
    """The key's slot, or the free one where it belongs."""
    cdef size_t index = key.hash & table.mask
    cdef Slot* slot = &table.slots[index]
    while slot.entry and unlikely(
        slot.hash != key.hash or not matches(table, &table.entries[slot.entry - 1], key)
    ):
        index = (index + 1) & table.mask
        slot = &table.slots[index]
    return slot


cdef bint reserve(void** memory, size_t* room, size_t needed) noexcept nogil:
    cdef void* larger
    if needed > room[0]:
        larger = PyMem_RawRealloc(memory[0], 2 * needed + 512)
        if not larger:
            return False
        memory[0], room[0] = larger, 2 * needed + 512
    return True


cdef bint resize(Table* table, size_t size) noexcept nogil:
    cdef size_t old, index
    cdef Slot* slots = <Slot*>PyMem_RawCalloc(size, sizeof(Slot))
    if not slots:
        return False
    for old in range(table.mask + 1 if table.slots else 0):
        if table.slots[old].entry:
            index = table.slots[old].hash & (size - 1)
            while slots[index].entry:
                index = (index + 1) & (size - 1)
            slots[index] = table.slots[old]
    PyMem_RawFree(table.slots)
    table.slots, table.mask = slots, size - 1
    return True


cdef int32_t insert(Table* table, Slot* slot, const Key* key) noexcept nogil:
    """Put a new key in its free slot. Returns its code, or UNKNOWN when memory runs out."""
    cdef size_t size = key.tag // 8, count = table.count + 1, slots = table.mask + 1
    cdef Entry* entry
    if not (
        count < 0x7FFFFFFF
        and reserve(<void**>&table.entries, &table.entry_room, count * sizeof(Entry))
        and reserve(<void**>&table.text, &table.text_room, table.text_size + size + 1)
    ):
        return UNKNOWN
    memcpy(table.text + table.text_size, key.start, size)
    entry = &table.entries[table.count]
    memcpy(entry.tail, key.tail, TAIL)
    entry.tag, entry.start = key.tag, table.text_size
    table.text_size += size
    table.count = count
    slot.hash, slot.entry = key.hash, count
    if count * (SPARSE_LOAD if slots < CACHED_SLOTS else 2) > slots:
        if not resize(table, 4 * slots):
            return UNKNOWN
    return count - 1


cdef bint precedes(const Table* table, const Entry* a, const Entry* b) noexcept nogil:
    cdef int order = memcmp(table.text + a.start, table.text + b.start, min(a.tag, b.tag) // 8)
    if order:
        return order < 0
    return a.tag < b.tag if a.tag != b.tag else a < b  # a changing input can leave equal keys


cdef void sort_table(Table* table, uint32_t* moved) noexcept nogil:
    """Renumber up to SORTED_KEYS keys in byte order. `moved` maps old Slot.entry to new."""
    cdef Entry[SORTED_KEYS] old
    cdef size_t i, j
    moved[0] = 0
    for i in range(table.count):
        old[i] = table.entries[i]
    for i in range(table.count):
        moved[i + 1] = 1
        for j in range(table.count):
            moved[i + 1] += precedes(table, &old[j], &old[i])
        table.entries[moved[i + 1] - 1] = old[i]
    for i in range(table.mask + 1):
        table.slots[i].entry = moved[table.slots[i].entry]


cdef void free_table(Table* table) noexcept nogil:
    PyMem_RawFree(table.slots)
    PyMem_RawFree(table.entries)
    PyMem_RawFree(table.text)
