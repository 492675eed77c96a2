"""Giving a run's results back in the formats that other tools read."""
