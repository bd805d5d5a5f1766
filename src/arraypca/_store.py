"""The saved format: one .npz holding a JSON header and plain arrays. docs/saved-files.md describes it."""

import json
import os
import secrets
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from . import __version__
from ._backends import HOST, Array
from ._core.model import Model
from ._core.moments import Summary
from ._sources import Centre

FORMAT = 1
PathLike = str | os.PathLike[str]


class Saved(NamedTuple):
    """`header` holds what JSON can; arrays are named "group/name"."""

    kind: str
    header: dict[str, Any]
    arrays: dict[str, Array]

    def put_model(self, model: Model) -> None:
        self._put("model", {field.name: getattr(model, field.name) for field in fields(model)})

    def put_summary(self, summary: Summary) -> None:
        values = summary.to(HOST)._asdict()
        del values["doubtful"], values["rounding"]
        self._put("moments", values)

    def model(self) -> Model | None:
        if "model" not in self.header:
            return None
        model = Model(**self._get("model"))
        count, size = model.components.shape
        columns = [*model.centre, model.column_variances, *([] if model.scale is None else [model.scale])]
        _require_shapes({(size,): columns, (count, 1): [model.eigenvalues[:, None]]})
        return model

    def summary(self) -> Summary | None:
        if "moments" not in self.header:
            return None
        summary = Summary(**self._get("moments"))
        size = summary.n_columns
        _require_shapes({(size,): list(summary.centre), (size, size): [summary.covariance]})
        return summary

    def _put(self, group: str, values: dict[str, Any]) -> None:
        values.update(values.pop("centre")._asdict())
        arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
        self.header[group] = {name: value for name, value in values.items() if name not in arrays}
        self.arrays.update({f"{group}/{name}": value for name, value in arrays.items()})

    def _get(self, group: str) -> dict[str, Any]:
        prefix = f"{group}/"
        arrays = {
            name.removeprefix(prefix): value for name, value in self.arrays.items() if name.startswith(prefix)
        }
        centre = Centre(arrays.pop("anchor"), arrays.pop("offset"))
        return {**self.header[group], **arrays, "centre": centre}


def _require_shapes(arrays_by_shape: dict[tuple[int, ...], list[Array]]) -> None:
    if any(array.shape != shape for shape, arrays in arrays_by_shape.items() for array in arrays):
        raise ValueError("its arrays do not match in shape")


@contextmanager
def replacing(path: PathLike) -> Iterator[IO[bytes]]:
    """Write a file that takes the place of `path` only once it is whole."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise OSError(f"{os.fspath(path)} is a folder or a device. Give the name of a file.")
    draft = target.with_name(f".{target.name[:64]}.{secrets.token_hex(4)}.tmp")
    try:
        with open(draft, "xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.is_file():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error  # Names the user's file.
    finally:
        if os.path.lexists(draft):
            draft.unlink()


def write(path: PathLike, saved: Saved) -> None:
    header = {"arraypca_format": FORMAT, "written_by": __version__, "kind": saved.kind, **saved.header}
    text = json.dumps(header, default=lambda value: value.item())
    with replacing(path) as file:
        np.savez(file, header=np.frombuffer(text.encode(), np.uint8), allow_pickle=False, **saved.arrays)


def read(path: PathLike) -> Saved:
    name = os.fspath(path)
    with open(path, "rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                header = json.loads(archive["header"].tobytes())
                version, kind = int(header.pop("arraypca_format")), header.pop("kind")
                names = [key for key in archive.files if key != "header"] if version <= FORMAT else []
                arrays = {key: archive[key] for key in names}
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            OSError,
            NotImplementedError,
            RuntimeError,
        ) as error:
            raise ValueError(
                f"{name} is truncated, damaged or not a file saved by arraypca ({error}). Copy or save it again."
            ) from None
        except (KeyError, ValueError, TypeError, AttributeError):
            raise ValueError(f"{name} was not saved by arraypca: it has no valid arraypca header.") from None
    if version > FORMAT:
        raise ValueError(
            f"{name} has format {version}, from a newer arraypca; this one reads formats up to {FORMAT}. "
            "Upgrade: pip install --upgrade arraypca."
        )
    return Saved(kind, header, arrays)
