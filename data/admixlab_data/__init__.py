"""Genetic maps and examples."""
