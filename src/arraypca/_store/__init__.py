"""The saved format, which pickles share. docs/saved-files.md describes it."""

from .archive import SAVED_FILE, read, write
from .atomic import (
    Output,
    PathLike,
    drafting,
    keep_permissions,
    move,
    replacing,
    require_movable,
    require_replaceable,
)
from .legacy import moments_from
from .records import (
    encoded,
    get_accumulator,
    get_model,
    get_names,
    get_request,
    get_summary,
    hashable,
    put_accumulator,
    put_model,
    put_request,
    put_summary,
)
from .schema import Saved, as_plain, from_plain, parameter_names
