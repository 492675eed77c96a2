"""Writing files so that a failure never leaves a partial one or damages an earlier one."""

import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from admixlab.runtime.errors import InputError, Setting
from admixlab.runtime.interrupts import uninterrupted

FilePath = str | os.PathLike[str]
# The endings of some files, and a function that writes them to as many paths.
Writers = dict[tuple[str, ...], Callable[..., None]]

OWNER_ONLY, AS_UMASK_ALLOWS = 0o600, 0o666

_inputs: list[Path] = []
_watchers: list[list[Path]] = []


@contextmanager
def sparing(inputs: Iterable[Path]) -> Iterator[None]:
    """Inside, no output may replace one of these files, by any of its names."""
    before = len(_inputs)
    _inputs.extend([path for path in inputs if path.exists()])
    try:
        yield
    finally:
        del _inputs[before:]


@contextmanager
def watching_rewrites() -> Iterator[list[Path]]:
    """The earlier files that outputs have replaced so far."""
    _watchers.append([])
    try:
        yield _watchers[-1]
    finally:
        _watchers.pop()


def file_words(names: Iterable[object]) -> list[str]:
    """Names that are safe inside a file name, and distinct even where letter case is ignored."""
    words = [re.sub(r"[^\w+-]+", "_", str(name))[:50] for name in names]
    distinct = len({word.casefold() for word in words}) == len(words)
    return words if distinct else [f"{place}-{word}" for place, word in enumerate(words, 1)]


def check_writable(path: FilePath) -> None:
    """Refuse an output that cannot be written, before any long work starts."""
    path = Path(path)
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}. Create it first.", "out")
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Give a file name.", "out")
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write {path}: it is a pipe or a device. Give a file name.", "out")
    if path.exists() and any(source.exists() and path.samefile(source) for source in _inputs):
        raise InputError(
            [f"Writing {path} would replace an input. Choose another ", Setting("out"), "."], "out"
        )
    with _drafts([path], private=True):
        pass


def require_disk(path: FilePath, size: float, work: str, remedy: str) -> None:
    """Raise unless the disk that `path` is on has `size` bytes free."""
    free = shutil.disk_usage(_real(Path(path)).parent).free
    if size > free:
        raise InputError(
            f"{work} needs at least {size / 1e9:,.1f} GB on disk, and {free / 1e9:,.1f} GB is free. {remedy}",
            "out",
        )


@contextmanager
def replacing(*paths: FilePath, private: bool = False) -> Iterator[list[Path]]:
    """Yield a draft path for each of `paths`; they replace the real ones only if all were written.

    A file that is there keeps its permissions, and a symbolic link its place. A new file that is `private`,
    as any that holds genotypes must be, is its owner's alone.
    """
    targets = [Path(path) for path in paths]
    for target in targets:
        check_writable(target)
    with _drafts(targets, private) as drafts:
        yield drafts
        for draft in drafts:
            with draft.open("r+b") as handle:
                os.fsync(handle.fileno())
        with uninterrupted():
            rewritten = {
                draft: target for draft, target in zip(drafts, targets, strict=True) if target.exists()
            }
            for draft, target in rewritten.items():
                _copy_permissions(target, draft)
            for draft, target in zip(drafts, targets, strict=True):
                draft.replace(_real(target))
            for watcher in _watchers:
                watcher += rewritten.values()


def write_together(prefix: FilePath, writers: Writers, private: bool = False) -> list[Path]:
    """Write all the files or none, and return their paths."""
    paths = [Path(f"{os.fspath(prefix)}{ending}") for endings in writers for ending in endings]
    with replacing(*paths, private=private) as drafts:
        remaining = iter(drafts)
        for endings, write in writers.items():
            write(*(next(remaining) for _ in endings))
    return paths


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _copy_permissions(earlier: Path, draft: Path) -> None:
    """Its mode, access lists and group. Some file systems have none of these."""
    with suppress(OSError):
        shutil.copystat(earlier, draft)
        os.utime(draft)
        if (group := earlier.stat().st_gid) != draft.stat().st_gid:
            try:
                shutil.chown(draft, group=group)
            except OSError:  # what one group was allowed must not pass to another
                draft.chmod(draft.stat().st_mode & ~0o070)


@contextmanager
def _drafts(targets: list[Path], private: bool) -> Iterator[list[Path]]:
    # A draft keeps its target's suffix, from which libraries choose the compression.
    drafts = [_real(path).with_name(f".draft-{secrets.token_hex(4)}-{path.name}") for path in targets]
    try:
        for draft, target in zip(drafts, targets, strict=True):
            draft.touch(OWNER_ONLY if private or target.exists() else AS_UMASK_ALLOWS, exist_ok=False)
        yield drafts
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise InputError(f"Cannot write {targets[0]}: {cause}. Choose another folder.", "out") from error
    finally:
        for draft in drafts:
            if os.path.lexists(draft):
                draft.unlink()
