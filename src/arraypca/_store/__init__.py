"""The saved format, which pickles share. docs/saved-files.md describes it."""

from .archive import read, write
from .atomic import PathLike, replacing
from .pickles import as_plain, from_plain, upgraded_model
from .records import get_model, get_request, get_summary, put_model, put_request, put_summary
from .schema import Saved

__all__ = [
    "PathLike",
    "Saved",
    "as_plain",
    "from_plain",
    "get_model",
    "get_request",
    "get_summary",
    "put_model",
    "put_request",
    "put_summary",
    "read",
    "replacing",
    "upgraded_model",
    "write",
]
