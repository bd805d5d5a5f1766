"""An analysis in the saved format. docs/analyze.md lists what it holds."""

import os
from dataclasses import fields
from typing import Any

import numpy as np

from .. import _store
from .._core.imputation import Filler
from .account import Account, Imputation
from .findings import Findings, Supplement
from .result import Analysis

_SPECTRUM = ("eigenvalues", "ratios", "cumulative")
_SUPPLEMENT = {
    "loadings": "supplementary_loadings",
    "scores": "category_scores",
    "v_tests": "category_v_tests",
}
_NAMES = ("label", "orient")
_LISTS_OF_NAMES = ("active", "logged")
# JSON would turn their keys into strings, so they are saved as pairs.
_MAPS_FROM_NAMES = ("roles", "missing_counts", "supplementary_blanks")


def save_analysis(analysis: Analysis, path: str | os.PathLike[str]) -> None:
    findings, supplement = analysis._findings, analysis._findings.supplement
    account = {field.name: _encoded(getattr(analysis._account, field.name)) for field in fields(Account)}
    header = {
        "account": account,
        "numbers": _encoded(supplement.numbers),
        "categories": _encoded(supplement.categories),
    }
    arrays = {f"analysis/{name}": getattr(findings, name) for name in _SPECTRUM}
    arrays |= {f"analysis/{key}": getattr(supplement, name) for name, key in _SUPPLEMENT.items()}
    if analysis._filler is not None:
        arrays |= {f"analysis/filler_{name}": array for name, array in analysis._filler._asdict().items()}
    saved = _store.Saved("analysis", header, arrays)
    saved.put_model(analysis._model)
    if analysis._moments is not None:
        saved.put_summary(analysis._moments)
    _store.write(path, saved)


def restore(saved: _store.Saved) -> Analysis:
    model, header = saved.model(), saved.header
    values = dict(header["account"])
    values |= {key: _name(values[key]) for key in _NAMES}
    values |= {key: list(_name(values[key])) for key in _LISTS_OF_NAMES}
    values |= {key: dict(_name(values[key])) for key in _MAPS_FROM_NAMES}
    values["readings"] = [(name, list(_name(facts))) for name, facts in values["readings"]]
    filler = None
    if values.get("imputation") is not None:
        values["imputation"] = Imputation(*values["imputation"])
        filler = Filler(*(saved.arrays[f"analysis/filler_{name}"] for name in Filler._fields))
    account = Account(**values)
    if model is None or model.n_columns != len(account.active):
        raise ValueError("its model does not match its columns")
    supplement = Supplement(
        numbers=list(_name(header["numbers"])),
        categories=list(_name(header["categories"])),
        **{name: saved.arrays[f"analysis/{key}"] for name, key in _SUPPLEMENT.items()},
    )
    spectrum = {name: saved.arrays[f"analysis/{name}"] for name in _SPECTRUM}
    findings = Findings(**spectrum, loadings=model.loadings, supplement=supplement)
    return Analysis(account, findings, model, saved.summary(), None, None, filler)


def _encoded(value: Any) -> Any:
    """As JSON can hold it. Other names, such as dates, become their text, by which columns still match."""
    if isinstance(value, dict | list | tuple):
        return [_encoded(item) for item in (value.items() if isinstance(value, dict) else value)]
    if isinstance(value, np.number | np.bool_):
        return value.item()
    return value if value is None or isinstance(value, str | int | float) else str(value)


def _name(value: Any) -> Any:
    """With tuples for lists, which cannot be names."""
    return tuple(map(_name, value)) if isinstance(value, list) else value
