"""The matrix in a file or a folder. Each format is read by its own library, in blocks where it allows."""

import os
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from ..names import listed
from .stored import CHOOSER, File, Stored

PathLike = str | os.PathLike[str]

_HDF5 = b"\x89HDF\r\n\x1a\n"
#: For each format, the module here and the function that opens it.
_OPENERS = {
    "Parquet": ("parquet", "open_parquet"),
    "HDF5": ("hdf5", "open_hdf5"),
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


def open_path(path: PathLike | Sequence[PathLike]) -> Stored:
    """The matrix in a file, or in several Parquet files or a folder of them. "file.npz::X" chooses among several."""
    given = [path] if isinstance(path, str | os.PathLike) else [*path]
    paths, names = zip(*map(split_name, given), strict=True)
    if len(chosen := {*filter(None, names)}) > 1:
        raise ValueError(
            f"The paths choose different columns: {listed(sorted(map(repr, chosen)))}. Name one."
        )
    return open_files([File(each, str(each)) for each in paths], next(iter(chosen), None))


def open_files(files: Sequence[File], name: str | None) -> Stored:
    formats = [format_of(file.path) for file in files]
    for file, format_ in zip(files, formats, strict=True):
        if format_ is None:
            raise ValueError(
                f"{file} is not Parquet, npy, npz, mat, safetensors, h5ad or HDF5. For CSV, Excel and the like, use "
                "arraypca.analyze, or read it with pandas. Open a zarr store with zarr.open and a .pt "
                "file with torch.load, and pass the array."
            )
        if format_ != "Parquet" and len(files) > 1:
            raise ValueError(
                f"Only Parquet files can be read as one, and {file} is {format_}. Call partial_fit on each path."
            )
    assert formats[0] is not None
    module, function = _OPENERS[formats[0]]
    try:
        opener: Any = getattr(import_module(f".{module}", __package__), function)
        stored: Stored = opener(files if formats[0] == "Parquet" else files[0], name)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"Reading {files[0]} needs {error.name}. Install it: pip install {error.name}", name=error.name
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
            None if any((path / name).exists() for name in ("zarr.json", ".zarray", ".zgroup")) else "Parquet"
        )
    with path.open("rb") as file:
        start = file.read(512 + len(_HDF5))
    if start.startswith(b"PAR1\x15"):  # The fifth byte tells it from text that starts with such a name.
        return "Parquet"
    if start.startswith(b"\x93NUMPY"):
        return "npy"
    if start.startswith(_HDF5):
        return "HDF5"
    if start.startswith(b"MATLAB") and start[126:128] in (b"IM", b"MI"):
        return "mat 7.3" if start[512:] == _HDF5 else "mat"
    if start.startswith(b"PK\x03\x04"):
        # The first member's name follows its header, which tells it from xlsx.
        return "npz" if start[30:][: int.from_bytes(start[26:28], "little")].endswith(b".npy") else None
    if start[4:9] == b"\0\0\0\0{":  # The length of its JSON header, in eight bytes.
        return "safetensors"
    return "mat" if path.suffix == ".mat" and 0 in start[:4] else None  # Version 4 has no signature.
