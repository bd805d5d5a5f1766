"""The saved format, which pickles share. docs/saved-files.md describes it."""

from .archive import read, write
from .atomic import PathLike, replacing
from .pickles import as_plain, from_plain, upgraded_model
from .records import (
    get_model,
    get_request,
    get_summary,
    get_tally,
    put_model,
    put_request,
    put_summary,
    put_tally,
)
from .schema import Saved, parameter_names

__all__ = [
    "PathLike",
    "Saved",
    "as_plain",
    "from_plain",
    "get_model",
    "get_request",
    "get_summary",
    "get_tally",
    "parameter_names",
    "put_model",
    "put_request",
    "put_summary",
    "put_tally",
    "read",
    "replacing",
    "upgraded_model",
    "write",
]
