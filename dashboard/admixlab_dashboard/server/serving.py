"""`admixlab serve`: a server on loopback."""

import gc
import html
import secrets
import signal
import socket
import tempfile
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path

from panel.io.server import get_server

from admixlab.runtime.errors import InputError
from admixlab_dashboard.downloads import Downloads
from admixlab_dashboard.server.app import announce, page
from admixlab_dashboard.server.visitors import VISITORS

LOOPBACK, USUAL_PORT = "127.0.0.1", 5006


def serve(port: int | None, browser: bool) -> None:
    port = _free_port(port)
    server = get_server(
        page,
        port=port,
        address=LOOPBACK,
        websocket_origin=[f"localhost:{port}", f"{LOOPBACK}:{port}"],
        title="admixlab",
        location=False,
        extra_patterns=[Downloads.route()],
        sign_sessions=True,
        secret_key=secrets.token_urlsafe(32),
    )
    address = f"http://localhost:{server.port}/"
    announce(address)
    gc.freeze()  # or each full collection would walk all the libraries, and stall the page
    # A busy server could swallow a KeyboardInterrupt. It must end in order, so that uploads are removed.
    loop = server.io_loop.asyncio_loop
    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, lambda *_: loop.call_soon_threadsafe(loop.stop))
    with tempfile.TemporaryDirectory() as folder:
        if browser:
            # Other users can read a browser's command line, so the token reaches it through a private file.
            opener = Path(folder, "admixlab.html")
            target = html.escape(f"{address}?token={VISITORS.token}")
            opener.write_text(f'<meta http-equiv="refresh" content="0; url={target}">')
            threading.Thread(target=webbrowser.open, args=[opener.as_uri()], daemon=True).start()
        server.start()
        server.io_loop.start()


def _free_port(wanted: int | None) -> int:
    for port in [USUAL_PORT, 0] if wanted is None else [wanted]:
        with suppress(OSError, OverflowError), socket.create_server((LOOPBACK, port)) as probe:
            return probe.getsockname()[1]
    raise InputError(f"Port {wanted} is in use, or not allowed. Choose another with --port.", "port")
