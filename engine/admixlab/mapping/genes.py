"""Listing the genes under a scan's peaks."""

from dataclasses import replace

from admixlab.core.genes import Genes
from admixlab.io.genes import UNKNOWN_BUILD
from admixlab.mapping.result import Scan


def with_genes(scan: Scan, build: str | None, genes: Genes | None) -> Scan:
    tables = {name: getattr(scan, name) for name in ("peaks", "joint_peaks", "withheld")}
    listing = {name: peaks.assign(genes=genes and genes.of_peaks(peaks)) for name, peaks in tables.items()}
    unknown = (UNKNOWN_BUILD,) if genes is None and len(scan.peaks) else ()
    return replace(scan, build=build, notes=scan.notes + unknown, **listing)
