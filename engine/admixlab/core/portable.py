"""The part of a run that travels to a cluster."""

from dataclasses import replace

from admixlab.core.run import Run
from admixlab.runtime.memory import require_memory


def portable(run: Run) -> Run:
    """Only the people and local ancestry on the grid, in memory: workers cannot read this machine's files."""
    require_memory(
        2 * run.grid.codes.nbytes, "Sending local ancestry to the cluster", "Work without a scheduler."
    )
    grid = replace(run.grid, codes=run.grid.codes.compute())
    light = Run(run.cohort, run.global_ancestry, grid, run.as_given)
    vars(light)["grid"] = grid  # thinning it again could drop a locus
    return light
