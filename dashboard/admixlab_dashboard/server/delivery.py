"""Panel 1.9, the last for Python 3.11, can leave an update unsent until the next one comes.

A message that is queued while the one before it is being written finds the queue marked as served. The page
then misses a last plot or a download. Later versions of Panel have another queue.
"""

from typing import Any

from panel.io import document


def send_every_update() -> None:
    if not hasattr(document, "_WRITE_MSGS"):
        return
    dispatch = document._dispatch_msgs

    async def dispatch_all(doc: Any) -> None:
        if doc in document._WRITE_MSGS:
            document._WRITE_BLOCK[doc] = True
        await dispatch(doc)

    document._dispatch_msgs = dispatch_all
