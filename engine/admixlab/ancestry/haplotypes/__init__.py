"""Evidence from long matches with reference haplotypes, by the copying model of Li and Stephens (2003)."""
