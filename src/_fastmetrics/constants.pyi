from typing import Final

NO_LOSS: Final[int]
LOG_LOSS: Final[int]
BRIER: Final[int]
HINGE: Final[int]
TOP_K: Final[int]

KEEP_ALL: Final[int]
KEEP_ROC_CORNERS: Final[int]
KEEP_RECALL_CHANGES: Final[int]
AS_TABLE: Final[int]
AS_COUNTS: Final[int]
AS_ROC: Final[int]
AS_PRECISION: Final[int]
AS_DET: Final[int]
AS_CONFUSION: Final[int]

RUNS: int
PLACED_RUNS: int
POSITIVE_SCORES: int

GAINS: Final[int]
SIGNED_GAINS: Final[int]
LABEL_PRECISION: Final[int]
LABEL_LOSS: Final[int]
COVERAGE: Final[int]

MAX_MATRIX_CLASSES: Final[int]
QUANTILES: Final[int]

BLOCK: Final[int]
MAX_PIECES: Final[int]
PIECE_ROWS: Final[int]
RELEASE_GIL_ROWS: Final[int]
GUESS_FROM_ROWS: Final[int]
SMALL_WINDOW: Final[int]
SMALL_TABLE_CELLS: Final[int]
SMALL_MATRIX_CLASSES: Final[int]
EIGHT_WAY_CELLS: Final[int]
FOUR_WAY_CELLS: Final[int]
SPARE_CELLS: Final[int]
MARKED_CELLS: Final[int]
MANY_LABELS: Final[int]
EXCHANGE_ROUNDS: Final[int]
LEAF_ROWS: Final[int]
BUCKET_ROWS: Final[int]
RANKED_BUCKET_ROWS: Final[int]
WALKED_KEYS: Final[int]
MANY_BUCKETS: Final[int]
DIRECT_ROWS: Final[int]
STRETCH_ROWS: Final[int]
FREED_KEYS_ROWS: Final[int]
COUNTED_ROWS: Final[int]
DRAWS: Final[int]
KEY_BLOCK: Final[int]
CODING_PIECE_ROWS: Final[int]
MEMO_ROWS: Final[int]
LONG_ROW: int
MOST_ACROSS: int
