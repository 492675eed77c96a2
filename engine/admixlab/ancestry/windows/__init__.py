"""Evidence from windows of reference haplotypes, for dense genotypes."""

from admixlab.ancestry.windows.density import is_dense
from admixlab.ancestry.windows.prepare import window_evidence

__all__ = ["is_dense", "window_evidence"]
