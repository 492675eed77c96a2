"""Handing a file to the browser. As a message it is copied many times over, and holds the page up."""

import secrets
from contextlib import suppress
from typing import Any, ClassVar

from tornado.iostream import StreamClosedError
from tornado.web import HTTPError, RequestHandler

from admixlab_dashboard.state.jobs import later

KEPT = 120  # seconds for the browser to come for a file
CHUNK = 1 << 20


class Downloads(RequestHandler):
    """Gives each file once, to whoever knows its random address."""

    served = False
    _waiting: ClassVar[dict[str, bytes]] = {}

    @classmethod
    def route(cls) -> tuple[str, type]:
        """For a server to add. Until one has, as in a notebook, files go as messages."""
        cls.served = True
        return r"/downloads/([\w-]+)", cls

    @classmethod
    def offer(cls, content: bytes) -> dict[str, Any]:
        """What to tell the page: the file's `address`, or else its `content`."""
        if not cls.served:
            return {"content": content}
        key = secrets.token_urlsafe(24)
        cls._waiting[key] = content
        later(KEPT, lambda: cls._waiting.pop(key, None))
        return {"address": f"downloads/{key}"}

    async def get(self, key: str) -> None:
        if (content := self._waiting.pop(key, None)) is None:
            raise HTTPError(404)
        self.set_header("Content-Type", "application/octet-stream")
        self.set_header("Content-Length", len(content))
        self.set_header("Cache-Control", "no-store")
        with suppress(StreamClosedError):  # the download was cancelled
            for start in range(0, len(content), CHUNK):
                self.write(content[start : start + CHUNK])
                await self.flush()
