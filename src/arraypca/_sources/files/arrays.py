"""Files of named arrays: NumPy's, MATLAB's before version 7.3, and safetensors."""

import zipfile
import zlib
from importlib import import_module
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from ..._backends import Array
from ..readers.lazy import LazyRows
from .stored import File, Stored, choose, reading

_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, ValueError)
_SPARSE_PLACES = {"indptr", "row", "coords", "offsets"}
_MAT_NUMBERS = ("double", "single", "int", "uint", "logical", "sparse")
_TENSOR_NUMBERS = ("F16", "F32", "F64", "BF16", "I", "U", "BOOL")


def open_npy(file: File, name: str | None) -> Stored:
    if name is not None:
        raise ValueError(f"{file} holds one array, which has no name. Leave out {name!r}.")
    with reading(file, ValueError, EOFError), file.path.open("rb") as stream:
        if not _npy_header(stream)[2].hasobject:
            return Stored(np.load(file.path, mmap_mode="r", allow_pickle=False), [file.path])
    raise ValueError(
        f"{file} holds Python objects, which are not safe to load. Save numbers instead, such as "
        "np.stack(X).astype(float)."
    )


def open_npz(file: File, name: str | None) -> Stored:
    with reading(file, *_ZIP_ERRORS):
        archive = zipfile.ZipFile(file.path)
        members = {each[:-4]: each for each in archive.namelist() if each.endswith(".npy")}
        headers = {key: _npy_header(archive.open(member)) for key, member in members.items()}
        if name is None and {"format", "shape", "data"} <= members.keys() and members.keys() & _SPARSE_PLACES:
            return Stored(import_module("scipy.sparse").load_npz(file.path), [file.path])
    if name is None and "header" in members and any("/" in key for key in members):
        raise ValueError(f"{file} is a saved result, and holds no rows. Open it with arraypca.load.")
    shapes = {key: shape if dtype.kind in "biufc" else None for key, (shape, _, dtype) in headers.items()}
    name = choose(file, shapes, name)
    shape, by_column, _ = headers[name]
    member = archive.open(members[name])
    with reading(file, *_ZIP_ERRORS):
        return Stored(
            npy.read_array(member) if by_column or len(shape) != 2 else _Member(file, member),
            [file.path],
            name,
        )


def _npy_header(file: IO[bytes]) -> tuple[Any, bool, np.dtype[Any]]:
    read: Any = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    return read(file)  # type: ignore[no-any-return]


class _Member(LazyRows):
    """An array in an archive, compressed or not. A pass from its first row verifies its checksum."""

    def __init__(self, file: File, member: IO[bytes]) -> None:
        self._file, self._member = file, member
        self.shape, _, self.dtype = _npy_header(member)
        self._start, self._row_bytes = member.tell(), self.shape[1] * self.dtype.itemsize

    def rows(self, start: int, stop: int) -> Array:
        with reading(self._file, *_ZIP_ERRORS):
            if self._member.tell() != (place := self._start + start * self._row_bytes):
                self._member.seek(place)
            content = self._member.read((stop - start) * self._row_bytes)
            return np.frombuffer(content, self.dtype).reshape(stop - start, self.shape[1])


def open_mat(file: File, name: str | None) -> Stored:
    """SciPy reads only the variable that is chosen, and that whole."""
    import scipy.io

    errors = (scipy.io.matlab.MatReadError, ValueError, TypeError, IndexError, OSError, zlib.error)
    with file.path.open("rb") as stream:
        with reading(file, *errors):
            variables = scipy.io.whosmat(stream)
        shapes = {key: shape if kind.startswith(_MAT_NUMBERS) else None for key, shape, kind in variables}
        name = choose(file, shapes, name)
        with reading(file, *errors):
            values = scipy.io.loadmat(stream, variable_names=[name], spmatrix=False)[name]
    return Stored(values, [file.path], name)


def open_safetensors(file: File, name: str | None) -> Stored:
    safetensors = import_module("safetensors")
    with reading(file, safetensors.SafetensorError):
        content = safetensors.safe_open(file.path, framework="numpy")
    tensors = {key: content.get_slice(key) for key in content.keys()}  # noqa: SIM118  # It is not a mapping.
    shapes = {
        key: tensor.get_shape() if tensor.get_dtype().startswith(_TENSOR_NUMBERS) else None
        for key, tensor in tensors.items()
    }
    name = choose(file, shapes, name)
    if tensors[name].get_dtype() == "BF16":
        import_module("ml_dtypes")  # It gives NumPy that type.
    is_matrix = len(shape := tensors[name].get_shape()) == 2 and 0 not in shape
    return Stored(_Tensor(tensors[name]) if is_matrix else content.get_tensor(name), [file.path], name)


class _Tensor(LazyRows):
    def __init__(self, tensor: Any) -> None:
        self._tensor, self.shape, self.dtype = tensor, tuple(tensor.get_shape()), tensor[0:1].dtype

    def rows(self, start: int, stop: int) -> Array:
        return self._tensor[start:stop]
