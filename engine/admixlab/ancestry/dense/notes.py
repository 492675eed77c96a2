"""What users are told about dense evidence."""

from admixlab.ancestry.references.panel import Panel
from admixlab.core.genome import chromosome_order
from admixlab.core.study import Study


def lost_chromosomes(study: Study, panel: Panel) -> tuple[str, ...]:
    lost = chromosome_order(set(study.markers["chrom"].unique()) - set(panel.markers["chrom"].unique()))
    return tuple(
        f"Chromosome {name} is left out: no marker on it varies and is well typed in the references."
        for name in lost
    )
