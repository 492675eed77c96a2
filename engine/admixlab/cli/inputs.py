"""The files that a command reads, which none of its outputs may replace."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from admixlab.io.companions import companions

FILE_OPTIONS = (
    *("genotypes", "ref", "labels", "keep", "exclude", "map", "par", "calls", "run", "results"),
    *("pheno", "covar", "kinship", "snps", "sexes", "regions", "model", "runs", "genes", "weights"),
)


def input_files(args: argparse.Namespace) -> Iterator[Path]:
    """Those that the options name, their companions, and those that a parameter file names."""
    for option in FILE_OPTIONS:
        given = getattr(args, option, None) or []
        for path in map(Path, [given] if isinstance(given, str) else given):
            yield from (path, *companions(path))
    if getattr(args, "par", None):
        from admixlab.io.parameter_file import read_parameter_file

        named = read_parameter_file(args.par)
        yield from filter(None, (named.genotypes, named.markers, named.people, named.bad_markers))
