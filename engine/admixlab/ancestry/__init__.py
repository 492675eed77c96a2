"""Inferring ancestry: evidence, the HMM and the sampler of Patterson et al. (2004)."""
