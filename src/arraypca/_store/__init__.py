"""The saved format, which pickles share. docs/saved-files.md describes it."""

from .archive import read, write
from .atomic import PathLike, replacing
from .legacy import moments_from
from .records import (
    get_accumulator,
    get_model,
    get_request,
    get_summary,
    put_accumulator,
    put_model,
    put_request,
    put_summary,
)
from .schema import Saved, as_plain, from_plain, parameter_names
