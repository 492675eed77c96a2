import os
import platform
import subprocess
import sys

import pytest

LOOK_UP = """
import numpy as np
from admixlab.runtime.compiling import njit
from admixlab.runtime.simd import empty, look_up, pairs_of_bits, store

@njit()
def kernel(table, masks, out):
    for row in range(len(table)):
        store(out, (row,), look_up(table, (row,), pairs_of_bits(masks[row, 0], masks[row, 1])))

rng = np.random.default_rng(1)
table, out = rng.random((50, 4), np.float32), empty(50)
masks = rng.integers(2**32, size=(50, 2), dtype=np.uint32)
kernel(table, masks, out)
low, high = (masks.T[..., None] >> np.arange(32)) & 1
assert np.array_equal(out, np.take_along_axis(table, low + 2 * high, axis=1))
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="Other processors have one way to look up.")
@pytest.mark.parametrize("features", ["", "+avx2"])
def test_lesser_processors_look_up_the_same_values(features):
    processor = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
    subprocess.run([sys.executable, "-c", LOOK_UP], env=os.environ | processor, check=True)
