"""The admixlab dashboard."""

from admixlab.runtime import lazy

# The names of __init__.pyi are imported on first use, so that batch commands never load Panel.
__getattr__, __dir__, __all__ = lazy.attach(__name__, __file__)
