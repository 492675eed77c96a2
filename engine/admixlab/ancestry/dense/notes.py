"""What users are told about dense evidence."""

from admixlab.ancestry.references.mosaics import Mosaics
from admixlab.ancestry.references.panel import Panel
from admixlab.core.genome import chromosome_order
from admixlab.core.study import Study
from admixlab.runtime.arrays import Floats, Integers

POOR_R2 = 0.7


def accuracy_notes(
    names: tuple[str, ...], r2: Floats, mistaken_for: Integers, mosaics: Mosaics
) -> tuple[str, ...]:
    accuracy = ", ".join(f"{name} {value:.2f}" for name, value in zip(names, r2, strict=True))
    notes = [
        f"Accuracy to expect (r2 of copies with the truth): {accuracy}. It comes from mosaics of held-out "
        f"reference people, with the cohort's proportions and {mosaics.generations:.0f} generations; "
        "expect less if the cohort's ancestors differ from the references."
    ]
    for a, b in sorted({tuple(sorted((k, mistaken_for[k]))) for k in range(len(names)) if r2[k] < POOR_R2}):
        notes.append(
            f"The references for {names[a]} and {names[b]} are too alike to tell apart well at these "
            "markers. Add markers or reference people or, if they are close populations, merge them."
        )
    return tuple(notes)


def lost_chromosomes(study: Study, panel: Panel) -> tuple[str, ...]:
    lost = chromosome_order(set(study.markers["chrom"].unique()) - set(panel.markers["chrom"].unique()))
    return tuple(
        f"Chromosome {name} is left out: no marker on it varies and is well typed in the references."
        for name in lost
    )
