"""From a Study to evidence from haplotypes or windows."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from admixlab.ancestry.dense.calibration import (
    FIRST_GENERATIONS,
    Calibration,
    balanced_for_sampler,
    calibrate,
    visibility_of,
)
from admixlab.ancestry.dense.density import FEWEST_REFERENCES, reference_sizes
from admixlab.ancestry.dense.learning import NOISE, DenseEvidence, Reader, learn, mix
from admixlab.ancestry.dense.notes import lost_chromosomes
from admixlab.ancestry.dense.resolution import call_spacing
from admixlab.ancestry.haplotypes.scoring import Copying
from admixlab.ancestry.prepared import HeldOutEvidence, PreparedEvidence
from admixlab.ancestry.references.mosaics import make_mosaics
from admixlab.ancestry.references.panel import FOR_HAPLOTYPES, FOR_WINDOWS, Panel, make_panel, usable_markers
from admixlab.ancestry.references.targets import FOLDS, Group, Targets, dealt
from admixlab.ancestry.references.weighting import Weighting
from admixlab.ancestry.windows.scoring import CELL_CM, Windows
from admixlab.core.evidence import HaplotypeEvidence, Tuning, x_ploidy
from admixlab.core.genome import X, chromosome_slices
from admixlab.core.settings.infer import InferSettings
from admixlab.core.snps import CalledSnps, PhasedHere
from admixlab.core.study import Genotypes, GenotypeSubset, References, Study
from admixlab.runtime.arrays import Array, Integers, spread
from admixlab.runtime.errors import InputError, Setting

HELD_OUT = (40, 100)  # of each ancestry; the larger the cohort, the more a small bias matters
PILOT_PEOPLE = 64
_SAMPLE_CM, _SAMPLE_MARKERS = 200, 8000


@dataclass(frozen=True, eq=False)
class _Reading:
    """How every person is read: by a `main` reader, and perhaps by `windows` too. Each has its weighting."""

    main: tuple[Reader, Weighting]
    windows: tuple[Windows, Weighting] | None
    phase_errors: float
    for_sampler: dict[str, Any]

    def evidence(self, targets: Targets, label: str) -> DenseEvidence:
        reader, weighting = self.main
        more = dict(self.for_sampler)
        if self.windows:
            more["windows"] = self.windows[0].scores(targets, self.windows[1], label)
        return replace(
            reader.evidence(reader.scores(targets, weighting, label), targets.x_ploidy, self.phase_errors),
            **more,
        )

    def of_others(self, genotypes: Genotypes, x_ploidy: Array) -> tuple[DenseEvidence, PhasedHere | None]:
        targets = self.main[0].prepared(Targets.of_cohort(genotypes, x_ploidy))
        here = targets.genotypes
        return self.evidence(targets, ""), here if isinstance(here, PhasedHere) else None


def dense_evidence(
    study: Study, settings: InferSettings, by_haplotype: bool, others: int = 0
) -> PreparedEvidence:
    """Learn from the references how to read the SNPs, then read the cohort and the held-out references.

    others: the people who are not in this study, and will be read in the same way.
    """
    references = _checked(study, by_haplotype)
    reading, tuning, folds = _learn_to_read(study, references, settings, by_haplotype, others)
    reader, labels = reading.main[0], references.people["ancestry"].to_numpy()
    cohort, held_out = reader.prepared(Targets.of_study(study)), _held_out(study, references, folds)
    sources = np.array([study.ancestries.index(name) for name in labels[np.concatenate(folds)]])
    return PreparedEvidence(
        reading.evidence(cohort, "Reading ancestry"),
        HeldOutEvidence(reading.evidence(held_out, "Reading held-out references"), sources),
        tuning,
        _snps(study, cohort) if by_haplotype else None,
        _summary(study, reader),
        lost_chromosomes(study, reader.panel),
        reading.of_others,
    )


def cohort_evidence(study: Study, settings: InferSettings, by_haplotype: bool) -> DenseEvidence:
    """The `cohort` of `dense_evidence`, and no more."""
    reading = _learn_to_read(study, _checked(study, by_haplotype), settings, by_haplotype, 0)[0]
    return reading.evidence(reading.main[0].prepared(Targets.of_study(study)), "Reading ancestry")


def _learn_to_read(
    study: Study, references: References, settings: InferSettings, by_haplotype: bool, others: int
) -> tuple[_Reading, Tuning, list[Integers]]:
    """Also the folds of references, which are held out in turn."""
    rng = np.random.default_rng(settings.seed)
    members = [dealt(references.people, name, rng) for name in study.ancestries]
    most = int(np.clip(len(study.people) // len(members), *HELD_OUT))
    folds = [np.concatenate([each[fold:most:FOLDS] for each in members]) for fold in range(FOLDS)]
    panel = make_panel(study, references, members, FOR_HAPLOTYPES if by_haplotype else FOR_WINDOWS, folds)
    stop = _end_of_sample(panel)
    calibration = _calibrated(study, panel.before(stop), folds, by_haplotype, others, rng)
    trial, judge, like = calibration.trial, calibration.judge, calibration.like
    reader, weighting, evidence, windows = _on(panel, trial.reader), trial.weighting, trial.evidence, None
    if by_haplotype and not study.genotypes.phased and _has_common_markers(study, stop):
        thinned = make_panel(study, references, members, FOR_WINDOWS, folds)
        short = learn(judge, judge.mosaics.targets, Windows.of(thinned.before(stop), trial.reader.loci))
        if (both := mix(judge, trial, short)).brier_score < (1 - NOISE) * trial.brier_score:
            weighting, evidence = weighting.times(both.weights[0]), both.evidence
            windows = _on(thinned, short.reader, reader), short.weighting.times(both.weights[1])
    evidence = balanced_for_sampler(evidence, judge)
    visibility, error = visibility_of(evidence, judge.mosaics, judge.mosaics.proportions)
    r2, ratios = judge.accuracy(replace(evidence, visibility=visibility))
    for_sampler: dict[str, Any] = {"visibility": visibility}
    if isinstance(evidence, HaplotypeEvidence):
        for_sampler |= {"sampler_offsets": evidence.sampler_offsets, "mixed_offsets": evidence.mixed_offsets}
    reading = _Reading((reader, weighting), windows, like.phase_errors, for_sampler)
    learnt: dict[str, Any] = {"error_ratios": tuple(ratios.tolist()), **_learnt(reading, references)}
    expected_r2 = dict(zip(study.ancestries, r2.round(3).tolist(), strict=True))
    return reading, Tuning(expected_r2, error, **learnt), folds


def _calibrated(
    study: Study,
    sample: Panel,
    folds: list[Integers],
    by_haplotype: bool,
    others: int,
    rng: np.random.Generator,
) -> Calibration:
    def suited(reader: Any, generations: float) -> Reader:
        if not by_haplotype:
            return reader
        return replace(
            reader,
            generations=generations,
            cell_cm=call_spacing(study, sample.spacing_cm, generations, others),
        )

    pilot = Targets.of_study(study, spread(len(study.people), PILOT_PEOPLE))
    reader = suited(Copying(sample, 0, 0), FIRST_GENERATIONS) if by_haplotype else Windows.of(sample)
    true_phase = bool(study.references and study.references.genotypes.phased)
    return calibrate(
        suited, reader, pilot, partial(make_mosaics, sample, folds, true_phase, pilot.genotypes, rng=rng)
    )


def _on(panel: Panel, reader: Any, grid: Reader | None = None) -> Any:
    """A reader that was tuned on a sample of the genome, for the whole of it."""
    if isinstance(reader, Copying):
        return replace(reader, panel=panel)
    whole = Windows.of(panel, grid.loci if grid else None)
    return replace(reader, panel=panel, cells=whole.cells, loci=whole.loci)


def _checked(study: Study, by_haplotype: bool) -> References:
    sizes, kind = reference_sizes(study), "Haplotypes" if by_haplotype else "Windows"
    if study.references is None or sizes.min() < FEWEST_REFERENCES:
        need = f"{kind} need the genotypes of at least {FEWEST_REFERENCES} reference people of each ancestry"
        fewest = f", and {sizes.idxmin()} has {sizes.min()}. Add reference people, or use "
        raise InputError([need, fewest, Setting("evidence", "markers"), "."], "evidence")
    if by_haplotype and not study.references.genotypes.phased:
        cause = "Haplotypes need phased references. Give them as a phased VCF, BCF or PGEN, or use "
        raise InputError([cause, Setting("evidence", "windows"), "."], "evidence")
    autosomal = (study.markers["chrom"] != X).to_numpy()
    if not any(
        autosomal[rows].any()
        for rows in usable_markers(study, FOR_HAPLOTYPES if by_haplotype else FOR_WINDOWS)
    ):
        raise InputError(
            "No marker on the autosomes both varies in the references and is typed in most people of each "
            "ancestry. Check the reference genotypes.",
            "evidence",
        )
    return study.references


def _has_common_markers(study: Study, stop: int) -> bool:
    return any((rows < stop).any() for rows in usable_markers(study, FOR_WINDOWS))


def _end_of_sample(panel: Panel) -> int:
    """The study's row after the first few autosomes, on which settings are learnt."""
    cm, length, stop = panel.markers["cm"].to_numpy(), 0.0, 0
    for chrom, rows in chromosome_slices(panel.markers).items():
        if chrom == X or (length >= _SAMPLE_CM and stop >= _SAMPLE_MARKERS):
            break
        length, stop = length + np.ptp(cm[rows]), rows.stop
    return int(panel.markers["row"].iloc[stop - 1]) + 1


def _held_out(study: Study, references: References, folds: list[Integers]) -> Targets:
    people, edges = np.concatenate(folds), np.cumsum([0, *map(len, folds)]).tolist()
    groups = [Group(slice(*ends), fold) for ends, fold in zip(pairwise(edges), folds, strict=True)]
    genotypes = GenotypeSubset(references.genotypes, np.arange(len(study.markers)), people)
    return Targets(genotypes, x_ploidy(references.people)[people], groups)


def _learnt(reading: _Reading, references: References) -> dict[str, dict[str, float]]:
    learnt = {}
    for reader, weighting in filter(None, (reading.main, reading.windows)):
        values = {name: getattr(reader, name) for name in reader.LADDERS} | {
            "scale": round(weighting.scale, 3)
        }
        if isinstance(reader, Copying):
            learnt["haplotypes"] = values | {"width": reader.width, "phase_errors": reading.phase_errors}
        else:
            learnt["windows"] = values | {
                "cell_cm": CELL_CM,
                "phased_references": references.genotypes.phased,
            }
    return learnt


def _snps(study: Study, cohort: Targets) -> CalledSnps:
    if not isinstance(here := cohort.genotypes, PhasedHere):
        return CalledSnps.of_phased(study)
    markers = study.markers.iloc[here.rows].reset_index(drop=True)
    return CalledSnps(markers, replace(here, rows=np.arange(len(markers))))


def _summary(study: Study, reader: Reader) -> dict[str, int]:
    markers, people = reader.panel.markers, len(reader.panel.people)
    if isinstance(reader, Copying):
        used, kind, reasons = len(markers), "haplotypes", "constant or poorly typed in the references"
    else:
        used, kind, reasons = (
            int((markers["redundancy"] < reader.max_r2).sum()),
            "windows",
            "rare, redundant or poorly typed",
        )
    left_out = {f"markers left out of {kind} as {reasons}": len(study.markers) - used}
    return {
        f"markers in {kind}": used,
        **(left_out if used < len(study.markers) else {}),
        f"reference people in {kind}": people,
    }
