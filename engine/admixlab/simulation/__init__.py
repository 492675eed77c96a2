"""Simulated cohorts, traits and their truth."""
