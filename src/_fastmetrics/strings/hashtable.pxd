# A hash table that numbers byte strings in the order of their arrival.

from cpython.mem cimport PyMem_RawCalloc, PyMem_RawFree, PyMem_RawRealloc
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy

from _fastmetrics.strings.hashing cimport TAIL, TAIL_WORDS, Key, word
from _fastmetrics.strings.hints cimport unlikely

cdef enum:
    UNKNOWN = -1  # in place of a code
    # Slots per key while the table fits in cache: a collision costs a mispredicted branch.
    SPARSE_LOAD = 32
    CACHED_SLOTS = 1 << 16

cdef struct Entry:
    uint64_t[TAIL_WORDS] tail  # as in Key
    uint64_t tag  # as in Key
    size_t start  # of the bytes, in Table.text

cdef struct Slot:
    uint32_t hash  # of the entry's key
    uint32_t entry  # the code plus one; zero marks a free slot

cdef struct Table:
    Slot* slots  # probed linearly
    Entry* entries  # by code
    char* text  # a copy of each key, as the input may change or go away
    size_t mask  # the number of slots, a power of two, minus one
    size_t count  # of entries
    size_t entry_room  # bytes allocated for them
    size_t text_size, text_room  # bytes used and allocated for `text`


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


cdef inline bint reserve(void** memory, size_t* room, size_t needed) noexcept nogil:
    cdef void* larger
    if needed > room[0]:
        larger = PyMem_RawRealloc(memory[0], 2 * needed + 512)
        if not larger:
            return False
        memory[0], room[0] = larger, 2 * needed + 512
    return True


cdef inline bint resize(Table* table, size_t size) noexcept nogil:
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


cdef inline int32_t insert(Table* table, Slot* slot, const Key* key) noexcept nogil:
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


cdef inline void free_table(Table* table) noexcept nogil:
    PyMem_RawFree(table.slots)
    PyMem_RawFree(table.entries)
    PyMem_RawFree(table.text)
