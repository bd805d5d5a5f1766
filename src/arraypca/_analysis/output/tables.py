"""Every table of an analysis, in the form that a folder of CSV files and a workbook share."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from .. import frames
from ..diagnostics import adequacy, outliers
from ..diagnostics.requested import RequestedChecks
from ..diagnostics.rotation import with_eta2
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
_SHARED: _Makers = {
    "summary": (_COMPONENT, frames.summary),
    "loadings": (_COLUMN, frames.loadings),
    "variable_cos2": (_COLUMN, frames.variable_cos2),
    "variable_contributions": (_COLUMN, frames.variable_contributions),
    "supplementary_loadings": (_COLUMN, frames.supplementary_loadings),
    "supplementary_eta2": (_COLUMN, lambda fitted: frames.supplementary_eta2(with_eta2(fitted))),
    "category_scores": (_CATEGORY, frames.category_scores),
    "category_v_tests": (_CATEGORY, frames.category_v_tests),
    "supplementary_scores": (_ROW, placed_scores),
}
_RESULTS: _Makers = {
    "summary": _SHARED["summary"],
    "descriptives": (_COLUMN, frames.descriptives),
    "correlations": (_COLUMN, adequacy.correlations),
    "eigenvectors": (_COLUMN, frames.eigenvectors),
    "loadings": _SHARED["loadings"],
    "communalities": (_COLUMN, lambda fitted: frames.communalities(fitted).to_frame()),
    **_SHARED,
    "category_sizes": (_CATEGORY, frames.category_sizes),
}
_OF_FACTORS: _Makers = {
    "eta2": (_COLUMN, frames.eta2),
    "category_coordinates": (_CATEGORY, frames.category_coordinates),
    "category_contributions": (_CATEGORY, frames.category_contributions),
}
_ROTATED: _Makers = {
    **_SHARED,
    "structure": (_COLUMN, lambda solution: frames.structure(solution) if solution.turn.is_oblique else ()),
    "correlations": (_COMPONENT, frames.component_correlations),
    "scores": (_ROW, lambda solution: own_rows(solution).frame("scores")),
    "row_contributions": (_ROW, lambda solution: own_rows(solution).frame("row_contributions")),
}
_INTERVALS: _Makers = {
    "bootstrap_ratios": (_COMPONENT, lambda _, intervals: intervals.ratios),
    "bootstrap_loadings": (["component", "column"], lambda _, intervals: intervals.loadings),
}
_DIAGNOSTICS: _Makers = {"influence": (_ROW, outliers.influence)}
_PREFIX = "rotated_"

NAMES = (
    *_RESULTS,
    *_OF_FACTORS,
    *_INTERVALS,
    *(_PREFIX + name for name in (*_ROTATED, *_INTERVALS)),
    *_DIAGNOSTICS,
    "rows",
    *ROW_TABLES,
    "notes",
)


class Stretch(NamedTuple):
    """Some rows of a table. `labels` holds a column of cells for each heading before those of the values."""

    name: str
    header: list[Any]
    labels: list[Any]
    values: Floats


def stretches(fitted: Fitted, checks: RequestedChecks) -> Iterator[Stretch]:
    """Of each table that applies and has rows. Those of the per-row tables come in turn, a block at a time."""
    yield from _whole(fitted, _RESULTS)
    if fitted.provenance.levels:
        yield from _whole(fitted, _OF_FACTORS)
    if notes := [*map(fitted.provenance.without_paths, all_notes(fitted))]:
        yield Stretch("notes", ["note"], [np.array(notes, object)], np.empty((len(notes), 0)))
    intervals = checks.intervals if isinstance(checks.intervals, list) else []
    if intervals:
        yield from _whole(fitted, _INTERVALS, intervals[0])
    if checks.rotated is not None:
        solution = checks.rotated.solution
        turned = chain(
            _whole(solution, _ROTATED), _whole(solution, _INTERVALS, intervals[1]) if intervals else ()
        )
        yield from (stretch._replace(name=_PREFIX + stretch.name) for stretch in turned)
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
            if (labels := fitted.provenance.column_labels) and "column" in headings:
                place = headings.index("column")
                levels[place] = np.fromiter((labels.get(each, each) for each in levels[place]), object)
                header[1:] = (
                    [labels.get(each, each) for each in header[1:]]
                    if make is adequacy.correlations
                    else header[1:]
                )
            yield Stretch(name, header, levels, frame.to_numpy(float))
