# The loops that turn rows into codes, on one thread or several.

from cpython.object cimport PyObject
from libc.stdint cimport int32_t

from _fastmetrics.common.cache cimport prefetch
from _fastmetrics.common.pieces cimport MAX_PIECES, count_pieces, piece_start
from _fastmetrics.strings.hashing cimport KEEP_LAST, TAIL, TAIL_WORDS, Key, word
from _fastmetrics.strings.hashtable cimport (
    CACHED_SLOTS, UNKNOWN, Slot, Table, find, insert,
)
from _fastmetrics.strings.hints cimport unlikely
from _fastmetrics.strings.memo cimport (
    MEMO_ENTRIES, Memo, Note, find_note, memorize, recall, second_word,
)
from _fastmetrics.strings.sources cimport (
    Load, PyUnicode_DATA, PyUnicode_GET_LENGTH, PyUnicode_IS_COMPACT, PyUnicode_KIND, Source,
    load_objects, string_at,
)
from _fastmetrics.tasks cimport run_tasks

cdef enum:
    KEY_BLOCK = 64  # rows whose keys are made at a time
    SAMPLE_EVERY = 64 * KEY_BLOCK  # rows, of which the sample takes the first block
    CODING_PIECE_ROWS = 32768  # the fewest rows that repay a piece
    MEMO_ROWS = 8192  # fewer do not repay clearing the memo

cdef struct Job:
    Table* table  # the keys met so far
    Memo* memo  # of rows, followed for objects by one of their text; or NULL
    # Codes rows from the memo, up to the first that it lacks.
    Py_ssize_t (*recall)(Job* job, Py_ssize_t row, Py_ssize_t stop) noexcept nogil
    Source source  # the input
    Load load  # the reader for its layout
    int32_t* codes  # the result, per row
    Py_ssize_t rows  # in the input
    Py_ssize_t pieces  # that threads share
    Py_ssize_t done  # rows before the first unreadable one
    bint out_of_memory  # the table could not grow
    bint[MAX_PIECES] has_unknown  # whether a piece has rows that the table lacked


# One loop per width, and called by pointer so that it has the registers to itself.
cdef inline Py_ssize_t recall_8(Job* job, Py_ssize_t row, Py_ssize_t stop) noexcept nogil:
    return recall(job.memo, job.source.rows, 8, job.codes, row, stop)


cdef inline Py_ssize_t recall_16(Job* job, Py_ssize_t row, Py_ssize_t stop) noexcept nogil:
    return recall(job.memo, job.source.rows, 16, job.codes, row, stop)


cdef inline Py_ssize_t recall_objects(Job* job, Py_ssize_t row, Py_ssize_t stop) noexcept nogil:
    cdef Source source = job.source
    cdef PyObject* item
    cdef Note* note
    cdef const char* last
    cdef const char* keep
    cdef size_t size
    row = recall_8(job, row, stop)
    while row < stop:
        item = string_at(&source, row)
        if unlikely(not item or not PyUnicode_IS_COMPACT(item)):
            break
        size = PyUnicode_GET_LENGTH(item) * PyUnicode_KIND(item)
        if unlikely(size > 16):
            break
        last, keep = <const char*>PyUnicode_DATA(item) + size - 16, &KEEP_LAST[size + TAIL - 16]
        note = find_note(job.memo + 1, word(last) & word(keep), word(last + 8) & word(keep + 8))
        if unlikely(not note or note.tag != 8 * size + PyUnicode_KIND(item)):
            break
        job.codes[row] = note.entry - 1
        row += 1
    return row


cdef inline void note_rows(Job* job, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i, width = job.source.width
    cdef const char* row
    cdef const int32_t* codes = job.codes + first
    if job.memo.count < MEMO_ENTRIES:
        for i in range(count):
            row = job.source.rows + (first + i) * width
            memorize(job.memo, word(row), second_word(row, width), 0, codes[i])


cdef inline void note_text(Memo* memo, const Key* key, int32_t code) noexcept nogil:
    if key.tag // 8 <= 16 and memo.count < MEMO_ENTRIES:
        memorize(memo, key.tail[TAIL_WORDS - 2], key.tail[TAIL_WORDS - 1], key.tag, code)


cdef inline Py_ssize_t code_rows(Job* job, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
    """Code rows, learning new keys. Returns `stop`, or the row that failed."""
    cdef Key[KEY_BLOCK] keys
    cdef Table* table = job.table
    cdef Slot* slot
    cdef Py_ssize_t i, count, loaded
    cdef int32_t code
    while first < stop:
        if job.memo:
            first = job.recall(job, first, stop)
        count = min(stop - first, KEY_BLOCK)
        loaded = job.load(job.source, first, count, keys)
        if table.mask >= CACHED_SLOTS:
            for i in range(loaded):
                prefetch(&table.slots[keys[i].hash & table.mask], 0)
        for i in range(loaded):
            slot = find(table, &keys[i])
            code = <int32_t>slot.entry - 1
            if unlikely(code == UNKNOWN):
                code = insert(table, slot, &keys[i])
                if code == UNKNOWN:
                    job.out_of_memory = True
                    return first + i
                if job.memo and job.load == load_objects:
                    note_text(job.memo + 1, &keys[i], code)
            job.codes[first + i] = code
        if job.memo:
            note_rows(job, first, loaded)
        first += loaded
        if loaded < count:
            break
    return first


cdef inline void look_up_piece(void* argument, Py_ssize_t piece, void* scratch) noexcept nogil:
    cdef Job* job = <Job*>argument
    cdef Table table = job.table[0]
    cdef Key[KEY_BLOCK] keys
    cdef Py_ssize_t i, count, loaded
    cdef Py_ssize_t first = piece_start(job.rows, job.pieces, piece)
    cdef Py_ssize_t stop = piece_start(job.rows, job.pieces, piece + 1)
    cdef int32_t* codes = job.codes
    cdef int32_t code, signs = 0
    while first < stop:
        if job.memo:
            first = job.recall(job, first, stop)
        count = min(stop - first, KEY_BLOCK)
        loaded = job.load(job.source, first, count, keys)
        for i in range(loaded):
            code = <int32_t>find(&table, &keys[i]).entry - 1
            codes[first + i] = code
            signs |= code
        for i in range(loaded, count):
            codes[first + i] = signs = UNKNOWN
        first += count
    job.has_unknown[piece] = signs < 0


cdef inline void code_unknown(void* argument, Py_ssize_t index, void* scratch) noexcept nogil:
    cdef Job* job = <Job*>argument
    cdef Py_ssize_t piece, row, stop, run_stop
    for piece in range(job.pieces):
        row = piece_start(job.rows, job.pieces, piece)
        stop = piece_start(job.rows, job.pieces, piece + 1)
        while job.has_unknown[piece] and row < stop:
            run_stop = row
            while run_stop < stop and job.codes[run_stop] == UNKNOWN:
                run_stop += 1
            job.done = code_rows(job, row, run_stop)
            if job.done < run_stop:
                return
            row = run_stop + 1
    job.done = job.rows


cdef inline void code_all(void* argument, Py_ssize_t index, void* scratch) noexcept nogil:
    cdef Job* job = <Job*>argument
    job.done = code_rows(job, 0, job.rows)


cdef inline int code_in_threads(Job* job) except -1:
    # Threads share one table and only read it. It is filled from a sample before they start, and
    # the rows that they do not find are coded afterwards.
    cdef Py_ssize_t block, blocks = job.rows // SAMPLE_EVERY
    cdef size_t known = job.table.count
    job.pieces = count_pieces(job.rows, CODING_PIECE_ROWS)
    if job.pieces > 1:
        for block in range(blocks):
            code_rows(job, block * SAMPLE_EVERY, block * SAMPLE_EVERY + KEY_BLOCK)
            if job.out_of_memory:
                return 0
        if job.table.count - known < <size_t>(blocks * KEY_BLOCK // 2):
            run_tasks(look_up_piece, job, job.pieces, job.rows, 0)
            return run_tasks(code_unknown, job, 1, job.rows, 0)
    return run_tasks(code_all, job, 1, job.rows, 0)
