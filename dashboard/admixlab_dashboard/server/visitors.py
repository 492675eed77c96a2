"""Who is visiting, what they may see, and how much the server holds for them.

Genotypes identify people, and a server may be on a shared machine. Only a browser that has presented the
token sees the server's files and other browsers' runs. Everyone gets a cookie, to find their own work again.
"""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from admixlab.runtime.errors import InputError
from admixlab_dashboard.state.sources import Data
from admixlab_dashboard.state.workbench import Workbench

MOST_GUESTS = 16
GUESTS_MEMORY = 2e9  # bytes of runs, over all guests
GUEST_LIMITS = {"iterations": 100_000, "genotypes": 50_000_000, "variants": 250_000}
FORGOTTEN = (
    "The server no longer holds this browser's earlier work. If it was restarted, open the new address that "
    "it printed."
)


@dataclass(eq=False)
class Visitor:
    bench: Workbench
    key: str = field(default_factory=lambda: secrets.token_urlsafe(24))
    last_seen: float = field(default_factory=time.monotonic)

    @property
    def trusted(self) -> bool:
        return self.bench.files.trusted

    @property
    def idle(self) -> bool:
        return not (self.bench.watched or self.bench.running)


class Visitors:
    """`opening` is a run, and `tables` its traits and covariates, that browsers with the token start with."""

    def __init__(self) -> None:
        self.token = secrets.token_urlsafe(24)
        self.opening: Data | None = None
        self.tables: dict[str, Any] = {}
        self._known: dict[str, Visitor] = {}

    def receive(self, cookie: str, token: str) -> Visitor:
        """The visitor with this cookie, or a new one. A guest's cookie never gains the token's rights."""
        trusted = secrets.compare_digest(token.encode(), self.token.encode())
        visitor = self._known.get(cookie)
        if visitor is None or (trusted and not visitor.trusted):
            forgotten = cookie and not token
            visitor = self._new_owner() if trusted else self._new_guest()
            visitor.bench.notice = FORGOTTEN if forgotten else ""
            self._known[visitor.key] = visitor
        visitor.last_seen = time.monotonic()
        return visitor

    def _new_owner(self) -> Visitor:
        for visitor in self._all():
            if (
                visitor.trusted
                and visitor.idle
                and visitor.bench.data in (None, self.opening)
                and not visitor.bench.files.uploaded
            ):
                self._forget(visitor)
        bench = Workbench(self.opening, **self.tables)
        bench.others = self._runs
        return Visitor(bench)

    def _new_guest(self) -> Visitor:
        if not self._make_room(lambda guests: len(guests) < MOST_GUESTS):
            raise InputError(f"This server is busy with {MOST_GUESTS} visitors. Try again later.")
        bench = Workbench(trusted=False)
        bench.admit = self._admit
        return Visitor(bench)

    def _admit(self, **size: int) -> None:
        """Refuse a guest's work if it is too large, or if the server holds too much for guests already."""
        for what, asked in size.items():
            if asked > (limit := GUEST_LIMITS[what]):
                raise InputError(
                    f"That is {asked:,} {what}, and the limit without the server's token is {limit:,}."
                )
        if not self._make_room(
            lambda guests: sum(guest.bench.held_bytes for guest in guests) < GUESTS_MEMORY
        ):
            raise InputError(
                f"This server already holds {GUESTS_MEMORY / 1e9:.0f} GB for visitors. Try again later."
            )

    def _make_room(self, enough: Callable[[list[Visitor]], bool]) -> bool:
        """Forget guests who have left until there is `enough` room: first those with no run, oldest first."""
        while not enough(guests := [visitor for visitor in self._all() if not visitor.trusted]):
            gone = [guest for guest in guests if guest.idle]
            if not gone:
                return False
            self._forget(min(gone, key=lambda guest: (guest.bench.run is not None, guest.last_seen)))
        return True

    def _forget(self, visitor: Visitor) -> None:
        self._known.pop(visitor.key, None)
        if visitor.bench.files.uploaded:
            visitor.bench.files.remove_uploads()

    def _runs(self) -> list[Data]:
        """Guests' runs stay their own."""
        return [visitor.bench.data for visitor in self._all() if visitor.trusted and visitor.bench.data]

    def _all(self) -> list[Visitor]:
        return list(self._known.values())


VISITORS = Visitors()
