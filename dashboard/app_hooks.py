"""For `panel serve dashboard`. This runs once, when the server starts."""

from typing import Any

from admixlab_dashboard.server.app import announce


def on_server_loaded(server_context: Any) -> None:
    announce("/dashboard")
