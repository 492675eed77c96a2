"""The page for one visit. `admixlab serve` and `panel serve dashboard` both use it."""

import logging
import re
from typing import Any

import panel as pn
from tornado.websocket import WebSocketClosedError

from admixlab.runtime.errors import InputError
from admixlab_dashboard import delivery
from admixlab_dashboard.server.visitors import VISITORS
from admixlab_dashboard.views.dashboard import Dashboard
from admixlab_dashboard.widgets.parts import Note

COOKIE_SECONDS = 30 * 24 * 3600
# The app's script cannot set a response header, so the page sets its cookie. It also takes the token out of
# the address bar, where it would be seen and shared.
TEMPLATE = """{{% extends "base.html" %}}
{{% block custom_css %}}<script>
document.cookie = "{name}={key}; path=/; max-age={seconds}; samesite=lax"
const address = new URL(location)
address.searchParams.delete("token")
history.replaceState(null, "", address)
{mends}</script>{{% endblock %}}
{{% block loader_script %}}{{% endblock %}}"""


def _worth_logging(record: logging.LogRecord) -> bool:
    """Closing a tab while it is being updated is no fault."""
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, WebSocketClosedError) and "connection was closed" not in record.getMessage()


for logger in ("asyncio", "bokeh.server.views.ws", "panel.io.document"):
    logging.getLogger(logger).addFilter(_worth_logging)
delivery.send_every_update()


def page() -> Any:
    # Browsers share a host's cookies between its ports, so two servers must not use one name.
    port = re.search(r":(\d+)$", pn.state.headers.get("Host", ""))
    name = f"admixlab-{port[1]}" if port else "admixlab"
    token = pn.state.session_args.get("token", [b""])[0].decode(errors="replace")
    try:
        visitor = VISITORS.receive(pn.state.cookies.get(name, ""), token)
    except InputError as error:
        return Note(text=str(error), kind="empty")
    layout = Dashboard(visitor.bench).__panel__()
    layout.template = TEMPLATE.format(
        name=name, key=visitor.key, seconds=COOKIE_SECONDS, mends=delivery.SCRIPT
    )
    return layout


def announce(address: str) -> None:
    print(
        f"admixlab is at\n\n    {address}?token={VISITORS.token}\n\n"
        "Without the token, a visitor sees only the built-in examples and their own uploads.",
        flush=True,
    )
