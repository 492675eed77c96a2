"""What the one-pass readers and their kernels agree on."""

from admixlab.core.study import MISSING

# A call is one byte: the count, the first haplotype's allele shifted by two bits, and these flags.
HAPLOID, UNPHASED, POLYPLOID = 16, 32, 64
NO_CALL, UNPHASED_HET = MISSING | MISSING << 2, 1 | MISSING << 2 | UNPHASED
# The fields that dosages come from, best first. Kernels know each by its place.
DOSAGE_FIELDS = ("DS", "HDS", "GP")
DS, HDS, GP, NO_DOSAGE = range(4)
