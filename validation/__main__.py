"""`python -m validation [NAME...]` prints the tables of docs/validation.md."""

from benchmarks.tables import print_tables

print_tables("validation", "validate_")
