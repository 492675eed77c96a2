"""Admixture mapping: where in the genome ancestry goes with a trait."""
