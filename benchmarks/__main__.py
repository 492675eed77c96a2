"""`python -m benchmarks [NAME...]` prints a Markdown table for each benchmark."""

from compileall import compile_dir

import admixlab
import admixlab_dashboard
from benchmarks.tables import print_tables

for package in (admixlab, admixlab_dashboard):  # as an installation does, but not an editable one
    compile_dir(package.__path__[0], quiet=1)
print_tables("benchmarks", "bench_")
