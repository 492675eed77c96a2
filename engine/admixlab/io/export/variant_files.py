"""Calls at each SNP: FLARE's VCF, and admix-kit's .lanc with its PLINK 2 files."""

import logging
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.core.genome import X, chromosome_slices
from admixlab.core.run import Run
from admixlab.core.study import MISSING
from admixlab.io.calls.tracts import UNCALLED
from admixlab.io.compressing import BGZF_END, bgzf_blocks
from admixlab.io.export.hard_calls import CallRuns, cm_at, people_without_calls, runs_at
from admixlab.io.export.sites import Sites
from admixlab.io.export.wide import BLOCK_CELLS
from admixlab.io.genotype_writers import write_phased_pgen
from admixlab.io.writing import table_text, write_table
from admixlab.runtime import progress
from admixlab.runtime.arrays import Array, Floats, Integers, slices
from admixlab.runtime.errors import InputError
from admixlab.runtime.parallel import imap
from admixlab.runtime.pieces import Columns, Piece, Store, joined, taken
from admixlab.runtime.wording import listed

log = logging.getLogger(__name__)
LANC_ANCESTRIES = 10
HELD_CODES, HELD_SWITCHES = 2**26, 2**21


def write_vcf(run: Run, sites: Sites, path: Path, with_calls: bool = True) -> None:
    sites = sites.for_variants(run)
    names, soft = sites.naming.chromosomes, with_calls and run.haplotypes is not None
    fields = {"GT": (1, "String", "Genotype")}
    if with_calls:
        fields |= {f"AN{side}": (1, "Integer", f"Ancestry of haplotype {side}") for side in (1, 2)}
    if soft:
        count = len(run.ancestries)
        fields |= {f"ANP{side}": (count, "Float", f"Probabilities for haplotype {side}") for side in (1, 2)}
    codes = ",".join(f"{re.sub(r'[<>=,;|]', '_', name)}={code}" for code, name in enumerate(run.ancestries))
    header = [
        "##fileformat=VCFv4.2",
        *(f"##contig=<ID={name}>" for name in names.values()),
        *(
            f'##FORMAT=<ID={key},Number={n},Type={kind},Description="{text}">'
            for key, (n, kind, text) in fields.items()
        ),
        *[f"##ANCESTRY=<{codes}>"] * with_calls,
        "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *sites.naming.ids]) + "\n",
    ]
    with path.open("wb") as handle:
        handle.write(bgzf_blocks("\n".join(header).encode()))
        for done, (chrom, name) in enumerate(names.items(), 1):
            markers = sites.on(chrom)
            runs = runs_at(run, sites.naming, chrom, markers["bp"].to_numpy()) if with_calls else None
            leading = markers.assign(chrom=name, qual=".", filter="PASS", info=".", format=":".join(fields))
            size = BLOCK_CELLS // (len(sites.naming.people) * (1 + soft * len(run.ancestries))) + 1
            for span, places, held in _probabilities(run, sites, chrom, markers["bp"].to_numpy(), soft):
                lines = partial(_vcf_lines, sites, leading, runs, places, held)
                blocks = (slice(start, min(start + size, span.stop)) for start in span[::size])
                handle.writelines(imap(lines, blocks, local=True))
            progress.report("Writing a VCF", done, len(names))
        handle.write(BGZF_END)


def _probabilities(
    run: Run, sites: Sites, chrom: str, bp: Integers, wanted: bool
) -> Iterator[tuple[range, Floats, Array]]:
    """Spans of SNPs, the SNPs' places among a span's loci, and codes [locus, person, haplotype, ancestry]."""
    people = sites.naming.people
    if not wanted or run.haplotypes is None:
        yield range(len(bp)), np.zeros(len(bp)), np.empty((1, len(people), 2, 0), np.uint8)
        return
    rows = chromosome_slices(run.haplotypes.loci)[chrom]
    codes, grid = run.haplotypes.codes[..., rows], run.haplotypes.loci["bp"].to_numpy()[rows]
    places = np.interp(bp, grid, np.arange(len(grid)))
    for loci in slices(len(grid), HELD_CODES * len(grid) // codes.size + 1):
        first, stop = np.searchsorted(places, [loci.start, loci.stop])
        if first < stop:
            held = codes[..., loci.start : loci.stop + 1].to_numpy().transpose(3, 2, 0, 1)
            yield range(first, stop), places - loci.start, held.take(people, axis=1)


def _vcf_lines(
    sites: Sites, leading: pd.DataFrame, runs: CallRuns | None, places: Floats, codes: Array, block: slice
) -> bytes:
    from admixlab.io.export.vcf_cells import write_cells

    leading = leading.iloc[block]
    shape = len(leading), len(sites.naming.people)
    alleles = (
        sites.alleles(leading.index.to_numpy()) if sites.alleles else np.full((*shape, 2), MISSING, np.int8)
    )
    calls = runs.painted(block).reshape(*shape, 2) if runs else np.empty((*shape, 0), np.int8)
    text = np.empty(shape[0] * shape[1] * (12 + 10 * codes.shape[3]), np.uint8)
    ends = write_cells(np.ascontiguousarray(alleles), calls, codes, places[block], text)
    starts = table_text(leading, header=False).encode().splitlines()
    lines = zip(starts, np.split(text, ends), strict=False)
    return bgzf_blocks(b"".join(part for start, cells in lines for part in (start, cells.data, b"\n")))


def write_lanc(run: Run, sites: Sites, lanc: Path, pvar: Path, psam: Path, pgen: Path | None = None) -> None:
    if len(run.ancestries) > LANC_ANCESTRIES:
        raise InputError(f"A .lanc file holds at most {LANC_ANCESTRIES} ancestries. Choose flare.", "format")
    sites = sites.for_variants(run)
    people, last = sites.naming.people, np.full((1, len(sites.naming.people)), -1)
    tables, switches, written, store = [], [], 0, Store()
    for markers, pairs in _called_pairs(run, sites):
        rows, columns = np.nonzero(pairs != np.vstack([last.astype(np.int8), pairs[:-1]]))
        found: Columns = {"person": columns.astype(np.int32), "first": rows + written}
        switches.append(store.kept(found | {"pair": pairs[rows, columns]}))
        tables.append(markers)
        last, written = pairs[-1:], written + len(pairs)
    if written < len(sites.markers):
        log.warning(f"Left out {len(sites.markers) - written:,} SNPs at which someone has no call.")
    if not written:
        unseen = people_without_calls(run)
        remedy = (
            f"Choose flare, or leave {listed(unseen, 3)} out of the run" if len(unseen) else "Choose flare"
        )
        raise InputError(f"At no SNP does everyone have a call, as a .lanc file needs. {remedy}.", "format")
    markers = pd.concat(tables)
    with lanc.open("w") as handle:
        handle.write(f"{written} {len(people)}\n")
        for block in slices(
            len(people), HELD_SWITCHES * len(people) // sum(each.size for each in switches) + 1
        ):
            handle.writelines(_lanc_lines(switches, block, written))
    table = markers.assign(chrom=markers["chrom"].map(sites.naming.chromosomes))
    write_table(table.set_axis(["#CHROM", "POS", "ID", "REF", "ALT", "CM"], axis=1), pvar)
    write_table(
        sites.naming.plink_ids.assign(SEX=run.cohort["sex"].map({"M": "1", "F": "2"}).to_numpy()[people]),
        psam,
    )
    if pgen and sites.alleles:
        blocks = (markers.index[rows].to_numpy() for rows in slices(written, BLOCK_CELLS // len(people) + 1))
        write_phased_pgen(pgen, len(people), written, imap(sites.alleles, blocks, local=True))


def _lanc_lines(switches: list[Piece], people: slice, snps: int) -> Iterator[str]:
    own = joined(
        [
            taken(each, ((person := each["person"]) >= people.start) & (person < people.stop))
            for each in switches
        ]
    )
    own = taken(own, np.argsort(own["person"], kind="stable"))
    edges = np.flatnonzero(np.diff(own["person"])) + 1
    for firsts, pairs in zip(np.split(own["first"], edges), np.split(own["pair"], edges), strict=True):
        yield " ".join(map("{}:{:02}".format, [*firsts[1:].tolist(), snps], pairs.tolist())) + "\n"


def _called_pairs(run: Run, sites: Sites) -> Iterator[tuple[pd.DataFrame, Array]]:
    """The SNPs at which everyone has calls, with two digits [SNP, person]. A male's X is repeated."""
    for chrom in sites.naming.chromosomes:
        markers = sites.on(chrom)
        markers = markers.assign(cm=cm_at(run, chrom, markers["bp"].to_numpy()))
        runs = runs_at(run, sites.naming, chrom, markers["bp"].to_numpy())
        haploid = (run.local.x_ploidy[sites.naming.people] == 1) & (chrom == X)
        for block in slices(len(markers), BLOCK_CELLS // len(haploid) + 1):
            calls = runs.painted(block).reshape(-1, len(haploid), 2)
            calls[:, haploid] = calls[:, haploid].max(axis=2, keepdims=True)
            if (called := (calls != UNCALLED).all(axis=(1, 2))).any():
                yield markers.iloc[block][called], (10 * calls[..., 0] + calls[..., 1])[called]
