"""From a Study to window evidence."""

from dataclasses import asdict

import numpy as np

from admixlab.ancestry.windows.density import FEWEST_REFERENCES, reference_sizes
from admixlab.ancestry.windows.learning import learn
from admixlab.ancestry.windows.mosaics import GENERATIONS, make_mosaics
from admixlab.ancestry.windows.panel import Panel, make_panel, usable_markers
from admixlab.ancestry.windows.scoring import CELL_CM, Group, make_grid, score
from admixlab.core.evidence import HeldOutEvidence, PreparedEvidence, WindowEvidence, WindowFit, x_ploidy
from admixlab.core.genome import chromosome_order
from admixlab.core.settings.infer import InferSettings
from admixlab.core.study import Genotypes, Study
from admixlab.runtime.arrays import Array, Floats, Integers
from admixlab.runtime.errors import InputError, Setting

FOLDS = FEWEST_REFERENCES  # so that each has someone of every ancestry
MOST_HELD_OUT = 100  # of each ancestry
POOR_R2 = 0.7


def window_evidence(study: Study, settings: InferSettings) -> PreparedEvidence:
    """Learn windows from the references, then score the cohort and the held-out reference people."""
    _check(study)
    assert study.references
    rng = np.random.default_rng(settings.seed)
    panel = make_panel(study, study.references, rng)
    grid = make_grid(panel.markers)
    folds = _folds(panel)
    mosaics = make_mosaics(panel, folds, study.genotypes, rng)
    fit = learn(mosaics)
    r2, mistaken_for = mosaics.accuracy(fit.posterior)
    rows = panel.markers["row"].to_numpy()

    def codes(genotypes: Genotypes, groups: list[Group], label: str) -> Array:
        def read(markers: Integers) -> Array:
            return genotypes.counts(rows[markers])

        return score(panel, grid, fit.recipe, read, groups, fit.scale, label)

    everyone = Group(slice(None), np.empty(0, np.int64), x_ploidy(study.people))
    held_out = [Group(fold, fold, panel.x_ploidy[fold]) for fold in folds]
    tested = np.concatenate(folds)
    used = int((panel.markers["redundancy"] < fit.recipe.max_r2).sum())
    return PreparedEvidence(
        cohort=WindowEvidence(
            grid.loci, codes(study.genotypes, [everyone], "Scoring windows"), everyone.x_ploidy
        ),
        held_out=HeldOutEvidence(
            codes(panel.genotypes, held_out, "Scoring held-out references"),
            panel.x_ploidy[tested],
            panel.ancestry[tested],
        ),
        windows=WindowFit(
            **asdict(fit.recipe),
            scale=round(fit.scale, 3),
            cell_cm=CELL_CM,
            phased_references=panel.genotypes.phased,
            expected_r2=dict(zip(study.ancestries, r2.round(3).tolist(), strict=True)),
        ),
        summary={
            "markers in windows": used,
            "markers left out of windows as rare, redundant or poorly typed": len(study.markers) - used,
            "reference people in windows": len(panel.ancestry),
        },
        notes=_accuracy_notes(study.ancestries, r2, mistaken_for) + _lost_chromosomes(study, panel),
    )


def _check(study: Study) -> None:
    sizes = reference_sizes(study)
    if sizes.min() < FEWEST_REFERENCES:
        raise InputError(
            [
                f"Windows need the genotypes of at least {FEWEST_REFERENCES} reference people of each "
                f"ancestry, and {sizes.idxmin()} has {sizes.min()}. Add reference people, or use ",
                Setting("evidence", "markers"),
                ".",
            ],
            "evidence",
        )
    if not any(map(len, usable_markers(study))):
        raise InputError(
            "No marker both varies in the references and is typed in most people of each ancestry, so "
            "windows cannot be made. Check the reference genotypes.",
            "evidence",
        )


def _folds(panel: Panel) -> list[Integers]:
    rank = np.arange(len(panel.ancestry)) - np.searchsorted(panel.ancestry, panel.ancestry)
    return [np.flatnonzero((rank % FOLDS == fold) & (rank < MOST_HELD_OUT)) for fold in range(FOLDS)]


def _accuracy_notes(names: tuple[str, ...], r2: Floats, mistaken_for: Integers) -> tuple[str, ...]:
    accuracy = ", ".join(f"{name} {value:.2f}" for name, value in zip(names, r2, strict=True))
    notes = [
        f"Accuracy to expect (r2 of copies with the truth): {accuracy}. It comes from mosaics of held-out "
        f"reference people, {GENERATIONS:g} generations old; expect less if the cohort's ancestors differ "
        "from the references."
    ]
    poor = np.flatnonzero(r2 < POOR_R2)
    for a, b in sorted({tuple(sorted((k, mistaken_for[k]))) for k in poor}):
        notes.append(
            f"The references for {names[a]} and {names[b]} are too alike to tell apart well at these "
            "markers. Merge them into one ancestry, or add markers or reference people."
        )
    return tuple(notes)


def _lost_chromosomes(study: Study, panel: Panel) -> tuple[str, ...]:
    lost = chromosome_order(set(study.markers["chrom"].unique()) - set(panel.markers["chrom"].unique()))
    return tuple(
        f"Chromosome {name} is left out: no marker on it varies and is well typed in the references."
        for name in lost
    )
