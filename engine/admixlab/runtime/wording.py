"""Users' text: comparing its spellings, and quoting it in messages."""

import unicodedata
from collections.abc import Iterable

BY_ID = "By id, "  # starts each note that names people, or gives their values


def plain_text(text: str) -> str:
    """One spelling for what looks alike: accents, wide digits, no-break spaces and minus signs."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("\ufeff", "")


def loosely(name: str) -> str:
    """What the spellings of a category have in common."""
    return " ".join(name.lower().split()).rstrip(".")


def shown(text: object) -> str:
    """A user's text, quoted and cut short for a message."""
    return repr(text if len(text := str(text)) <= 40 else text[:40] + "...")


def listed(names: Iterable[object], most: int = 12) -> str:
    """Users' names, as a short list for a message."""
    words = [shown(name)[1:-1] for name in names]
    return ", ".join(words[:most]) + (f" and {len(words) - most:,} more" if len(words) > most else "")


def shareable(notes: Iterable[str]) -> list[str]:
    """The notes that may go into a file that is passed on."""
    return [note for note in notes if not note.startswith(BY_ID)]
