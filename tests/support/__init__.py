"""Helpers that the tests share with benchmarks/ and validation/."""
