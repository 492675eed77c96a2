"""Small components in plain DOM. Changing one never makes Bokeh lay the page out again."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd
import param
from panel.custom import JSComponent

from admixlab.runtime.errors import InputError
from admixlab_dashboard.downloads import Downloads
from admixlab_dashboard.formatting import as_text, is_numeric, message_of
from admixlab_dashboard.state.files import UPLOAD_LIMIT, Files
from admixlab_dashboard.state.result import Result, same

MOST_ROWS = 200


def source(*names: str) -> str:
    return "\n".join(Path(__file__).with_name(name).read_text(encoding="utf-8") for name in names)


class PlainComponent(JSComponent):
    _stylesheets: ClassVar[list[str]] = [source("parts.css")]

    def __init__(self, **params: Any) -> None:
        super().__init__(**{"sizing_mode": "stretch_width", "margin": 0} | params)


class Note(PlainComponent):
    """A message, with a progress bar if `fraction` is set. Without text it takes no room."""

    text = param.String()
    kind = param.Selector(objects=["plain", "help", "empty", "info", "good", "warning", "error"])
    fraction = param.Number(None)
    _esm = source("shared.js", "note.js")

    def say(self, text: object = "", kind: str = "plain", fraction: float | None = None) -> None:
        self.param.update(text=message_of(text or ""), kind=kind, fraction=fraction)

    def follow(self, result: Result, otherwise: str = "", kind: str = "info") -> None:
        """Show a result's progress or its error."""
        if job := result.job:
            dated = " What is shown is out of date." if result.value is not None else ""
            self.say(f"{job.status}…{dated}", "info", job.fraction)
        elif result.error:
            self.say(result.error, "error")
        else:
            self.say(otherwise, kind)


class Ready(PlainComponent):
    """Invisible. Calls `on_ready` each time that a browser draws it, and so can take updates."""

    _esm = source("ready.js")

    def __init__(self, on_ready: Callable[[], None]) -> None:
        super().__init__()
        self._on_ready, self._drawings = on_ready, set[float]()

    def _handle_msg(self, drawing: float) -> None:
        if drawing not in self._drawings:
            self._drawings.add(drawing)
            self._on_ready()


class Connection(PlainComponent):
    """Invisible until the server is lost. It then says so, and loads the page again when it is back."""

    _esm = source("shared.js", "connection.js")

    def _handle_msg(self, _: bool) -> None:
        self._send_msg(True)


class Facts(PlainComponent):
    """Headline numbers: a label, a value and a detail each."""

    facts = param.List()
    _esm = source("shared.js", "facts.js")


class Code(PlainComponent):
    title = param.String()
    help = param.String()
    text = param.String()
    _esm = source("shared.js", "code.js")


class Heading(PlainComponent):
    """A title with its line of help, and a button for each of `downloads`, which calls `on_download`."""

    title = param.String()
    help = param.String()
    caption = param.String()
    downloads = param.List()
    _esm = source("shared.js", "heading.js")

    def __init__(self, on_download: Callable[[str], None] | None = None, **params: Any) -> None:
        super().__init__(**params)
        self._on_download = on_download

    def send_file(self, name: str, content: bytes) -> None:
        self._send_msg({"name": name} | Downloads.offer(content))

    def bring_into_view(self) -> None:
        self._send_msg({"reveal": True})

    def _handle_msg(self, label: str) -> None:
        if self._on_download and label in self.downloads:
            self._on_download(label)


class Table(PlainComponent):
    """The first rows of a frame. `on_click(label, add)` gets a row's index, and whether Shift was held."""

    columns = param.List()
    numeric = param.List()
    rows = param.List()
    marked = param.List()
    clickable = param.Boolean()
    _esm = source("shared.js", "table.js")

    def __init__(self, on_click: Callable[[Any, bool], None] | None = None) -> None:
        super().__init__(clickable=on_click is not None)
        self._on_click, self._labels = on_click, list[Any]()

    def show(self, frame: pd.DataFrame, marked: list[Any] | tuple[Any, ...] = ()) -> None:
        frame = frame.head(MOST_ROWS)
        self._labels = list(frame.index)
        content = {
            "numeric": [is_numeric(column) for _, column in frame.items()],
            "columns": [str(name) for name in frame.columns],
            "rows": as_text(frame).to_numpy().tolist(),
            "marked": [row for row, label in enumerate(self._labels) if label in marked],
        }
        self.param.update({key: new for key, new in content.items() if not same(new, getattr(self, key))})

    def _handle_msg(self, click: dict[str, Any]) -> None:
        if self._on_click and click["row"] < len(self._labels):
            self._on_click(self._labels[click["row"]], click["add"])


class Upload(PlainComponent):
    """Streams files to disk. `on_done` is called with None, or with the reason that they were refused."""

    text = param.String(
        f"Drop files here, or click to choose them (up to {UPLOAD_LIMIT / 1e6:.0f} MB in all)"
    )
    _esm = source("shared.js", "upload.js")

    def __init__(self, files: Files, on_done: Callable[[InputError | None], None]) -> None:
        super().__init__()
        self._files, self._on_done = files, on_done

    def _handle_msg(self, message: dict[str, Any]) -> None:
        try:
            if "sizes" in message:
                self._files.check_room(dict(message["sizes"]))
            elif "chunk" in message:
                self._files.receive(
                    message["name"], bytes(message["chunk"]), message["first"], message["last"]
                )
            else:
                self._on_done(None)
        except (InputError, OSError) as error:
            self._on_done(InputError(f"The upload was refused. {getattr(error, 'strerror', error)}"))
            self._send_msg(False)
        else:
            self._send_msg(True)
