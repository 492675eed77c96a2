"""The files that one visitor may use: their uploads and, with the token, a folder on the server."""

import os
import re
import shutil
import tempfile
import weakref
from contextlib import suppress
from functools import cached_property
from itertools import chain, count
from pathlib import Path

from admixlab.runtime.errors import InputError
from admixlab_dashboard.formatting import UPLOAD_PREFIX
from admixlab_dashboard.state.record import Record

UPLOAD_LIMIT = 500_000_000  # bytes, over all of one visitor's files
MOST_UPLOADS = 200
MOST_LISTED = 2000  # files, and as many folders


class Files:
    """Forms offer `choices()` and nothing else, so a path never comes from a browser without the token."""

    def __init__(self, trusted: bool) -> None:
        self.trusted = trusted
        self.folder: Path | None = None
        self.subfolders: list[str] = []
        self.uploaded: dict[str, Path] = {}
        self.renamed: dict[str, str] = {}  # by path, the own names of uploads that could not keep them
        self.made: dict[str, str] = {}  # by path, the text of files that the page wrote
        self.trained: dict[str, Record] = {}  # by path, what the page trained each of its models from
        self.unlisted = 0  # the folder's entries beyond `MOST_LISTED`
        self._listed: list[Path] = []
        self._named: list[Path] = []
        self._listed_at = 0

    def choices(self) -> dict[str, str]:
        """Paths by the names to show."""
        with suppress(OSError):
            if self.folder and self.folder.stat().st_mtime_ns != self._listed_at:
                self._list(self.folder)
        choices = dict(self.uploaded)
        for path in dict.fromkeys([*self._named, *self._listed]):
            choices[f"(server) {path}" if path.name in choices else path.name] = path
        return {name: str(path) for name, path in choices.items()}

    def browse(self, typed: str) -> None:
        """Open a folder. A file's path, or a pattern such as chr*.bed, lists those files first."""
        path = self.on_server(typed.strip())
        try:
            found = [] if path.is_dir() else [path] if path.exists() else sorted(path.parent.glob(path.name))
            self._list(path.parent if found else path)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise InputError(f"Cannot list {path}: {cause}. Give a folder or a file.", "folder") from None
        self._named = [each for each in found if each.is_file()][:MOST_LISTED]

    def offer(self, path: Path) -> None:
        """Put a file that was just saved on the server first in the lists."""
        self._named = [path, *self._named]

    def _list(self, folder: Path) -> None:
        listed_at = folder.stat().st_mtime_ns
        with os.scandir(folder) as scanned:
            entries = [entry for entry in scanned if not entry.name.startswith(".")]
        files = sorted(entry.name for entry in entries if entry.is_file())
        folders = sorted(entry.name for entry in entries if entry.is_dir())
        self._listed, self.subfolders = [folder / name for name in files[:MOST_LISTED]], folders[:MOST_LISTED]
        self.unlisted = len(files[MOST_LISTED:]) + len(folders[MOST_LISTED:])
        self.folder, self._listed_at = folder, listed_at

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
            for origins in (self.made, self.trained, self.renamed):
                origins.pop(str(path), None)
            if plain != name:
                self.renamed[str(path)] = name

    def add(self, stem: str, ending: str, content: bytes) -> str:
        """Put a file among the uploads, under a name that none has had. Returns its path."""
        taken = {*self.uploaded, *(Path(path).name for path in (*self.made, *self.trained))}
        names = chain([stem + ending], (f"{stem}-{number}{ending}" for number in count(2)))
        name = next(name for name in names if name not in taken)
        self.receive(name, content, first=True, last=True)
        return str(self.uploaded[name])

    def make(self, stem: str, text: str) -> str:
        """`add` a table, whose text the copied commands then carry."""
        path = self.add(stem, ".tsv", text.encode())
        self.made[path] = text
        return path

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
