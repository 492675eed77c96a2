"""Checks for errors in a data set (Patterson's "Automatic Checks", and checks on people)."""
