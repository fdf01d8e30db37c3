"""What release 0.1.0 stored opens whole, and goes on as a new object would."""

import pickle
from pathlib import Path

import pytest

import fastmetrics as fm
from support.released import OTHERS, TABLES, describe, table_of
from support.tables import assert_same

DATA = Path(__file__).parents[1] / "data"
STORED = pickle.loads((DATA / "v1-objects.pickle").read_bytes())


@pytest.mark.parametrize("name", TABLES | OTHERS)
def test_an_object_reads_as_it_did(name):
    data, expected = STORED[name]
    item = pickle.loads(data)
    for found in (describe(item), describe(pickle.loads(pickle.dumps(item)))):
        if isinstance(found, dict):
            found = {
                key: found[key] for key in found.keys() - {"bounds", "calibration_ratio"}
            }  # new
        assert_same(found, expected)


@pytest.mark.parametrize("name", TABLES)
def test_a_table_merges_with_a_new_one(name):
    old, new = pickle.loads(STORED[name][0]), TABLES[name]()
    # NumPy's exp and log round differently on other processors, so the same rows might not tie.
    other = TABLES[name](rows=slice(24, 48)) if TABLES[name].func is table_of else new
    assert_same(old + other, new + other)
    assert_same(other + old, other + new)


def test_functions_and_classes_are_found_again():
    for name, item in pickle.loads((DATA / "v1-names.pickle").read_bytes()).items():
        assert item is getattr(fm, name)
