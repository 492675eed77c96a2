import asyncio
from types import SimpleNamespace

import pytest
from bokeh.document import Document
from panel.io import document

from admixlab_dashboard.delivery import send_every_update


@pytest.mark.skipif(not hasattr(document, "_WRITE_MSGS"), reason="Only Panel 1.9 has this queue.")
def test_an_update_queued_during_a_write_is_sent(monkeypatch):
    monkeypatch.setattr(document, "_dispatch_msgs", document._dispatch_msgs)
    send_every_update()
    page, sent = Document(), []

    class Connection:
        _socket = object()
        protocol = SimpleNamespace(create=lambda kind, events: events[0])

    async def write(connection, message):
        sent.append(message)
        if message == "first":
            document.schedule_write_events(page, [connection], ["second"])

    async def serve():
        document.schedule_write_events(page, [Connection()], ["first"])
        for _ in range(20):
            await asyncio.sleep(0)

    monkeypatch.setitem(document.extra_socket_handlers, object, lambda to, msg: [write(to, msg)])
    asyncio.run(serve())
    assert sent == ["first", "second"]
