"""CSV that a spreadsheet opens as written: UTF-8, and no name taken for a formula."""

import codecs
import csv
import io
import re
from collections.abc import Sequence
from typing import IO, Any

import pyarrow as pa
from pyarrow import csv as arrow_csv

from ..tables.messages import printable
from ..tables.table import Floats

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
# Where a spreadsheet expects another separator, it starts a cell after that one, whatever our quotes say.
_LATER_FORMULA = re.compile(r"""(?<=[;\t\r\n])(?=[^\S\t\r\n]*["]*[=+\-@＝＋－＠])""")
_SIGNED_NUMBER = re.compile(r"[+-][0-9]+(?:\.[0-9]*)?")


class Sheet:
    """Rows of labels, then numbers. `for_excel` adds the mark without which Excel assumes a legacy encoding."""

    def __init__(
        self, file: IO[bytes], header: Sequence[object], *, for_excel: bool, for_terminal: bool = False
    ):
        self._file = file
        self._for_terminal = for_terminal
        line = io.StringIO()
        csv.writer(line).writerow(map(self._text, header))
        mark = codecs.BOM_UTF8 if for_excel else b""
        file.write(mark + line.getvalue().removesuffix("\r\n").encode() + b"\n")

    def write(self, labels: Sequence[Any], values: Floats) -> None:
        """`labels` holds a column of cells for each level of the index."""
        columns = [*map(self._column, labels), *(pa.array(column, from_pandas=True) for column in values.T)]
        table = pa.table(columns, names=[str(field) for field in range(len(columns))])
        arrow_csv.write_csv(table, self._file, arrow_csv.WriteOptions(include_header=False, batch_size=4096))

    def _column(self, cells: Any) -> Any:
        if cells.dtype.kind in "iuf":
            return pa.array(cells, from_pandas=True)
        return pa.array([None if cell is None else self._text(cell) for cell in cells], pa.string())

    def _text(self, cell: object) -> str:
        text = printable(cell) if self._for_terminal else str(cell)
        text = _LATER_FORMULA.sub("'", text)
        return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text
