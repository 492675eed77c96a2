"""The files that one visitor may use: their uploads and, with the token, a folder on the server."""

import re
import shutil
import tempfile
import weakref
from functools import cached_property
from itertools import chain, count
from pathlib import Path

from admixlab.runtime.errors import InputError
from admixlab_dashboard.formatting import UPLOAD_PREFIX

UPLOAD_LIMIT = 500_000_000  # bytes, over all of one visitor's files
MOST_UPLOADS = 200
MOST_LISTED = 500


class Files:
    """Forms offer `choices()` and nothing else, so a path never comes from a browser without the token."""

    def __init__(self, trusted: bool) -> None:
        self.trusted = trusted
        self.folder: Path | None = None
        self.subfolders: list[str] = []
        self.uploaded: dict[str, Path] = {}
        self.renamed: dict[str, str] = {}  # by path, the own names of uploads that could not keep them
        self.made: dict[str, str] = {}  # by path, the text of files that the page wrote
        self._listed: dict[str, Path] = {}

    def choices(self) -> dict[str, str]:
        """Paths by the names to show."""
        listed = {
            f"(server) {name}" if name in self.uploaded else name: path for name, path in self._listed.items()
        }
        return {name: str(path) for name, path in (self.uploaded | listed).items()}

    def browse(self, folder: str) -> None:
        path = self.on_server(folder)
        try:
            entries = sorted(entry for entry in path.iterdir() if not entry.name.startswith("."))
            self._listed = {entry.name: entry for entry in entries[:MOST_LISTED] if entry.is_file()}
            self.subfolders = [entry.name for entry in entries[:MOST_LISTED] if entry.is_dir()]
        except OSError as error:
            raise InputError(f"Cannot list {path}: {error.strerror}. Give a folder.", "folder") from None
        self.folder = path

    def on_server(self, path: str) -> Path:
        if not self.trusted:
            raise InputError("The server's files need the token that it printed when it started.", "folder")
        return ((self.folder or Path.cwd()) / Path(path).expanduser()).resolve()

    def check_room(self, sizes: dict[str, int]) -> None:
        """Refuse these uploads before any of them is sent."""
        held = {path.name: path.stat().st_size for path in self._uploads.iterdir()}
        after = held | {_plain_name(name): size for name, size in sizes.items()}
        if sum(after.values()) > UPLOAD_LIMIT:
            raise InputError(
                f"That would make {sum(after.values()) / 1e6:,.0f} MB of uploads, and the limit is "
                f"{UPLOAD_LIMIT / 1e6:,.0f} MB. Put large files on the server and choose them there."
            )
        if len(after) > MOST_UPLOADS:
            raise InputError(f"The limit is {MOST_UPLOADS} uploaded files. Remove the uploads first.")

    def receive(self, name: str, chunk: bytes, first: bool, last: bool) -> None:
        """A file is offered, and replaces one of its name, only once it is whole."""
        plain, partial = _plain_name(name), self._uploads / ".partial"
        self.check_room({name: len(chunk)})
        with partial.open("wb" if first else "ab") as handle:
            handle.write(chunk)
        if last:
            path = self.uploaded[plain] = partial.replace(self._uploads / plain)
            self.made.pop(str(path), None)
            self.renamed.pop(str(path), None)
            if plain != name:
                self.renamed[str(path)] = name

    def make(self, stem: str, text: str) -> str:
        """Put a table among the uploads, under a name that none has had. Returns its path."""
        taken = {*self.uploaded, *(Path(path).name for path in self.made)}
        names = chain([f"{stem}.tsv"], (f"{stem}-{number}.tsv" for number in count(2)))
        name = next(name for name in names if name not in taken)
        self.receive(name, text.encode(), first=True, last=True)
        self.made[str(self.uploaded[name])] = text
        return str(self.uploaded[name])

    def is_upload(self, path: object) -> bool:
        return isinstance(path, str) and Path(path) in self.uploaded.values()

    def remove_uploads(self) -> None:
        self.uploaded = {}
        for path in self._uploads.iterdir():
            path.unlink()

    @cached_property
    def _uploads(self) -> Path:
        folder = Path(tempfile.mkdtemp(prefix=UPLOAD_PREFIX))  # readable by this user alone
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return folder


def _plain_name(name: str) -> str:
    """Safe on any system. To htslib, ## starts the name of an index."""
    return re.sub(r'[\x00-\x1f/\\:*?"<>|]|##', "_", name)[-120:].lstrip(".-") or "file"
