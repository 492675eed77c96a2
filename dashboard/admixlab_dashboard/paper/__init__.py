"""Figures for a paper: their names, what they are of, and drawing them with no browser."""
