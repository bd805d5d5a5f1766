"""The object that `--json` prints."""

import json
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import frames
from ..diagnostics import adequacy, outliers, retention
from ..diagnostics.bootstrap import Bootstrap
from ..diagnostics.requested import RequestedChecks
from ..diagnostics.rotation import Rotated
from ..findings import act_lines
from ..fitted import Fitted
from ..not_applicable import NotApplicableError, outcome
from ..row_results import placed_scores
from ..statistics.descriptives import DESCRIPTIVES
from .notes import cautions

_MOST_UNUSUAL = 10


def render(fitted: Fitted, checks: RequestedChecks) -> str:
    provenance, supplement = fitted.provenance, fitted.supplement
    content = {
        "rows_read": provenance.rows_read or None,
        "rows_used": provenance.rows_used or None,
        "columns": provenance.active,
        "n_components": fitted.kept,
        "components": fitted.names,
        "eigenvalues": fitted.eigenvalues.tolist(),
        "ratios": fitted.ratios.tolist(),
        "cumulative": fitted.cumulative.tolist(),
        "loadings": fitted.loadings.tolist(),
        "supplementary_loadings": {
            name: [*map(_or_null, values)]
            for name, values in zip(supplement.numbers, supplement.loadings.tolist(), strict=True)
        },
        "supplementary_eta2": dict(zip(supplement.texts, np.asarray(supplement.eta2).tolist(), strict=True)),
        **_categories(fitted),
        "supplementary_scores": _placed(fitted),
        "roles": provenance.roles,
        "log10": provenance.logged,
        "log1p": provenance.log1p,
        "descriptives": _descriptives(fitted),
        "missing": provenance.missing_counts,
        "backend": provenance.backend,
        "acts": act_lines(provenance.acts, "en"),
        "warnings": provenance.notes,
        **_checks(fitted, checks),
    }
    text = json.dumps(content, ensure_ascii=False, allow_nan=False)
    # Left to itself, json escapes either all Japanese text or only some of the control characters.
    return (
        text if text.isprintable() else "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)
    )


def _categories(fitted: Fitted) -> dict[str, Any]:
    if not fitted.provenance.levels:
        return {}
    places = frames.category_coordinates(fitted)[: sum(fitted.provenance.level_counts)]
    return {
        "method": fitted.provenance.method,
        "eta2": frames.eta2_of(fitted).tolist(),
        "category_coordinates": [
            {"column": name, "category": str(level), "coordinates": values}
            for (name, level), *values in places.itertuples(name=None)
        ],
    }


def _placed(fitted: Fitted) -> list[dict[str, Any]]:
    if not fitted.provenance.supplementary_rows:  # Spares importing pandas.
        return []
    return [
        {"row": str(row), "scores": scores} for row, *scores in placed_scores(fitted).itertuples(name=None)
    ]


def _descriptives(fitted: Fitted) -> dict[Any, dict[str, Any]]:
    assert fitted.descriptives is not None
    names = [*fitted.provenance.numeric, *fitted.supplement.numbers]
    return {
        name: dict(zip(DESCRIPTIVES, [int(count), int(blanks), *map(_or_null, others)], strict=True))
        for name, (count, blanks, *others) in zip(names, fitted.descriptives.tolist(), strict=True)
    }


def _checks(fitted: Fitted, checks: RequestedChecks) -> dict[str, Any]:
    """A method that does not apply is null, with its reason under "not_applicable"."""
    provenance = fitted.provenance
    found: dict[str, Any] = {"notes": cautions(fitted)}
    if provenance.sample.weight_kind is not None:
        found["weight_kind"] = provenance.sample.weight_kind
        found["sample_size"] = outcome(lambda: fitted.sample_size)
    if provenance.imputation is not None:
        found["imputation"] = provenance.imputation._asdict()
    if checks.rotation is not None:
        found["rotation"] = _described(checks.rotation, _rotation)
    if checks.intervals is not None:
        found["bootstrap"] = _described(checks.intervals, lambda each: _intervals(each[0]))
    if isinstance(checks.intervals, list) and checks.rotated is not None:
        found["rotation"]["bootstrap"] = _intervals(checks.intervals[1])
    if checks.diagnostics or provenance.rule:
        found["suggested_components"] = outcome(lambda: retention.suggested_components(fitted))
    if checks.diagnostics:
        found["kmo"] = outcome(lambda: _kmo(fitted))
        found["bartlett"] = outcome(lambda: adequacy.bartlett(fitted)._asdict())
        found["outliers"] = outcome(lambda: _outliers(fitted))
    reasons = {key: str(value) for key, value in found.items() if isinstance(value, NotApplicableError)}
    return found | dict.fromkeys(reasons) | ({"not_applicable": reasons} if reasons else {})


def _described(result: Any, describe: Callable[[Any], dict[str, Any]]) -> Any:
    return result if isinstance(result, NotApplicableError) else describe(result)


def _rotation(rotation: Rotated) -> dict[str, Any]:
    return {
        "method": rotation.choice.method,
        "components": rotation.solution.names,
        "variances": rotation.solution.eigenvalues.tolist(),
        "ratios": rotation.solution.ratios.tolist(),
        "loadings": rotation.solution.loadings.tolist(),
        "structure": rotation.solution.structure.tolist(),
        "correlations": frames.component_correlations(rotation.solution).to_numpy().tolist(),
    }


def _intervals(intervals: Bootstrap) -> dict[str, Any]:
    bounds = intervals.loadings[["lower", "upper"]].to_numpy().reshape(len(intervals.ratios), -1, 2)
    return {
        "ratios": intervals.ratios[["lower", "upper"]].to_numpy().tolist(),
        "loadings": bounds.swapaxes(0, 1).tolist(),
        "reliable": intervals.ratios["reliable"].tolist(),
    }


def _kmo(fitted: Fitted) -> dict[str, Any]:
    overall, per_variable = adequacy.kmo(fitted)
    return {"overall": overall, "per_variable": [_or_null(value) for value in per_variable]}


def _outliers(fitted: Fitted) -> dict[str, Any]:
    limits, table = outliers.control_limits(fitted, outliers.USUAL_CONFIDENCE), outliers.influence(fitted)
    unusual = table.iloc[outliers.most_unusual(outliers.excess(table, limits), _MOST_UNUSUAL)]
    return {
        "t2_limit": limits.t2,
        "q_limit": _or_null(limits.q),
        "most_unusual": [{"row": str(row), "t2": t2, "q": q} for row, t2, q in unusual.itertuples()],
    }


def _or_null(value: float) -> float | None:
    return value if math.isfinite(value) else None
