"""Running the modules of a package that measure things, and printing their rows."""

import os
import pkgutil
import sys
from importlib import import_module
from pathlib import Path


def print_tables(package, prefix):
    """A row is a dict of column names and texts. Arguments name the modules to run; the default is all."""
    found = [module.name for module in pkgutil.iter_modules(import_module(package).__path__)]
    names = [name.removeprefix(prefix) for name in found if name.startswith(prefix)]
    if unknown := set(sys.argv[1:]) - set(names):
        sys.exit(f"Unknown: {', '.join(unknown)}. Choose from: {', '.join(names)}.")
    for name in sys.argv[1:] or names:
        print(f"\n## {name}")
        columns = None
        for row in import_module(f"{package}.{prefix}{name}").measure():
            if list(row) != columns:
                columns = list(row)
                print("\n| " + " | ".join(columns) + " |\n|" + "---|" * len(columns))
            print("| " + " | ".join(map(str, row.values())) + " |", flush=True)


def data_folder():
    """The cohorts with answer keys, or None."""
    return Path(os.environ["ADMIXLAB_TEST_DATA"]) if "ADMIXLAB_TEST_DATA" in os.environ else None
