"""`python -m benchmarks [NAME...]` prints a Markdown table for each benchmark."""

from benchmarks.tables import print_tables

print_tables("benchmarks", "bench_")
