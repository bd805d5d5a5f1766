"""What opening a file gives, and the choice among its matrices."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ..containers import Columns
from ..names import listed

CHOOSER = "::"
STANDARD_INPUT = "standard input"
#: Its name before CHOOSER, where - would look like a flag. We take it on Windows too.
STANDARD_INPUT_PATH = "/dev/stdin"


class File(NamedTuple):
    """Or a folder. As text it is what the user called it, since the path may be that of a temporary copy."""

    path: Path
    called: str

    def __str__(self) -> str:
        return self.called

    def choosing(self, name: str) -> str:
        """What to pass for one of its matrices, in Python or in a shell."""
        path = STANDARD_INPUT_PATH if self.called == STANDARD_INPUT else self.called
        if sys.platform != "win32":
            return repr(f"{path}{CHOOSER}{name}")
        # cmd takes no single quotes, and Python no single backslashes.
        return '"' + path.replace("\\", "/") + CHOOSER + name + '"'


class ParquetColumns(NamedTuple):
    """Plain columns, which may differ in type."""

    #: Starts a pass over Arrow batches.
    batches: Callable[[], Iterator[Any]]
    n_rows: int


class Stored(NamedTuple):
    """It keeps its file open for as long as `values` is in use."""

    #: An array, a sparse matrix, an HDF5 dataset or group, or `LazyRows`; or for plain columns, `ParquetColumns`.
    values: Any
    #: In the order of the rows.
    files: Sequence[Path]
    #: Of the matrix or the column that was chosen.
    name: str | None = None
    columns: Columns | None = None
    #: An h5ad file's, as an HDF5 dataset of text.
    row_names: Any = None


def choose(file: File, shapes: Mapping[str, Sequence[int] | None], name: str | None) -> str:
    """The matrix that was named, or the only one. `shapes` has None for whatever is not numbers."""
    matrices = [key for key, shape in shapes.items() if shape is not None and len(shape) == 2]
    if name is not None and shapes.get(name) is not None:
        return name
    # MATLAB has no other shape for a number or a vector.
    candidates = [key for key in matrices if 1 not in (shapes[key] or ())] or matrices
    # Beside images or sequences, the one matrix may be their labels.
    stacks = [key for key, shape in shapes.items() if shape is not None and len(shape) > 2]
    if name is None and len(candidates) == 1 and not stacks:
        return candidates[0]
    described = {key: f"{key!r} ({_shape_text(shape)})" for key, shape in shapes.items()}
    if not candidates:
        raise ValueError(
            f"{file} holds no matrix of numbers, only: {listed([*described.values()]) or 'nothing'}. Read it with "
            "its own library, and pass the values as rows and columns."
        )
    fault = (
        f"holds several {'arrays' if stacks else 'matrices'}:"
        if name is None
        else f"holds no matrix called {name!r}. It has"
    )
    raise choice_error(file, fault, {key: described[key] for key in candidates + stacks})


def choice_error(file: File, fault: str, described: Mapping[str, str], more: str = "") -> ValueError:
    example = file.choosing(next(iter(described)))
    return ValueError(f"{file} {fault} {listed([*described.values()])}. Choose one, as in {example}.{more}")


@contextmanager
def reading(file: File, *errors: type[Exception]) -> Iterator[None]:
    """Name the file in its library's errors, which seldom do."""
    try:
        yield
    except errors as error:
        if isinstance(error, FileNotFoundError | PermissionError | BlockingIOError):
            raise
        raise ValueError(
            f"{file} cannot be read ({error}). If it is damaged or incomplete, write or copy it again."
        ) from None


def _shape_text(shape: Sequence[int] | None) -> str:
    return "not numbers" if shape is None else " × ".join(map(str, shape)) or "one number"
