"""A build that missed an instruction set would pass every other test, only slowly."""

import sysconfig

import pytest
from numpy._core._multiarray_umath import __cpu_features__ as FEATURES

from _fastmetrics.cpu import instruction_sets


@pytest.mark.skipif("macosx" in sysconfig.get_platform(), reason="universal2 is portable only")
def test_the_instruction_sets_are_those_that_numpy_finds():
    runs = {"baseline": True, "avx2": FEATURES.get("AVX2"), "avx512": FEATURES.get("AVX512_SKX")}
    assert instruction_sets() == [name for name in runs if runs[name]]
