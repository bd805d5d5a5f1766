"""Replacing a folder's results as a whole. A list in the folder says which files are ours to remove."""

import hashlib
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from ..._errors import warn
from ..._store import drafting, keep_permissions, move
from ..tables.messages import listed, printable

LIST_NAME = ".arraypca-files.json"
_DRAFT = ".arraypca-draft"


@contextmanager
def replacing_results(folder: Path, names: Collection[str]) -> Iterator[Path]:
    """An empty folder to write into. If all goes well, its files take the place of the earlier results.

    `names` are those that tables and plots can have. A file that we did not write, or that was edited since, is
    never lost; nor is one of another name, such as a saved model, unless a new one takes its place.
    """
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with _draft_in(folder) as draft:
            yield draft
            _publish(draft, folder, names)
    except OSError as error:
        if error.errno is None or (error.filename and _DRAFT not in str(error.filename)):
            raise
        raise OSError(error.errno, error.strerror, os.fspath(folder)) from error  # Names the user's folder.
    finally:
        if is_new and not any(folder.iterdir()):
            folder.rmdir()


@contextmanager
def _draft_in(folder: Path) -> Iterator[Path]:
    """A folder cannot be locked everywhere, so a locked file beside it shows that it is still being written."""
    with drafting(folder / _DRAFT) as lock:
        draft = Path(lock.name).with_suffix("")
        for other in folder.glob(f"{_DRAFT}[.-]*"):
            if other.is_dir() and (other == draft or not os.path.lexists(f"{other}.tmp")):
                shutil.rmtree(other, ignore_errors=True)
        # On Windows, files would keep a private folder's access list when they leave it.
        draft.mkdir(0o777 if sys.platform == "win32" else 0o700)
        try:
            yield draft
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _publish(draft: Path, folder: Path, names: Collection[str]) -> None:
    new, earlier = {path.name: _digest(path) for path in sorted(draft.iterdir())}, _listed_in(folder)
    replaced = [*names, *new]
    present = [name for name in dict.fromkeys([*replaced, *earlier]) if os.path.lexists(folder / name)]
    ours = [name for name in present if name in replaced and earlier.get(name, "") == _digest(folder / name)]
    in_the_way = [name for name in present if name not in ours and name in new]
    staying = {name: earlier[name] for name in present if name not in replaced}
    (draft / LIST_NAME).write_bytes(json.dumps(new | staying, indent=1).encode())
    for name in new:
        keep_permissions(folder / name, draft / name)
    old = Path(tempfile.mkdtemp(dir=draft))
    kept = next(path for n in count(1) if not os.path.lexists(path := folder / f"replaced-{n}"))
    if in_the_way:
        kept.mkdir()
    _move_all(
        [
            *((folder / name, old / name) for name in ours),
            *((folder / name, kept / name) for name in in_the_way),
            *((draft / name, folder / name) for name in (*new, LIST_NAME)),
        ]
    )
    if in_the_way:
        warn(f"Moved to {printable(kept)}, as edited or not known to be arraypca's: {listed(in_the_way)}.")
    if others := [name for name in present if name not in ours and name not in new]:
        warn(f"Left in {printable(folder)}, but no part of this analysis: {listed(others)}.")


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """All or none. A signal may come between two, and Windows refuses to move a file that Excel has open."""
    started = []
    try:
        for source, target in moves:
            started.append((source, target))
            move(source, target)
    except BaseException:
        for source, target in reversed(started):
            if not os.path.lexists(source):
                move(target, source)
        raise


def _listed_in(folder: Path) -> dict[str, str]:
    with suppress(OSError, ValueError, TypeError):
        listing = dict(json.loads((folder / LIST_NAME).read_bytes()))
        return {name: digest for name, digest in listing.items() if Path(name).name == name}
    return {}


def _digest(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
