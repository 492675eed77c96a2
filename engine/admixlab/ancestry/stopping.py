"""When to stop sampling. Only the draws so far decide, so a broken run ends where an unbroken one does."""

from dataclasses import dataclass

FIRST_LOOK, BETWEEN_LOOKS = 60, 20  # draws; later, looks are a quarter of the draws apart


@dataclass(frozen=True)
class Plan:
    """Draw at least `fewest` for each chain, and at most `most`; between them, stop once the chains agree."""

    fewest: int
    most: int

    @classmethod
    def of(cls, draws: int | None, max_draws: int, held: int = 0) -> "Plan":
        """From the settings, for a run that has `held` draws already. One at its limit gets as many again."""
        if draws is not None:
            return cls(held + draws, held + draws)
        return cls(held + 1, (held // max_draws + 1) * max_draws)

    def next_look(self, drawn: int) -> int:
        """The first number of draws, from `drawn` on, at which sampling may end."""
        look = FIRST_LOOK
        while look < max(drawn, self.fewest):
            look += max(look // 4 // BETWEEN_LOOKS, 1) * BETWEEN_LOOKS
        return min(look, self.most)
