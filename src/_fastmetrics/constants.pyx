"""The kernels' constants that Python needs. Each is defined and explained where it is used."""

cimport _fastmetrics.common.columns as columns
cimport _fastmetrics.common.pieces as pieces
cimport _fastmetrics.count.multilabel as multilabel
cimport _fastmetrics.count.pairs as pairs
cimport _fastmetrics.count.ranges as ranges
cimport _fastmetrics.queries.measures as measures
cimport _fastmetrics.queries.order as order
cimport _fastmetrics.rows.losses as losses
cimport _fastmetrics.rows.scan as scan
cimport _fastmetrics.sort.leaf as leaf
cimport _fastmetrics.sort.partition as partition
cimport _fastmetrics.sort.points as points
cimport _fastmetrics.sort.ranking as ranking
cimport _fastmetrics.sort.runs as runs
cimport _fastmetrics.sort.tracing as tracing
cimport _fastmetrics.stats.resampling as resampling
cimport _fastmetrics.strings.coding as coding
cimport _fastmetrics.tasks as tasks

# The `loss` of `sum_losses`.
NO_LOSS = losses.NO_LOSS
LOG_LOSS = losses.LOG_LOSS
BRIER = losses.BRIER
HINGE = losses.HINGE
TOP_K = losses.TOP_K

# The `keep` and the `form` of `trace_scores` and `trace_table`.
KEEP_ALL = points.KEEP_ALL
KEEP_ROC_CORNERS = points.KEEP_ROC_CORNERS
KEEP_RECALL_CHANGES = points.KEEP_RECALL_CHANGES
AS_TABLE = points.AS_TABLE
AS_COUNTS = points.AS_COUNTS
AS_ROC = points.AS_ROC
AS_PRECISION = points.AS_PRECISION
AS_DET = points.AS_DET
AS_CONFUSION = points.AS_CONFUSION

# The `result` of `tabulate_runs`.
RUNS = runs.RUNS
PLACED_RUNS = runs.PLACED_RUNS
POSITIVE_SCORES = runs.POSITIVE_SCORES

# The `measure` of `measure_queries`.
GAINS = measures.GAINS
SIGNED_GAINS = measures.SIGNED_GAINS
LABEL_PRECISION = measures.LABEL_PRECISION
LABEL_LOSS = measures.LABEL_LOSS
COVERAGE = measures.COVERAGE

# Limits on arguments.
MAX_MATRIX_CLASSES = pairs.MAX_MATRIX_CLASSES
QUANTILES = resampling.QUANTILES

# Sizes at which a kernel changes its method, for tests on both sides of each.
BLOCK = columns.BLOCK
MAX_PIECES = pieces.MAX_PIECES
PIECE_ROWS = pieces.PIECE_ROWS
RELEASE_GIL_ROWS = tasks.RELEASE_GIL_ROWS
GUESS_FROM_ROWS = ranges.GUESS_FROM_ROWS
SMALL_WINDOW = pairs.SMALL_WINDOW
SMALL_TABLE_CELLS = pairs.SMALL_TABLE_CELLS
SMALL_MATRIX_CLASSES = pairs.SMALL_MATRIX_CLASSES
EIGHT_WAY_CELLS = pairs.EIGHT_WAY_CELLS
FOUR_WAY_CELLS = pairs.FOUR_WAY_CELLS
SPARE_CELLS = pairs.SPARE_CELLS
MARKED_CELLS = multilabel.MARKED_CELLS
MANY_LABELS = multilabel.MANY_LABELS
EXCHANGE_ROUNDS = leaf.EXCHANGE_ROUNDS
LEAF_ROWS = leaf.LEAF_ROWS
BUCKET_ROWS = partition.BUCKET_ROWS
RANKED_BUCKET_ROWS = ranking.RANKED_BUCKET_ROWS
WALKED_KEYS = ranking.WALKED_KEYS
MANY_BUCKETS = partition.MANY_BUCKETS
DIRECT_ROWS = partition.DIRECT_ROWS
STRETCH_ROWS = tracing.STRETCH_ROWS
FREED_KEYS_ROWS = tracing.FREED_KEYS_ROWS
COUNTED_ROWS = order.COUNTED_ROWS
DRAWS = resampling.DRAWS
KEY_BLOCK = coding.KEY_BLOCK
CODING_PIECE_ROWS = coding.CODING_PIECE_ROWS
MEMO_ROWS = coding.MEMO_ROWS
LONG_ROW = scan.LONG_ROW
MOST_ACROSS = scan.MOST_ACROSS
