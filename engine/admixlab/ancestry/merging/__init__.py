"""Joining runs of other people, or of other chromosomes."""
