"""SPSS and Stata files, held in memory. What they declare to be missing is missing."""

import re
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .frames import FrameTable
from .table import ReadOptions, TableRows, codec_name

# Stata's files up to release 115 start with that number, the byte order and a 1.
_STARTS = {"SPSS": re.compile(rb"\$FL[23]"), "Stata": re.compile(rb"<stata_d|[\x68-\x73][\x01\x02]\x01")}
# pyreadstat leaves weeks, months, quarters and some older formats as numbers.
_DATE_FORMAT = re.compile(r"%-?[td]|[AEJS]?DATE|[DM]?TIME|YMDHMS|WKYR|MOYR|QYR|WKDAY|MONTH")


def survey_format(start: bytes) -> str | None:
    return next((name for name, pattern in _STARTS.items() if pattern.match(start)), None)


class SurveyTable(FrameTable):
    """A column with value labels is numbers, as a rating scale is. Read as text, it gives the labels."""

    options = frozenset(["encoding"])

    def __init__(self, path: Path, source: str, program: str, options: ReadOptions) -> None:
        frame, about = _read(path, source, program, options.encoding)
        frame.index += 1
        options = options.among(list(frame.columns))
        # A code and its label are one value, whichever of them the user has named.
        self._missing = {
            name: {
                value: text
                for value, text in labels.items()
                if any(map(options.codes.of(name).matches, (value, text)))
            }
            for name, labels in about.variable_value_labels.items()
        }
        super().__init__(frame.replace({"": None}), source, options)
        self.readings = [(source, [("format", program)])]
        self.descriptions = {name: text for name, text in about.column_names_to_labels.items() if text}
        self._labels = about.variable_value_labels
        self.missing_labels = {name: {*labels.values()} for name, labels in self._missing.items()}
        self.kinds |= {
            name: "date"
            for name, form in about.original_variable_types.items()
            if _DATE_FORMAT.match(form or "")
        }
        for name, labels in self._labels.items():
            if self.kinds[name] == "number" and frame[name].dropna().isin(list(labels)).all():
                self.orders[name] = list(labels.values())
                self.coded.add(name)
        numbers = [name for name in self.names if self.kinds[name] == "number"]
        self.nominal = [name for name in numbers if about.variable_measure.get(name) == "nominal"]
        self.value_labels = {name: self._labels[name] for name in numbers if name in self._labels}

    def read(self, numbers: Sequence[Hashable], texts: Sequence[Hashable]) -> Iterator[TableRows]:
        for rows in super().read(numbers, texts):
            values = rows.numbers.copy()
            for field, name in enumerate(numbers):
                codes = [code for code in self._missing.get(name, ()) if not isinstance(code, str)]
                values[np.isin(values[:, field], codes), field] = np.nan
            labelled = [
                _labelled(cells, self._labels.get(name, {}))
                for name, cells in zip(texts, rows.texts, strict=True)
            ]
            yield TableRows(values, labelled, rows.positions, f"{self.source}, row")


def _read(path: Path, source: str, program: str, encoding: str | None) -> tuple[Any, Any]:
    try:
        import pyreadstat
    except ModuleNotFoundError:
        raise ModuleNotFoundError(f"{program} files need pyreadstat. Run: pip install pyreadstat") from None
    # Older releases export only the first.
    faults = (pyreadstat.ReadstatError, getattr(pyreadstat, "PyreadstatError", UnicodeError), UnicodeError)
    read = pyreadstat.read_sav if program == "SPSS" else pyreadstat.read_dta
    encoding = encoding and codec_name(encoding).replace("_", "-")  # As iconv spells it.
    try:
        # Before pandas 3, its own type of date ends in the year 2262.
        frame, about = read(str(path), encoding=encoding, dates_as_pandas_datetime=False)
    except faults as error:
        raise ValueError(
            f"{source} is no readable {program} file ({error}). Copy it again; or if the fault is in its text, "
            "name the encoding with --encoding."
        ) from None
    return frame, about


def _labelled(cells: Any, labels: dict[Any, str]) -> Any:
    # Both programs hold whole numbers, such as a respondent's, as floats.
    plain = (int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in cells)
    return np.array([labels.get(cell, cell) for cell in plain], dtype=object)
