"""Every table of an analysis, in the form that a folder of CSV files and a workbook share."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .. import frames
from ..diagnostics import adequacy, outliers
from ..diagnostics.bootstrap import Bootstrap
from ..diagnostics.requested import RequestedChecks
from ..diagnostics.rotation import Rotated, rotated_placed_scores, rotated_scores
from ..fitted import Fitted
from ..not_applicable import NotApplicableError, outcome
from ..row_results import ROW_TABLES, own_rows, placed_scores
from ..tables.table import Floats
from .notes import all_notes

EXCEL_ROWS = 1 << 20
_COLUMN, _COMPONENT, _CATEGORY = ["column"], ["component"], ["column", "category"]
_ROW: list[str] = []
# Each table, the headings of its labels, and what makes it.
_Makers = dict[str, tuple[list[str], Callable[..., Any]]]
_RESULTS: _Makers = {
    "summary": (_COMPONENT, frames.summary),
    "descriptives": (_COLUMN, frames.descriptives),
    "correlations": (_COLUMN, adequacy.correlations),
    "eigenvectors": (_COLUMN, frames.eigenvectors),
    "loadings": (_COLUMN, frames.loadings),
    "communalities": (_COLUMN, lambda fitted: frames.communalities(fitted).to_frame()),
    "variable_cos2": (_COLUMN, frames.variable_cos2),
    "variable_contributions": (_COLUMN, frames.variable_contributions),
    "supplementary_loadings": (_COLUMN, frames.supplementary_loadings),
    "supplementary_eta2": (_COLUMN, frames.supplementary_eta2),
    "category_scores": (_CATEGORY, frames.category_scores),
    "category_v_tests": (_CATEGORY, frames.category_v_tests),
    "supplementary_scores": (_ROW, placed_scores),
}
_ROTATED: _Makers = {
    "rotated_summary": (_COMPONENT, lambda _, rotated: rotated.summary),
    "rotated_loadings": (_COLUMN, lambda _, rotated: rotated.loadings),
    "rotated_structure": (_COLUMN, lambda _, rotated: rotated.structure if rotated.is_oblique else ()),
    "rotated_correlations": (_COMPONENT, lambda _, rotated: rotated.correlations),
    "rotated_supplementary_loadings": (_COLUMN, lambda _, rotated: rotated.supplementary_loadings),
    "rotated_supplementary_scores": (_ROW, rotated_placed_scores),
    "rotated_scores": (_ROW, lambda fitted, rotated: rotated_scores(own_rows(fitted), rotated)),
}
_INTERVALS: _Makers = {
    "bootstrap_ratios": (_COMPONENT, lambda _, intervals: intervals.ratios),
    "bootstrap_loadings": (["component", "column"], lambda _, intervals: intervals.loadings),
}
_DIAGNOSTICS: _Makers = {"influence": (_ROW, outliers.influence)}

NAMES = (*_RESULTS, *_ROTATED, *_INTERVALS, *_DIAGNOSTICS, "rows", *ROW_TABLES, "notes")


class Stretch(NamedTuple):
    """Some rows of a table. `labels` holds a column of cells for each heading before those of the values."""

    name: str
    header: list[Any]
    labels: list[Any]
    values: Floats


def stretches(fitted: Fitted, checks: RequestedChecks) -> Iterator[Stretch]:
    """Of each table that applies and has rows. Those of the per-row tables come in turn, a block at a time."""
    yield from _whole(fitted, _RESULTS)
    if notes := [*map(fitted.provenance.without_paths, all_notes(fitted))]:
        yield Stretch("notes", ["note"], [np.array(notes, object)], np.empty((len(notes), 0)))
    if isinstance(checks.rotation, Rotated):
        yield from _whole(fitted, _ROTATED, checks.rotation)
    if isinstance(checks.intervals, Bootstrap):
        yield from _whole(fitted, _INTERVALS, checks.intervals)
    if checks.diagnostics:
        yield from _whole(fitted, _DIAGNOSTICS)
    if fitted.rows is not None:
        rows = own_rows(fitted)
        header, blocks = rows.joined_blocks()
        yield from (Stretch("rows", header, *block) for block in blocks)
        for labels, tables in rows.labelled_blocks(ROW_TABLES):
            for name, values in zip(ROW_TABLES, tables, strict=True):
                yield Stretch(name, rows.header, [labels], values)


def _whole(fitted: Fitted, makers: _Makers, *arguments: Any) -> Iterable[Stretch]:
    for name, (headings, make) in makers.items():
        frame = outcome(partial(make, fitted, *arguments))
        if not isinstance(frame, NotApplicableError) and len(frame):
            levels = (
                [frame.index.get_level_values(level) for level in range(2)] if headings[1:] else [frame.index]
            )
            header = [*(headings or own_rows(fitted).header[:1]), *frame.columns]
            yield Stretch(name, header, levels, frame.to_numpy(float))
