"""The MCMC sampler of Patterson's appendix B."""
