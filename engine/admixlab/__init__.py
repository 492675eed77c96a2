"""Local ancestry, admixture mapping and heritability in admixed people.

    import admixlab as al

    example = al.example()          # al.read_study(...) reads your own files
    run = al.infer(example.study)   # or al.open_run(...), or al.import_calls(...)
    al.scan(run).peaks
    al.heritability(run, example.traits["trait"])

`help(al.infer)` gives a function's options, and docs/reference.md lists them all.
"""

from admixlab.runtime import lazy

__version__ = "0.1.0"

# The names of __init__.pyi are imported on first use, so that the command line starts at once.
__getattr__, __dir__, __all__ = lazy.attach(__name__, __file__)
