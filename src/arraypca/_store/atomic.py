"""Writing a file so that a failure leaves the earlier one, and only ever in the place of one of its own kind."""

import errno
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import IO, NamedTuple

if sys.platform != "win32":
    import fcntl

PathLike = str | os.PathLike[str]
# Drafts are numbered, so that finding abandoned ones takes no listing of a folder, which may be huge.
_NUMBERS_SWEPT = 8
_DRAFT_MARK = ".arraypca-"
# On Windows, a virus scanner or an indexer holds a new file open for a moment.
_PAUSES = (0.01, 0.05, 0.2, 0.5)
_SECONDS_TO_MOVE = 5
_IN_USE = "It is read-only, or open in a program such as Excel. Close it there, or choose another name"


class Output(NamedTuple):
    """A kind of file that we write."""

    description: str
    recognizes: Callable[[Path], bool]


class OccupiedError(FileExistsError, ValueError):
    """The name is taken by something that must not be replaced."""


def require_replaceable(path: PathLike, kind: Output) -> None:
    """An empty file holds nothing to lose, and is how a program reserves a temporary name."""
    target = Path(path)
    if not target.exists():
        return
    if not target.is_file():
        raise OccupiedError(f"'{os.fspath(path)}' is a folder or a device. Give the name of a file.")
    if target.stat().st_size and not kind.recognizes(target):
        raise OccupiedError(
            f"{os.fspath(path)} exists, and is not {kind.description}, so it is left as it is. Name a new file, "
            "or delete that one first."
        )


@contextmanager
def replacing(path: PathLike, kind: Output) -> Iterator[IO[bytes]]:
    """Write a file that takes the place of `path` only once it is whole."""
    require_replaceable(path, kind)
    target = Path(os.path.realpath(path))
    try:
        with drafting(target.with_name(f".{target.name[:60]}")) as file:
            keep_permissions(target, file.name)
            yield file
            file.flush()
            os.fsync(file.fileno())
            if sys.platform == "win32":  # It renames no open file.
                file.close()
            move(file.name, target)
    except OSError as error:
        if error.errno is None or (error.filename and _DRAFT_MARK not in str(error.filename)):
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error  # Names the user's file.


def keep_permissions(earlier: Path, draft: PathLike) -> None:
    # On Windows the mode is only the read-only flag, with which a draft could not even be removed.
    if earlier.is_file() and sys.platform != "win32":
        shutil.copymode(earlier, draft)


def move(source: PathLike, target: PathLike) -> None:
    """`os.replace`, which on Windows fails while any program has either file open."""
    if sys.platform != "win32":
        return os.replace(source, target)
    for pause in _PAUSES:
        with suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(pause)
    try:
        os.replace(source, target)
    except PermissionError as error:
        error.strerror = _IN_USE
        raise


def require_movable(path: PathLike) -> None:
    """For files that change together: none should, if Windows would refuse one."""
    if sys.platform == "win32" and os.path.isfile(path):
        if not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, _IN_USE, os.fspath(path))
        move(path, path)


@contextmanager
def drafting(stem: Path, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """A new file, locked while it is open and removed at the end. So are those that a killed process left."""

    def draft(number: int) -> str:
        return f"{stem}{_DRAFT_MARK}{number}.tmp"

    for number in range(_NUMBERS_SWEPT):
        _remove_if_abandoned(draft(number))
    for number in count():
        with suppress(FileExistsError):
            file = open(draft(number), "xb", opener=partial(os.open, mode=mode))  # noqa: SIM115
            with suppress(OSError):  # Some file systems have no locks. Nothing then counts as abandoned.
                _lock(file, waits=True)
            if _still_names(
                file.name, identity := os.fstat(file.fileno())
            ):  # Unless it was swept before that.
                break
            file.close()
    try:
        yield file
    finally:
        with suppress(OSError):  # Closing would try a failed write again.
            if sys.platform == "win32":  # It removes no open file.
                with suppress(OSError):
                    file.close()
            if _still_names(file.name, identity):
                os.unlink(file.name)
            file.close()


def _remove_if_abandoned(name: str) -> None:
    with suppress(OSError):
        if sys.platform == "win32":  # Being open is the lock, but a draft is closed just before it is moved.
            if time.time() - os.path.getmtime(name) > _SECONDS_TO_MOVE:
                os.unlink(name)
        elif os.path.isfile(name):
            with open(name, "rb") as file:
                _lock(file, waits=False)
                if _still_names(name, os.fstat(file.fileno())):
                    os.unlink(name)


def _lock(file: IO[bytes], waits: bool) -> None:
    if sys.platform != "win32":
        fcntl.flock(file, fcntl.LOCK_EX | (0 if waits else fcntl.LOCK_NB))


def _still_names(name: str, identity: os.stat_result) -> bool:
    try:
        return os.path.samestat(os.stat(name), identity)
    except FileNotFoundError:
        return False
