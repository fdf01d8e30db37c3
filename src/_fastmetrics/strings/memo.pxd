# A cache in front of the hash table, for rows of 8 or 16 bytes: an integer, the address of a str,
# a short Arrow view. Equal rows are equal labels, so a hit never reads the label's own bytes.
# A second memo knows short strings by their characters, for columns where each row is its own str.

from libc.stdint cimport int32_t, uint32_t, uint64_t

from _fastmetrics.strings.hashing cimport word
from _fastmetrics.strings.hints cimport likely, unlikely

cdef enum:
    MEMO_BITS = 12  # of a note's place
    MEMO_PROBES = 4  # places tried per row
    MEMO_ENTRIES = 1200  # a memo with this many takes no more

cdef struct Note:
    uint64_t low, high  # the row's first and second 8 bytes
    uint32_t entry  # the code plus one; zero marks a free note
    uint32_t tag  # as in Key, where the 16 bytes are a string's own

cdef struct Memo:
    size_t count  # of notes in use
    Note[(1 << MEMO_BITS) + MEMO_PROBES] notes  # with room to probe past the last place


cdef inline uint64_t second_word(const char* row, Py_ssize_t width) noexcept nogil:
    return word(row + 8) if width == 16 else 0


cdef inline Note* find_note(Memo* memo, uint64_t low, uint64_t high) noexcept nogil:
    """The row's note, or the free one where it belongs, or NULL."""
    cdef uint64_t mixed = low * 0x9E3779B97F4A7C15ULL + high * 0xD1B54A32D192ED03ULL
    cdef Note* note = &memo.notes[mixed >> (64 - MEMO_BITS)]
    cdef int _
    for _ in range(MEMO_PROBES):
        if likely(((note.low ^ low) | (note.high ^ high)) == 0) or not note.entry:
            return note
        note += 1
    return NULL


cdef inline Py_ssize_t recall(
    Memo* memo, const char* rows, Py_ssize_t width, int32_t* codes, Py_ssize_t row, Py_ssize_t stop
) noexcept nogil:
    """Code rows up to the first that has no note, and return that one."""
    cdef Note* note
    while row < stop:
        note = find_note(memo, word(rows + width * row), second_word(rows + width * row, width))
        if unlikely(not note or not note.entry):
            break
        codes[row] = note.entry - 1
        row += 1
    return row


cdef inline void memorize(
    Memo* memo, uint64_t low, uint64_t high, uint32_t tag, int32_t code
) noexcept nogil:
    cdef Note* note = find_note(memo, low, high)
    if note and not note.entry:
        note[0] = Note(low, high, code + 1, tag)
        memo.count += 1
