"""Thin SHAPEIT4's genetic maps into the files beside this one: `python make_maps.py FOLDER`.

FOLDER holds genetic_maps.b37.tar.gz and genetic_maps.b38.tar.gz. Debian's shapeit4-example package
puts them in /usr/share/doc/shapeit4/examples/maps.
"""

import sys
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.runtime.arrays import Array

TOLERANCE_CM = 0.01


def thin(bp: Array, cm: Array) -> Array:
    """Which points to keep, so that interpolation misses none by more than the tolerance."""
    kept = np.zeros(len(bp), bool)
    spans = [(0, len(bp) - 1)]
    while spans:
        first, last = spans.pop()
        ends = [first, last]
        kept[ends] = True
        errors = np.abs(cm[first:last] - np.interp(bp[first:last], bp[ends], cm[ends]))
        if errors.max() > TOLERANCE_CM:
            worst = first + int(errors.argmax())
            spans += [(first, worst), (worst, last)]
    return kept


def main(folder: Path) -> None:
    for build in ("37", "38"):
        steps = {}
        with tarfile.open(folder / f"genetic_maps.b{build}.tar.gz") as archive:
            for chrom in [*map(str, range(1, 23)), "X"]:
                member = archive.extractfile(f"chr{chrom}.b{build}.gmap.gz")
                table = pd.read_csv(member, sep="\t", compression="gzip").drop_duplicates("pos")
                table = table[thin(table["pos"].to_numpy(), table["cM"].to_numpy())]
                points = np.rint([table["pos"], table["cM"] * 1e4]).astype(np.int32)
                steps[chrom] = np.diff(points, prepend=np.int32(0))
        np.savez_compressed(Path(__file__).with_name(f"GRCh{build}.npz"), allow_pickle=False, **steps)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
