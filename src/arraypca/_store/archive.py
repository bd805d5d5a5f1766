"""The file: one .npz that holds a JSON header and plain arrays.

Nothing is parsed before its checksum is verified, and no array is allocated before its shape is.
"""

import json
import math
import os
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import Any, NamedTuple

import numpy as np
from numpy.lib import format as npy

from .._backends import Array
from .._version import __version__
from .atomic import Output, PathLike, replacing
from .formats import FORMAT, SCHEMAS
from .schema import NewerError, Saved, check_arrays, expected_arrays

_CHUNK_BYTES = 2**20
# A header that was compressed may be larger than its file, but not without bound.
_LARGEST_INFLATED_HEADER = 2**26
# zipfile takes a damaged flag or method for encryption, or for a compression that it then fails to undo.
_ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    NotImplementedError,
    RuntimeError,
    UnicodeError,
)
_CONTENT_ERRORS = (ValueError, TypeError, SyntaxError, TokenError, RecursionError)


class _Description(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class _ForeignError(Exception):
    pass


def _is_saved_file(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive, archive.open("header.npy") as header:
            return b'{"arraypca_format":' in header.read(_CHUNK_BYTES)
    except (*_ZIP_ERRORS, KeyError):
        return False


SAVED_FILE = Output("a file that arraypca saved", _is_saved_file)


def write(path: PathLike, saved: Saved) -> None:
    header = {"arraypca_format": FORMAT, "written_by": __version__, "kind": saved.kind, **saved.header}
    text = json.dumps(header, default=lambda value: value.item())
    try:
        entries = expected_arrays(saved.kind, FORMAT, json.loads(text))
        assert saved.arrays.keys() <= entries.keys(), "An array that the format does not name would be lost."
        check_arrays(entries, saved.header, saved.arrays)
    except ValueError as error:
        raise ValueError(
            f"This cannot be saved, since it would not load: {error}. If you have changed its attributes, give "
            "them matching shapes."
        ) from None
    with replacing(path, SAVED_FILE) as file:
        np.savez(file, header=np.frombuffer(text.encode(), np.uint8), allow_pickle=False, **saved.arrays)


def read(path: PathLike) -> Saved:
    name = os.fspath(path)
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _contents(archive, max(os.fstat(file.fileno()).st_size, _LARGEST_INFLATED_HEADER))
        except NewerError as error:
            raise ValueError(f"{name} {error}") from None
        except _ForeignError:
            raise ValueError(f"{name} was not saved by arraypca: it has no valid arraypca header.") from None
        except _ZIP_ERRORS as error:
            raise ValueError(
                f"{name} is truncated, damaged or not a file saved by arraypca ({error}). Copy or save it again."
            ) from None
        except _CONTENT_ERRORS as error:
            raise ValueError(f"{name} is damaged ({error}). Copy or save it again.") from None


def _contents(archive: zipfile.ZipFile, header_limit: int) -> Saved:
    members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
    if "header" not in members or members["header"].file_size > header_limit:
        raise _ForeignError
    _verified(archive, members["header"])
    try:
        header = json.loads(_array(archive, members["header"]).tobytes())
        version, kind = header.pop("arraypca_format"), header.pop("kind")
    except (*_CONTENT_ERRORS, KeyError, AttributeError):
        raise _ForeignError from None
    if not (isinstance(version, int) and version >= min(SCHEMAS) and isinstance(kind, str)):
        raise _ForeignError
    entries = expected_arrays(kind, version, header)
    check_arrays(
        entries, header, {name: _verified(archive, members[name]) for name in entries if name in members}
    )
    return Saved(kind, header, {name: _array(archive, members[name]) for name in entries})


def _verified(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> _Description:
    """The array's shape and type, which must account for every byte of an entry whose checksum is right."""
    with archive.open(member) as stream:
        # zipfile compares checksums only on reaching an entry's end.
        size = sum(iter(lambda: len(stream.read(_CHUNK_BYTES)), 0))
    with archive.open(member) as stream:
        npy.read_magic(stream)
        shape, _, dtype = npy.read_array_header_1_0(stream)
        if stream.tell() + math.prod(shape) * dtype.itemsize != size:
            raise ValueError(f"{member.filename} does not hold the {shape} values that it declares")
    return _Description(shape, dtype)


def _array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Array:
    with archive.open(member) as stream:
        return npy.read_array(stream, allow_pickle=False)
