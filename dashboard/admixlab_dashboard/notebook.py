"""Showing things in Jupyter, with every script inlined so that nothing comes from the network."""

from functools import cache
from typing import Any

import panel as pn


@cache
def _prepare() -> None:
    import panel_material_ui  # noqa: F401  (its scripts are inlined only if it is imported first)

    pn.extension(inline=True)


def shown(content: Any, include: Any, exclude: Any) -> Any:
    _prepare()
    return pn.panel(content)._repr_mimebundle_(include, exclude)
