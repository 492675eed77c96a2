"""The one error that users are meant to see."""


class InputError(ValueError):
    """Bad input. The message names the file, the cause and the remedy.

    `field` is the setting or argument at fault, so that a form can show the message beside it.
    """

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field
