"""Showing things in Jupyter, with every script inlined so that nothing comes from the network."""

import json
import sys
from functools import cache
from typing import Any

import panel as pn

from admixlab_dashboard import delivery

_FROM_THE_PAGE = "export default (await importShim(window.admixlabMaterial)).default"


def is_running() -> bool:
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


@cache
def _prepare() -> None:
    import panel_material_ui as ui  # its scripts are inlined only if it is imported first

    pn.extension(inline=True)
    if is_running() and pn.config.comms == "default":
        _send_once(ui.base.MaterialComponent)


def _send_once(material: Any) -> None:
    """Inlined, each Material widget would carry its whole library, of 1.4 MB."""
    from IPython.display import publish_display_data

    render, library = material._render_esm.__func__, material._bundle_path.read_text("utf-8")

    def shortened(kind: type, *arguments: Any, **options: Any) -> str:
        script = render(kind, *arguments, **options)
        return _FROM_THE_PAGE if script == library else script

    material._render_esm = classmethod(shortened)
    blob = f"new Blob([{json.dumps(delivery.SCRIPT + library)}], {{type: 'text/javascript'}})"
    publish_display_data({"application/javascript": f"window.admixlabMaterial = URL.createObjectURL({blob})"})


def shown(content: Any, include: Any, exclude: Any) -> Any:
    _prepare()
    return pn.panel(content)._repr_mimebundle_(include, exclude)
