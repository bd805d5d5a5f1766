"""Rows from different tables may be pooled only if their columns agree."""

from collections.abc import Sequence
from typing import Any


def pooled_names(
    earlier: Sequence[Any] | None, later: Sequence[Any] | None, subject: str
) -> Sequence[Any] | None:
    """The column names of both tables together. A table without names is taken on trust."""
    if earlier is not None and later is not None and list(earlier) != list(later):
        raise ValueError(
            f"{subject} has the columns {list(later)}, but {list(earlier)} were expected. "
            "Give every part the same columns in the same order."
        )
    return later if earlier is None else earlier


def require_width(expected: int, found: int, subject: str) -> None:
    if found != expected:
        raise ValueError(
            f"{subject} has {found} columns, but {expected} were expected. Give every part the same columns."
        )
