"""Holding what was saved to the table of its kind and format."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from .._backends import Array
from .formats import FORMAT, LENGTHS, SCHEMAS, Entry, Omissible

_ABSENT = object()
_UPGRADE = "Upgrade arraypca: install it again from its git URL, or after `git pull` in its checkout."


class Saved(NamedTuple):
    """`header` holds what JSON can; arrays are named "group/name"."""

    kind: str
    header: dict[str, Any]
    arrays: dict[str, Array]


class NewerError(ValueError):
    """The message continues a sentence that starts with what was being read."""


def require_known(kind: str, version: int) -> None:
    if version > FORMAT:
        raise NewerError(
            f"has format {version}, from a newer arraypca; this one reads formats up to {FORMAT}. {_UPGRADE}"
        )
    if kind not in SCHEMAS[version]:
        raise NewerError(f"holds a {kind!r}, unknown to this release. {_UPGRADE}")


def as_plain(saved: Saved) -> dict[str, Any]:
    """What a pickle holds: the keys and arrays of a saved file, as data that names no private class."""
    return {"arraypca_format": FORMAT, "kind": saved.kind, "header": saved.header, "arrays": saved.arrays}


def from_plain(plain: Mapping[str, Any]) -> Saved:
    try:
        require_known(plain["kind"], plain["arraypca_format"])
    except ValueError as error:
        raise ValueError(f"This pickle {error}") from None
    return Saved(plain["kind"], plain["header"], plain["arrays"])


def parameter_names(kind: str) -> list[str]:
    return list(SCHEMAS[FORMAT][kind].header["parameters"])


def expected_arrays(kind: str, version: int, header: dict[str, Any]) -> dict[str, Entry]:
    """The arrays that go with this header, once its keys are checked."""
    require_known(kind, version)
    schema = SCHEMAS[version][kind]
    _check_value(header, schema.header, "header")
    if version > 1:
        _refuse_unknown_keys(header, schema.header | {"arraypca_format": int, "written_by": str, "kind": str})
    return {
        name: entry
        for name, entry in schema.arrays.items()
        if _at(header, entry.given) not in (None, _ABSENT)
        and not (entry.unless and _at(header, entry.unless) is not _ABSENT)
    }


def check_arrays(entries: dict[str, Entry], header: dict[str, Any], arrays: Mapping[str, Any]) -> None:
    """Only `shape` and `dtype` are read, so a description can stand for an array that is still on disk."""
    lengths = {
        axis: len(names) for path, axis in LENGTHS.items() if isinstance(names := _at(header, path), list)
    }
    for name, entry in entries.items():
        if name not in arrays:
            raise ValueError(f"{name} is missing")
        shape, dtype = arrays[name].shape, arrays[name].dtype
        if dtype.kind not in entry.kinds:
            raise ValueError(f"{name} has the type {dtype}")
        if len(shape) != len(entry.axes) or shape != tuple(map(lengths.setdefault, entry.axes, shape)):
            raise ValueError(f"{name} has the shape {shape}, which does not match the rest")


def _check_value(value: Any, allowed: Any, place: str) -> None:
    if isinstance(allowed, Omissible):
        if value is not _ABSENT:
            _check_value(value, allowed.holds, place)
    elif value is _ABSENT:
        raise ValueError(f"{place} is missing")
    elif isinstance(allowed, dict):
        _check_value(value, dict, place)
        for key, inner in allowed.items():
            _check_value(value.get(key, _ABSENT), inner, f"{place}/{key}")
    elif not (value in tuple(allowed) if isinstance(allowed, set) else isinstance(value, allowed)):
        raise ValueError(f"{place} cannot be {value!r:.60}")


def _refuse_unknown_keys(value: Any, allowed: Any) -> None:
    """Ignoring one could give a wrong result."""
    allowed = allowed.holds if isinstance(allowed, Omissible) else allowed
    if isinstance(allowed, dict):
        for key, inner in value.items():
            if key not in allowed:
                raise NewerError(f"uses {key!r:.60}, which is unknown to this release. {_UPGRADE}")
            _refuse_unknown_keys(inner, allowed[key])


def _at(header: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        header = header.get(key, _ABSENT) if isinstance(header, dict) else _ABSENT
    return header
