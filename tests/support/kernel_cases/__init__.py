"""One random case per kernel, checked against its twin. The tests and the fuzzer share them."""

from support.kernel_cases import counting, per_row, rough, sorting, stats

CASES = [
    stats.ratio,
    counting.mask_greater_label,
    counting.count_pairs,
    counting.add_pairs,
    counting.count_indicators,
    sorting.sort,
    sorting.tabulate_runs,
    sorting.refuse_to_sort,
    sorting.summarize_segments,
    sorting.select_ranks,
    sorting.measure_queries,
    sorting.trace_table,
    per_row.sum_losses,
    per_row.scan_rows,
    stats.trapezoids,
    counting.add_top_classes,
    per_row.append_rows,
    stats.join_negatives,
    stats.sum_runs,
    counting.is_within,
    counting.sum_bins,
    stats.weigh_boundaries,
    stats.resample,
    stats.slopes,
    stats.places,
    sorting.walk_keys,
    rough.random_bytes,
]
