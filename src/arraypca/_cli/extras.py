"""What --diagnostics, --rotate and --bootstrap add to the screen, the JSON object and the folder."""

import math
from collections.abc import Callable
from typing import Any

from .._analysis import Analysis, screen
from .._analysis.obstacles import NotApplicableError
from .._analysis.trust import outliers
from .._analysis.trust.bootstrap import Bootstrap
from .._analysis.trust.explanation import CONFIDENCE, Explanation, Extras, Room, outcome
from .._analysis.trust.rotation import Rotation

_ROOM = Room(rows=32, components=8, intervals=3)
_MOST_UNUSUAL = 10
_ROTATED = {"summary": "component", "loadings": "column", "correlations": "component", "scores": "row"}
TABLE_NAMES = (
    *(f"rotated_{name}" for name in _ROTATED),
    "bootstrap_ratios",
    "bootstrap_loadings",
    "influence",
)


def as_text(analysis: Analysis, extras: Extras, lang: str) -> list[str]:
    explained = Explanation(analysis, extras, lang, _ROOM)
    sections = [explained.rotation(), explained.intervals()]
    if extras.diagnostics:
        sections += [explained.how_many(), explained.adequacy(), explained.outliers()]
    elif analysis._account.rule:
        sections.insert(0, explained.how_many())
    return [screen.render_section(section) for section in sections if section.blocks]


def as_tables(analysis: Analysis, extras: Extras) -> dict[str, tuple[list[Any], Any]]:
    """By file name, each table with the headings of its labels."""
    tables: dict[str, tuple[list[Any], Any]] = {}
    row = analysis._rows.header[0]
    if isinstance(extras.rotation, Rotation):
        for name, heading in _ROTATED.items():
            tables[f"rotated_{name}"] = [row if heading == "row" else heading], getattr(extras.rotation, name)
    if isinstance(extras.intervals, Bootstrap):
        tables["bootstrap_ratios"] = ["component"], extras.intervals.ratios.astype(float)
        tables["bootstrap_loadings"] = ["component", "column"], extras.intervals.loadings.astype(float)
    if extras.diagnostics:
        tables["influence"] = [row], analysis._influence
    return tables


def as_json(analysis: Analysis, extras: Extras) -> dict[str, Any]:
    """A method that does not apply is null, with its reason under "not_applicable"."""
    account = analysis._account
    found: dict[str, Any] = {"notes": analysis.notes[len(account.notes) :]}
    if account.imputation is not None:
        found["imputation"] = account.imputation._asdict()
    if extras.rotation is not None:
        found["rotation"] = _described(extras.rotation, _rotation)
    if extras.intervals is not None:
        found["bootstrap"] = _described(extras.intervals, _intervals)
    if extras.diagnostics or account.rule:
        found["suggested_components"] = outcome(lambda: analysis.suggested_components.to_dict())
    if extras.diagnostics:
        found["kmo"] = outcome(lambda: _kmo(analysis))
        found["bartlett"] = outcome(lambda: analysis.bartlett._asdict())
        found["outliers"] = outcome(lambda: _outliers(analysis))
    reasons = {key: str(value) for key, value in found.items() if isinstance(value, NotApplicableError)}
    return found | dict.fromkeys(reasons) | ({"not_applicable": reasons} if reasons else {})


def _described(result: Any, describe: Callable[[Any], dict[str, Any]]) -> Any:
    return result if isinstance(result, NotApplicableError) else describe(result)


def _rotation(rotation: Rotation) -> dict[str, Any]:
    return {
        "method": rotation.method,
        "variances": rotation.summary["variance"].tolist(),
        "ratios": rotation.summary["ratio"].tolist(),
        "loadings": rotation.loadings.to_numpy().tolist(),
        "correlations": rotation.correlations.to_numpy().tolist(),
    }


def _intervals(intervals: Bootstrap) -> dict[str, Any]:
    bounds = intervals.loadings[["lower", "upper"]].to_numpy().reshape(len(intervals.ratios), -1, 2)
    return {
        "ratios": intervals.ratios[["lower", "upper"]].to_numpy().tolist(),
        "loadings": bounds.swapaxes(0, 1).tolist(),
        "reliable": intervals.ratios["reliable"].tolist(),
    }


def _kmo(analysis: Analysis) -> dict[str, Any]:
    overall, per_variable = analysis.kmo
    return {"overall": overall, "per_variable": [_or_null(value) for value in per_variable]}


def _outliers(analysis: Analysis) -> dict[str, Any]:
    limits, table = outliers.control_limits(analysis, CONFIDENCE), analysis._influence
    unusual = table.iloc[outliers.most_unusual(outliers.excess(table, limits), _MOST_UNUSUAL)]
    return {
        "t2_limit": limits.t2,
        "q_limit": _or_null(limits.q),
        "most_unusual": [{"row": str(row), "t2": t2, "q": q} for row, t2, q in unusual.itertuples()],
    }


def _or_null(value: float) -> float | None:
    return None if math.isnan(value) else value
