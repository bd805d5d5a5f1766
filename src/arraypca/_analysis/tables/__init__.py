"""Every kind of table, read in blocks of rows. This and the layers above it need the `analysis` extra."""

from importlib.util import find_spec

_EXTRA = ("chardet", "jinja2", "matplotlib", "openpyxl", "pandas", "pyarrow")

_absent = [name for name in _EXTRA if find_spec(name) is None]
if _absent:
    raise ModuleNotFoundError(
        f"Analysing tables needs {', '.join(_absent)}. Run: pip install {' '.join(_absent)} "
        '(or, in a checkout of arraypca: pip install ".[analysis]")',
        name=_absent[0],
    )
