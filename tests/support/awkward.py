"""Arrays that are hard on a kernel: in their memory layout, their dtype or their values."""

import numpy as np

from _fastmetrics import constants

INTEGERS = [f"{sign}{size}" for sign in "iu" for size in (1, 2, 4, 8)]
FLOATS = ["f2", "f4", "f8"]
LAYOUTS = ["plain", "strided", "reversed", "swapped", "unaligned", "fortran", "read-only"]


def pick(rng, options):
    return options[rng.integers(len(options))]


def laid_out(values, layout):
    """The same values in other memory."""
    if layout == "strided":
        return values.repeat(3, axis=-1)[..., 1::3]
    if layout == "reversed":
        return np.flip(np.flip(values).copy())
    if layout == "swapped":
        return values.astype(values.dtype.newbyteorder())
    if layout == "unaligned":
        return np.frombuffer(b"\0" + values.tobytes(), values.dtype, offset=1).reshape(values.shape)
    values = values.copy("F" if layout == "fortran" else "C")
    values.flags.writeable = layout != "read-only"
    return values


def awkward(rng, values, recast=True):
    """The same values in up to two odd layouts and, if `recast`, any dtype that holds them."""
    if values is None:
        return None
    if recast:
        with np.errstate(all="ignore"):
            cast = values.astype(pick(rng, ["?", *INTEGERS, *FLOATS]))
        values = cast if np.array_equal(cast.astype(np.longdouble), values) else values
    for _ in range(rng.integers(3)):
        values = laid_out(values, pick(rng, LAYOUTS))
    return values


def _sprinkle(rng, values, others, share):
    return np.where(rng.random(len(values)) < share, rng.choice(others, len(values)), values)


def _ulps(rng, rows, spread, around=0.5):
    return (np.float64(around).view(np.int64) + rng.integers(spread, size=rows)).view(np.float64)


def _integers(rng, rows, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    ends = np.array([low, low + 1, 0, 1, high - 1, high], dtype)
    return _sprinkle(rng, rng.integers(low, high, rows, dtype), ends, pick(rng, [0.01, 0.5, 1]))


def _signs(rng, rows):
    return rng.choice([-1.0, 1.0], rows)


def _defeat_the_sample(rng, rows):
    """Distinct scores crowd between the few rows that the sort samples to choose its buckets."""
    scores = pick(rng, [rng.normal(size=rows), rng.integers(3, size=rows) / 2, np.zeros(rows)])
    bucket_sizes = (constants.BUCKET_ROWS, constants.RANKED_BUCKET_ROWS)
    for bucket_rows in bucket_sizes if rows > constants.DIRECT_ROWS else ():
        size = 8 * max(rows // bucket_rows, 3)
        step, index = rows // size, np.arange(size, dtype=np.uint64)
        scrambled = (index + 1) * np.uint64(0x9E3779B97F4A7C15)
        scores[index * step + ((scrambled >> 32) * step >> 32)] = 100 + np.arange(size)
    return scores


SCORES = {
    "uniform": lambda rng, n: rng.random(n),
    "logits": lambda rng, n: rng.normal(size=n) * 5,
    "float32": lambda rng, n: rng.normal(size=n).astype("f4"),
    "float16": lambda rng, n: (rng.normal(size=n) * pick(rng, [1e-6, 1, 1e4])).astype("f2"),
    "saturated": lambda rng, n: 1 / (1 + np.exp(rng.normal(size=n) * 40)),
    "sorted": lambda rng, n: np.sort(rng.normal(size=n).round(4))[:: pick(rng, [1, -1])],
    "constant": lambda rng, n: np.full(n, pick(rng, [0.0, -1.5, 1e308])),
    "few values": lambda rng, n: rng.integers(pick(rng, [2, 10, 100, 3000]), size=n) / 7,
    "one heavy tie": lambda rng, n: _sprinkle(rng, rng.normal(size=n), [0.25], 0.7),
    "signed zeros": lambda rng, n: _sprinkle(rng, rng.normal(size=n), [0.0, -0.0], 0.5),
    "denormals": lambda rng, n: _ulps(rng, n, pick(rng, [3, 999, 2**53]), 0) * _signs(rng, n),
    "ulps apart": lambda rng, n: _ulps(rng, n, pick(rng, [2, 40, 10**5])) * _signs(rng, n),
    "all decades": lambda rng, n: 10 ** rng.uniform(-320, 308, n) * _signs(rng, n),
    "sentinels": lambda rng, n: _sprinkle(
        rng, _ulps(rng, n, 10**6), [-999, 1.7e308, -1.7e308], pick(rng, [1e-4, 0.02, 0.3])
    ),
    "nested clusters": lambda rng, n: 1 + 2.0 ** -rng.integers(52, size=n) + _ulps(rng, n, 99),
    "unsampled": _defeat_the_sample,
    "int64": lambda rng, n: _integers(rng, n, np.int64),
    "uint64": lambda rng, n: _integers(rng, n, np.uint64),
    "narrow integers": lambda rng, n: _integers(rng, n, pick(rng, ["i1", "u2", "i4", "u4"])),
    "bool": lambda rng, n: rng.random(n) < 0.5,
}


def mask(rng, rows):
    return rng.random(rows) < pick(rng, [0, 3 / rows, 0.01, 0.1, 0.3, 0.5, 1 - 3 / rows, 1])


def weights(rng, rows):
    kind = rng.integers(7)
    if kind < 3:
        return None
    if kind < 5:
        return rng.integers(pick(rng, [2, 100]), size=rows)
    scale = pick(rng, [1, 1, 1e-320, 1e-200, 1e200])
    return _sprinkle(rng, rng.random(rows) * scale, [0.0, -0.0], pick(rng, [0, 0.3]))


def labels(rng, rows, classes):
    """Labels from 0 to below `classes`, of which some may be too rare for a sample to meet."""
    common = pick(rng, [1, min(2, classes), classes, classes])
    values = rng.integers(common, size=rows) + pick(rng, [0, classes - common])
    values[rng.integers(rows, size=3)] = rng.integers(classes, size=3)
    return values
