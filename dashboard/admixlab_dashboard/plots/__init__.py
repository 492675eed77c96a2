"""Plots as plain functions: each takes results and returns a `Figure`."""
