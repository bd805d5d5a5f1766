"""Tables in, labelled results out.

pandas and matplotlib take longer to import than a small analysis takes to run, so the path from a file to
the printed summary imports neither.
"""

from importlib.util import find_spec

_EXTRA = ("charset_normalizer", "jinja2", "matplotlib", "openpyxl", "pandas", "pyarrow")

_absent = [name for name in _EXTRA if find_spec(name) is None]
if _absent:
    raise ModuleNotFoundError(
        f"Analysing tables needs {', '.join(_absent)}. Install the extra: "
        'pip install "arraypca[analysis]" (in a clone: pip install ".[analysis]")',
        name=_absent[0],
    )

from .procedure import analyze  # noqa: E402
from .result import Analysis  # noqa: E402

__all__ = ["Analysis", "analyze"]
