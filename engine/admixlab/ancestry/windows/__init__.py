"""Evidence from short windows of unphased genotypes, matched with pairs of reference haplotypes."""
