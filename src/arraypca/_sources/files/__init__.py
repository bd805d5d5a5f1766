"""The matrix in a file or a folder. Each format is read by its own library, in blocks where it allows."""

import os
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from .stored import CHOOSER, Stored

PathLike = str | os.PathLike[str]

_HDF5 = b"\x89HDF\r\n\x1a\n"
#: For each format, the module here and the function that opens it.
_OPENERS = {
    "parquet": ("parquet", "open_parquet"),
    "hdf5": ("hdf5", "open_hdf5"),
    "mat 7.3": ("hdf5", "open_mat"),
    "mat": ("arrays", "open_mat"),
    "npy": ("arrays", "open_npy"),
    "npz": ("arrays", "open_npz"),
    "safetensors": ("arrays", "open_safetensors"),
}


def is_path(data: object) -> bool:
    """Whether it is one, or a list of them."""
    first = data[0] if isinstance(data, list) and data else data
    return isinstance(first, str | os.PathLike)


def open_path(
    path: PathLike | Sequence[PathLike], name: str | None = None, chooser: str | None = None
) -> Stored:
    """The matrix in a file, or in several Parquet files or a folder of them.

    `name`, or the end of a path such as "file.npz::X", chooses among several. Where that is needed, the error shows
    `chooser` with a name in place of its ``{}``.
    """
    given = [path] if isinstance(path, str | os.PathLike) else [*path]
    paths, names = zip(*map(split_name, given), strict=True)
    name = name or next(filter(None, names), None)
    formats = [*map(format_of, paths)]
    for each, format_ in zip(paths, formats, strict=True):
        if format_ is None:
            raise ValueError(
                f"{each} is not Parquet, npy, npz, mat, safetensors, h5ad or HDF5. For CSV, Excel and the like, use "
                "arraypca.analyze, or read it with pandas. Open a zarr store with zarr.open, and pass its array."
            )
        if format_ != "parquet" and len(paths) > 1:
            raise ValueError(
                f"Only Parquet files can be read as one, and {each} is {format_}. Call partial_fit on each path."
            )
    assert formats[0] is not None
    module, function = _OPENERS[formats[0]]
    chooser = chooser or repr(f"{paths[0]}{CHOOSER}").replace("{", "{{").replace("}", "}}")[:-1] + "{}'"
    try:
        opener: Any = getattr(import_module(f".{module}", __package__), function)
        stored: Stored = opener(paths if formats[0] == "parquet" else paths[0], name, chooser)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"Reading {paths[0]} needs {error.name}. Install it: pip install {error.name}", name=error.name
        ) from None
    return stored


def split_name(path: PathLike) -> tuple[Path, str | None]:
    """The file and the name in "file::name", unless a file is called so."""
    whole = Path(path).expanduser()
    file, _, name = os.fspath(path).rpartition(CHOOSER)
    return (whole, None) if not file or os.path.exists(whole) else (Path(file).expanduser(), name)


def format_of(path: Path) -> str | None:
    """By its content; None if `open_path` does not read it. Any folder but a zarr store is taken for Parquet."""
    if path.is_dir():
        return (
            None if any((path / name).exists() for name in ("zarr.json", ".zarray", ".zgroup")) else "parquet"
        )
    with path.open("rb") as file:
        start = file.read(512 + len(_HDF5))
    if start.startswith(b"PAR1"):
        return "parquet"
    if start.startswith(b"\x93NUMPY"):
        return "npy"
    if start.startswith(_HDF5):
        return "hdf5"
    if start.startswith(b"MATLAB") and start[126:128] in (b"IM", b"MI"):
        return "mat 7.3" if start[512:] == _HDF5 else "mat"
    if start.startswith(
        b"PK\x03\x04"
    ):  # The first member's name follows its header, which tells it from xlsx.
        return "npz" if start[30:][: int.from_bytes(start[26:28], "little")].endswith(b".npy") else None
    if start[4:9] == b"\0\0\0\0{":  # The length of its JSON header, in eight bytes.
        return "safetensors"
    return "mat" if path.suffix == ".mat" and 0 in start[:4] else None  # Version 4 has no signature.
