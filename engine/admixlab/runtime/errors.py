"""The one error that users are meant to see."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True)
class Setting:
    """A setting or argument that a message mentions, by its Python name, perhaps with a value to give it."""

    name: str
    value: object = None

    def __str__(self) -> str:
        return f"`{self.name}`" if self.value is None else f"`{self.name}={self.value!r}`"


class InputError(ValueError):
    """Bad input. The message names the file, the cause and the remedy.

    `field` is the setting or argument at fault, so that a form can show the message beside it.
    """

    def __init__(self, message: str | Sequence[str | Setting], field: str | None = None) -> None:
        self.parts = (message,) if isinstance(message, str) else tuple(message)
        self.field = field
        super().__init__(self.worded(str))

    def worded(self, name: Callable[[Setting], str]) -> str:
        """The message, with each setting called what an interface calls it: a flag, or a field's label."""
        return "".join(name(part) if isinstance(part, Setting) else part for part in self.parts)


@contextmanager
def blaming(field: str) -> Iterator[None]:
    """Bad input inside is the fault of the argument `field`, unless it names another."""
    try:
        yield
    except InputError as error:
        error.field = error.field or field
        raise
