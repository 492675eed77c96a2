"""Turning other programs' calls into a Run."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from admixlab.core.calls import Calls
from admixlab.core.chromosomes import MT, PAR, UNPLACED, Y, normalise_chromosomes
from admixlab.core.genome import X, chromosome_order
from admixlab.core.global_ancestry import Admixture, GlobalAncestry
from admixlab.core.local_ancestry import (
    DIMENSIONS,
    HAPLOTYPE_DIMENSIONS,
    HaplotypeAncestry,
    LocalAncestry,
    stored_ancestries,
)
from admixlab.core.provenance import AsGiven, Provenance
from admixlab.core.run import Run
from admixlab.core.settings.calls import ImportSettings
from admixlab.io.calls.admixture import estimate_admixture
from admixlab.io.calls.chromosome import Chromosome, join_parts, with_one_x
from admixlab.io.calls.formats import open_calls
from admixlab.io.calls.grid import encode_people, overlay_probabilities, paint_codes
from admixlab.io.calls.layout import CallFile, CallPart, Layout, spelling_order
from admixlab.io.calls.tracts import IMPORT_FEWER, MOST_ANCESTRIES, require_room_for
from admixlab.io.maps import GeneticMap, MapSpec, no_map, read_map
from admixlab.io.relatives import with_relatives
from admixlab.io.sexes import read_given_sexes
from admixlab.io.summary import Summary
from admixlab.io.text import as_paths, file_names
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Array, slices
from admixlab.runtime.errors import InputError, blaming
from admixlab.runtime.keywords import takes
from admixlab.runtime.lazy_arrays import end_to_end
from admixlab.runtime.memory import require_memory
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.parallel import imap, workers
from admixlab.runtime.pieces import Pieces, Store
from admixlab.runtime.scratch import Scratch
from admixlab.runtime.wording import listed, loosely

SPACINGS_CM = (0.25, 0.5, 1.0)
GENOME_CM, GRID_BYTES = 3700, 1e9
BLOCK_PEOPLE = 1024
MOST_UNCALLED = 0.2


@takes(ImportSettings)
def import_calls(
    calls: FilePath | Iterable[FilePath],
    map: MapSpec | None = None,
    threads: int | None = None,
    sexes: FilePath | None = None,
    **settings: Any,
) -> Run:
    r"""Make a run from other programs' calls of local ancestry.

    Parameters
    ----------
    calls : path or paths
        The files of RFMix 2, Gnomix, FLARE, Recomb-Mix or admix-kit, or tables of tracts. They may be
        split by chromosome, by person or both.
    map : str, float or paths, optional
        GRCh37, GRCh38, map files, or a rate in cM/Mb. Needed unless the files carry genetic positions.
    threads : int, optional
        Threads to use. By default, one for each core.
    sexes : path, optional
        A .fam, a .psam, or a table of ids and sexes. A male's X then counts once, though written twice.

    Returns
    -------
    Run
        A run without chains, for `scan`, `heritability` and `export`. Its `tracts` are the calls at full
        resolution, and its `summary` counts what was read and dropped.

    Raises
    ------
    InputError
        If a file is damaged, a person is called twice at one place, or the calls would not fit in memory.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import admixlab as al
    >>> path = pathlib.Path(tempfile.mkdtemp(), "tracts.txt")  # id, haplotype, chrom, start, end, ancestry
    >>> _ = path.write_text("a 0 1 1 9000000 AFR\na 1 1 1 9000000 EUR\n")
    >>> al.import_calls(path, map="GRCh38").shares.loc["a"].to_dict()
    {'AFR': 0.5, 'EUR': 0.5}
    """
    chosen, paths, summary = ImportSettings(**settings), as_paths(calls), Summary()
    if not paths:
        raise InputError("No file of calls was given. Name at least one.", "calls")
    genetic_map = None if map is None else read_map(map, chosen.map_unit)
    with workers(threads), blaming("calls"):
        # On this thread, a single long table reports its progress.
        chroms, store = _given_chromosomes(chosen.chrom, paths), Store()
        files = (
            list(imap(partial(open_calls, store), paths, chroms, local=True))
            if paths[1:]
            else [open_calls(store, paths[0], chroms[0])]
        )
        if genetic_map is None and (lacking := [file.path for file in files if not file.has_cm]):
            raise no_map(lacking[0])
        people, layout = _layout(files, genetic_map)
        parts = _all_parts(files, layout, store)
        if joined := [section for file in files for section in file.joined]:
            first, (people, layout) = layout, _layout([*files, *joined], genetic_map)
            if layout.ancestries != first.ancestries or not layout.people.equals(first.people):
                parts.clear()
                again = [open_calls(store, *each) for each in zip(paths, chroms, strict=True)]
                parts = _all_parts(again, layout, store)
        names = _renamed(layout.ancestries, chosen.ancestry)
        if sexes is not None:
            people["sex"] = read_given_sexes(sexes, people["sex"])
        for file in files:
            summary.count(f"files of {file.kind}", 1 + len(file.joined))
        summary.count("people", len(people))
        groups = _by_chromosome(parts, layout, chosen.autosomes, summary)
        del parts
        if X in groups:
            groups[X] = with_one_x(groups[X], (people["sex"] == "M").to_numpy(), summary)
        given_order = list(groups) if len(files) == 1 else chromosome_order(groups)
        chromosomes = _chromosomes(groups, layout)
        run = _run(chromosomes, layout, names, people, summary)
    spelt = {name: run.as_given.chromosomes[name] for name in given_order}
    run = replace(run, as_given=replace(run.as_given, chromosomes=spelt))
    summary.count("chromosomes", len(chromosomes))
    tracts = Pieces({chromosome.name: [chromosome.in_bp()] for chromosome in chromosomes})
    summary.count("tracts", sum(tracts.sizes.values()))
    summary.print()
    provenance = Provenance(
        chosen.as_dict() | {"map": genetic_map and genetic_map.name, "calls": list(file_names(paths))},
        summary.counts,
        tuple(summary.notes),
        inputs={"calls": file_names(paths)} | ({"map": genetic_map.inputs} if genetic_map else {}),
        build=genetic_map.name if genetic_map and genetic_map.build else None,
    )
    with workers(threads):
        return with_relatives(
            replace(run, calls=Calls(tracts, all(file.phased for file in files)), provenance=provenance)
        )


def _given_chromosomes(given: list[str], paths: list[Path]) -> Sequence[str | None]:
    if len(given) not in (0, 1, len(paths)):
        raise InputError(
            f"Give one chromosome for each of the {len(paths):,} files, or one for all.", "chrom"
        )
    return given * (len(paths) // len(given)) if given else [None] * len(paths)


def _layout(files: list[CallFile], genetic_map: GeneticMap | None) -> tuple[pd.DataFrame, Layout]:
    people, ancestries = _people(files), _ancestries(files)
    return people, Layout(people.index, ancestries, genetic_map, _spacing(len(people), len(ancestries)))


def _people(files: list[CallFile]) -> pd.DataFrame:
    """Sorted by id, with what the first file to say so says of each, and their order in the files."""
    rows = pd.concat([file.people for file in files]).replace({"sex": {"U": None}})
    people = rows.groupby(level=0, sort=False).first().reindex(columns=["sex", "family", "input_id"])
    people = people.astype(object).assign(input_order=np.arange(len(people))).rename_axis("id")
    return people.fillna({"sex": "U", "family": "", "input_id": people.index.to_series()}).sort_index()


def _ancestries(files: list[CallFile]) -> tuple[str, ...]:
    """In the files' order if they agree, else sorted. Letter case does not tell two apart."""
    orders = {tuple(file.ancestries) for file in files}
    given = orders.pop() if len(orders) == 1 else sorted(set().union(*orders), key=spelling_order)
    names = tuple({loosely(name): name for name in reversed(given)}.values())[::-1]
    if not 2 <= len(names) <= MOST_ANCESTRIES:
        raise InputError(
            f"{files[0].path} has {len(names):,} ancestries ({listed(names, 5)}), and a run needs 2 to"
            f" {MOST_ANCESTRIES}. Check its ancestry labels."
        )
    return names


def _renamed(ancestries: tuple[str, ...], names: Sequence[str]) -> tuple[str, ...]:
    if names and (len(set(names) - {""}), len(names)) != (len(ancestries),) * 2:
        raise InputError(
            f"The calls have the ancestries {listed(ancestries)}. Give one distinct name for each,"
            " in that order.",
            "ancestry",
        )
    return tuple(names) or ancestries


def _spacing(people: int, ancestries: int) -> float:
    """The finest whose grid for a whole genome stays small. It does not depend on the machine."""
    per_locus = people * stored_ancestries(ancestries) * 2
    return next((cm for cm in SPACINGS_CM if per_locus * GENOME_CM / cm <= GRID_BYTES), SPACINGS_CM[-1])


def _all_parts(files: list[CallFile], layout: Layout, store: Store) -> list[CallPart]:
    by_file = imap(partial(_parts, layout, store), files, label="Reading calls", local=True)
    return [part for own in by_file for part in own]


def _parts(layout: Layout, store: Store, file: CallFile) -> list[CallPart]:
    parts = [part.kept(store) for part in file.parts(layout) if part.size]
    if not parts:
        raise InputError(f"{file.path} holds no calls. Check the step that made it.")
    return parts


def _by_chromosome(
    parts: list[CallPart], layout: Layout, autosomes: int | None, summary: Summary
) -> dict[str, list[CallPart]]:
    """The parts that can be placed. The tracts of the rest are counted."""
    ends = [np.unique(part.tracts["end_bp"][:1000]) for part in parts]
    chroms = np.repeat(np.array([part.chrom for part in parts], object), list(map(len, ends)))
    spans = pd.DataFrame({"chrom": chroms, "bp": np.concatenate(ends)})
    spans["name"] = normalise_chromosomes(spans["chrom"], spans["bp"].to_numpy(), autosomes)
    names = spans.groupby("chrom")["name"].first().to_dict()
    if layout.genetic_map:  # refuses a map of another build or species
        layout.genetic_map.place(spans.assign(chrom=spans["name"]))
        summary.notes += layout.genetic_map.notes
    groups = defaultdict(list)
    for part in parts:
        if names[part.chrom] in (Y, MT, PAR, UNPLACED):
            summary.count("tracts dropped: not on an autosome or X", part.size)
        elif not layout.covers(part.chrom):
            summary.count("tracts dropped: chromosome not on the map", part.size)
        else:
            groups[names[part.chrom]].append(part)
    if not groups:
        raise InputError(f"{parts[0].path} has no calls on an autosome or X. Check its chromosome names.")
    return groups


def _chromosomes(groups: dict[str, list[CallPart]], layout: Layout) -> list[Chromosome]:
    """Each one's parts are taken from `groups`, and so let go as soon as they are joined."""
    sizes = sorted(sum(part.size for part in parts) for parts in groups.values())
    require_room_for(sum(sizes[-parallel.threads() :]), "these calls")
    order, store = chromosome_order(groups), Store()
    return list(imap(lambda name: join_parts(name, groups.pop(name), layout, store), order, local=True))


def _run(
    chromosomes: list[Chromosome],
    layout: Layout,
    names: tuple[str, ...],
    given: pd.DataFrame,
    summary: Summary,
) -> Run:
    sex = given["sex"].astype(str)
    autosomes = [chromosome for chromosome in chromosomes if chromosome.name != X] or chromosomes
    estimate = estimate_admixture(autosomes)
    span = sum(chromosome.span_cm for chromosome in autosomes)
    missing = (1 - estimate.called_cm / (2 * span)).clip(0, 1).round(4) if span else 0.0
    people, x = pd.DataFrame({"sex": sex, "status": np.nan, "missing": missing}), None
    x_ploidy = np.where(sex == "M", 1, 2).astype(np.int8)
    if chromosomes[-1].name == X:
        called = np.bincount(np.unique(chromosomes[-1].rows) // 2, minlength=len(people))
        x_ploidy = np.where(called, called, x_ploidy).astype(np.int8)
        people.loc[(called == 1) & (sex == "U"), "sex"] = "M"
        on_x = estimate_admixture(chromosomes[-1:]).mean.proportions
        x = Admixture(
            np.where(called[:, None], on_x, estimate.mean.proportions), np.full(len(people), np.nan)
        )
        if autosomes[0].name == X:
            people["missing"] = (1 - (1 - people["missing"]) * 2 / x_ploidy).clip(lower=0)
    sparse = people["missing"] > MOST_UNCALLED
    people["flag"] = np.where(sparse, "many calls missing", "")
    if sparse.any():
        summary.notes.append(
            f"{sparse.sum():,} people lack calls on over {MOST_UNCALLED:.0%} of the genome"
            f" ({listed(people.index[sparse], 3)}). There they have their own average ancestry."
            " Check that no file was left out."
        )
    local, haplotypes = _local_ancestry(chromosomes, layout, estimate.mean, x_ploidy)
    return Run(
        people,
        GlobalAncestry(names, estimate.mean, estimate.sd, x),
        local,
        AsGiven.of(given, {chromosome.name: chromosome.input_name for chromosome in chromosomes}),
        haplotypes=haplotypes,
    )


def _local_ancestry(
    chromosomes: list[Chromosome], layout: Layout, admixture: Admixture, x_ploidy: Array
) -> tuple[LocalAncestry, HaplotypeAncestry | None]:
    loci = pd.concat([chromosome.loci for chromosome in chromosomes], ignore_index=True)
    sizes = dict(
        zip(DIMENSIONS, (stored_ancestries(len(layout.ancestries)), 2, len(layout.people)), strict=False)
    )
    longest = max(len(chromosome.loci) for chromosome in chromosomes)
    require_memory(math.prod(sizes.values()) * longest * 3.0, "Local ancestry", IMPORT_FEWER)
    scratch, blocks = Scratch(), slices(len(layout.people), BLOCK_PEOPLE)
    soft, parts, soft_parts = any(chromosome.probabilities for chromosome in chromosomes), [], []
    for chromosome in map(Chromosome.loaded, chromosomes):
        ploidy = x_ploidy if chromosome.name == X else np.full_like(x_ploidy, 2)
        own = np.empty((*sizes.values(), len(chromosome.loci)), np.uint8)
        by_haplotype = np.empty((2, len(layout.ancestries), *own.shape[2:]), np.uint8) if soft else None
        list(imap(partial(paint_codes, chromosome, admixture, ploidy, own, by_haplotype), blocks, local=True))
        if by_haplotype is not None:
            overlay_probabilities(chromosome, layout.spacing, by_haplotype)
            list(imap(partial(encode_people, by_haplotype, own), blocks, local=True))
            soft_parts.append(scratch.kept(xr.Variable(HAPLOTYPE_DIMENSIONS, by_haplotype)))
        parts.append(scratch.kept(xr.Variable(DIMENSIONS, own)))
    codes = end_to_end(parts) if scratch.on_disk else xr.Variable.concat(parts, "locus")
    haplotypes = HaplotypeAncestry(loci, end_to_end(soft_parts)) if soft else None
    return LocalAncestry(loci, codes, x_ploidy), haplotypes
