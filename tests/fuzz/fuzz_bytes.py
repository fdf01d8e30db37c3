"""Fuzz `from_bytes`: `python tests/fuzz/fuzz_bytes.py SECONDS SEED`.

Stored tables are mutated and get a right checksum. Loading one, and using it if it loads, may give
any answer or a ValueError, but no other error, no crash and no large allocation.
"""

import json
import struct
import tracemalloc
import warnings
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

import fastmetrics as fm

MOST_MEMORY = 50e6
DTYPES = ["|b1", "|i1", "<u8", "<i8", "<f8", "<f4", "<f2", "<f16", "<M8[D]", "<m8[s]", "|O", "<U1"]
VALUES = [None, True, False, 0, 1, -1, 2, 3, 10**9, 2**63, 10**400, 0.5, 1e308, np.inf, np.nan, ""]
VALUES += ["a", "raw", "logit", "Report", "ThresholdCurve", "ConfusionMatrix", [], {}, [0], [[]]]
VALUES += [["a", 10**10], [-1], [10**9, 0], [0, 1, 2], {"$items": [0, 1]}, {"$items": ["a", 1]}]
VALUES += [{"$items": list(range(5000))}, [0] * 5000, {"$dtype": "<f8", "shape": [0]}, *DTYPES]
WORDS = [np.nan, np.inf, -1.0, 0.0, 0.5, 5e-324, 1e300, 1.7e308, -1, 1, 2**62, 2**63 - 1]
READS = {
    fm.ConfusionMatrix: "_repr_html_ accuracy mcc cohen_kappa f1 normalized most_confused tp names",
    fm.ThresholdCurve: "roc_auc roc_auc_bounds average_precision ks roc det lift best_threshold",
    fm.Report: "_repr_html_ to_dict matrix curve",
}
BATCHES = [
    ([0, 1], [1, 1]),
    (["a", "b"], ["a", "c"]),
    (np.eye(3), np.eye(3)),
    ([0, 1, 2], np.eye(3)),
]


def pick(rng, options):
    return options[rng.integers(len(options))]


@cache
def samples():
    stored = [path.read_bytes() for path in sorted(Path(__file__).parents[1].glob("data/*.fm"))]
    empty = [fm.from_bytes(data).empty_copy().to_bytes() for data in stored]
    return 2 * stored + [fm.from_bytes(data).to_bytes() for data in stored] + empty + newer()


def newer():
    """Tables with the sums and options that version 1 lacks."""
    y, scores = np.array([0, 1, 2, 1]), np.eye(3)[[0, 1, 1, 2]] * 0.7 + 0.1
    chosen = ["normalized_entropy", "ndcg", fm.metric("calibration_error", strategy="quantile")]
    tables = [
        fm.Report(y, y_score=scores, metrics=chosen),
        fm.Report(y, y_score=scores, metrics=fm.metric("f1", classes=[1, 2]), ignore_label=[0, 9]),
        fm.Report(scores < 0.5, y_score=scores, threshold=[0.2, 0.5, 0.9]),
        fm.ConfusionMatrix(np.arange(100), np.arange(100)),
    ]
    return [table.to_bytes() for table in tables]


def take_apart(data):
    end = 20 + struct.unpack_from("<Q", data, 12)[0]
    return json.loads(data[20:end]), bytearray(data[end:-4])


def put_together(text, blocks, version=2):
    body = b"FASTMTRX" + struct.pack("<IQ", version, len(text)) + text + blocks
    return bytes(body + struct.pack("<I", zlib.crc32(body)))


def places(node):
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in list(keys)[:20]:
        yield node, key
        yield from places(node[key])


def mutate_document(rng, document):
    (node, key), other = pick(rng, list(places(document))), take_apart(pick(rng, samples()))[0]
    donors = [donor[name] for donor, name in places(other) if name == key or rng.random() < 0.01]
    if rng.random() < 0.1:
        del node[key]
    else:
        options = DTYPES if key == "$dtype" else donors if donors and rng.random() < 0.5 else VALUES
        node[key] = json.loads(json.dumps(pick(rng, options)))


def mutate_bytes(rng, data):
    start = int(rng.integers(len(data) + 1))
    word = pick(rng, WORDS)
    if rng.random() < 0.5:
        start = max(len(data) - 8 * (start // 8 + 1), 0)
        data[start : start + 8] = struct.pack("<d" if isinstance(word, float) else "<q", word)
    else:
        data[start : start + pick(rng, [0, 1, 1, 1, 8])] = rng.bytes(1)


def fit_blocks(document, blocks):
    """Pad or cut the arrays' bytes to their declared size, so that mutants get past that check."""
    with suppress(Exception), np.errstate(all="ignore"):
        arrays = [node for node, key in places(document) if key == "$dtype"]
        size = sum(np.dtype(a["$dtype"]).itemsize * np.prod(a["shape"], dtype=int) for a in arrays)
        if size < 1e5:
            return blocks.ljust(size, b"\0")[:size]
    return blocks


def use(table, rng):
    def read():
        for name in ["__repr__", "to_bytes", *READS[type(table)].split()]:
            with suppress(ValueError):
                found = getattr(table, name)
                if name == "to_dict":
                    assert json.dumps(found())
                elif callable(found):
                    found()

    read()
    truth, other = pick(rng, BATCHES)
    for change in (
        lambda: table.update(truth, other),
        lambda: table.update(truth, y_score=other),
        lambda: table.__iadd__(table),
        lambda: isinstance(table, fm.ThresholdCurve) and table.at(0.5),
    ):
        with suppress(ValueError):
            change()
    read()


def run_case(seed, index):
    """Return whether the mutant loaded."""
    rng = np.random.default_rng([seed, index])
    sample = pick(rng, samples())
    document, blocks = take_apart(sample)
    for _ in range(pick(rng, [0, 1, 1, 1, 2, 3])):
        mutate_document(rng, document)
    text = bytearray(json.dumps(document).encode())
    for target in pick(rng, [[], [], [], [blocks], [blocks] * 3, [text]]):
        mutate_bytes(rng, target)
    blocks = fit_blocks(document, blocks) if rng.random() < 0.9 else blocks
    data = put_together(text, blocks, version=sample[8])
    tracemalloc.start()
    try:
        table = fm.from_bytes(data)
    except ValueError:
        return False
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < MOST_MEMORY
    # An empty Report may rightly list thousands of labels, and then needs their square to go on.
    if len(data) < 20_000:
        with warnings.catch_warnings(action="ignore"):
            use(table, rng)
    return True


if __name__ == "__main__":
    from runner import fuzz

    print(f"{fuzz(run_case)} of them loaded")
