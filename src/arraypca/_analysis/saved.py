"""The record in the saved format."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from .. import _store
from .._store import encoded, hashable
from .fitted import Fitted, Supplement
from .how_many import Observed, Sample
from .naming import Naming, Rotating
from .provenance import Imputation, Provenance, Transposition
from .statistics.imputation import Filler
from .statistics.ranks import Ranks
from .tables.messages import listed, quoted
from .tables.table import Skips

_DESCRIPTIVES = ("analysis/descriptives", "analysis/supplementary_descriptives")
# The keys of the account that stand for a field of the same name, each with what makes its field of the saved value.
_DECISIONS: dict[str, Callable[[Any], Any]] = {
    "as_is": bool,
    "acts": lambda pairs: [(str(kind), str(subject)) for kind, subject in pairs],
    "rows_left_out": int,
    "left_out": list,
    "left_out_by": lambda name: name,
    "column_codes": lambda pairs: {name: list(codes) for name, codes in pairs},
    "below_limit": str,
    "units": dict,
    "decimal": str,
    "levels": lambda pairs: {name: [(level, int(rows)) for level, rows in levels] for name, levels in pairs},
    "ranks": bool,
    "smoothed": bool,
    "column_labels": dict,
    "scales": dict,
}
_RANKS = ("analysis/rank_values", "analysis/rank_shares")


def _require_no_lone_row(provenance: Provenance) -> None:
    """An active category is a column of the model, so it cannot be left out as a supplementary one is."""
    lone = [
        f"{quoted(level)} in {quoted(name)}"
        for name, levels in provenance.levels.items()
        for level, rows in levels
        if rows == 1
    ]
    if lone:
        raise ValueError(
            f"The saved analysis would reveal the scores of the only row of a category: {listed(lone)}. Merge "
            'such categories with others. If those scores may be shared, use save(path, labels="all"); or '
            "--labels all, with which a report also names every row."
        )


def as_saved(fitted: Fitted, rotation: Rotating | None, *, may_reveal_rows: bool = False) -> _store.Saved:
    if not may_reveal_rows and fitted.rows is not None:  # What was loaded has been allowed before.
        _require_no_lone_row(fitted.provenance)
    supplement = fitted.supplement.shareable()
    provenance = replace(fitted.provenance.without_folders(), rotation=rotation)
    header: dict[str, Any] = {
        "account": {key: encoded(value) for key, value in _account(provenance).items()},
        "numbers": encoded(supplement.numbers),
        "categories": encoded(supplement.categories),
    }
    arrays = {
        "analysis/eigenvalues": fitted.eigenvalues,
        "analysis/ratios": fitted.ratios,
        "analysis/cumulative": fitted.cumulative,
        "analysis/supplementary_loadings": supplement.loadings,
        "analysis/category_scores": supplement.scores,
        "analysis/category_v_tests": supplement.v_tests,
    }
    if fitted.descriptives is not None:
        header["described"] = True
        arrays |= zip(_DESCRIPTIVES, np.split(fitted.descriptives, [len(provenance.numeric)]), strict=True)
    if supplement.categories and supplement.eta2 is not None:
        header["has_eta2"], arrays["analysis/eta2"] = True, supplement.eta2
    if supplement.sizes:
        header["category_rows"] = list(supplement.sizes)
    if provenance.levels and fitted.column_weights is not None:
        arrays["request/column_weights"] = fitted.column_weights
    if provenance.ranks:
        points = np.full(
            (2, len(fitted.new_ranks), max(len(each.values) for each in fitted.new_ranks)), np.nan
        )
        for field, each in enumerate(fitted.new_ranks):
            points[:, field, : len(each.values)] = each
        arrays |= zip(_RANKS, points, strict=True)
    if supplement.guide is not None:
        header["has_guide"], arrays["analysis/guide"] = True, supplement.guide
    if fitted.filler is not None:
        arrays["analysis/filler_mean"] = fitted.filler.mean
        arrays["analysis/filler_scale"] = fitted.filler.scale
        arrays["analysis/filler_directions"] = fitted.filler.directions
    if (observed := fitted.observed) is not None:
        header["has_observed"] = True
        arrays |= {
            "analysis/observed_eigenvalues": observed.eigenvalues,
            "analysis/observed_variances": observed.variances,
        }
        if observed.correlations is not None:
            header["has_observed_matrix"], arrays["analysis/observed_correlations"] = (
                True,
                observed.correlations,
            )
    saved = _store.Saved("analysis", header, arrays)
    _store.put_model(saved, fitted.model)
    # With no more rows than columns, the covariance would give the rows away; with a category of one, that row.
    if (
        fitted.moments is not None
        and not provenance.levels
        and fitted.moments.n_used > fitted.moments.n_columns
    ):
        _store.put_summary(saved, fitted.moments)
    return saved


def from_saved(saved: _store.Saved) -> Fitted:
    header, arrays, model = saved.header, saved.arrays, _store.get_model(saved)
    assert model is not None
    provenance, filler = _provenance(header["account"]), None
    if provenance.imputation is not None:
        filler = Filler(
            mean=arrays["analysis/filler_mean"],
            scale=arrays["analysis/filler_scale"],
            directions=arrays["analysis/filler_directions"],
        )
    supplement = Supplement(
        numbers=list(hashable(header["numbers"])),
        loadings=arrays["analysis/supplementary_loadings"],
        categories=list(hashable(header["categories"])),
        scores=arrays["analysis/category_scores"],
        v_tests=arrays["analysis/category_v_tests"],
        eta2=arrays.get("analysis/eta2") if header["categories"] else np.empty((0, model.n_components)),
        guide=arrays.get("analysis/guide"),
        sizes=[*map(int, header.get("category_rows", ()))],
    )
    described = [arrays[name] for name in _DESCRIPTIVES if name in arrays]
    points = [arrays.get(name, ()) for name in _RANKS]
    numbers = len(provenance.numeric)
    if (
        model.n_columns != numbers + sum(provenance.level_counts)
        or any(len(table) != numbers for table in (*described[:1], *points[: provenance.ranks]))
        or [*provenance.levels] != provenance.active[numbers:]
    ):
        raise ValueError("the active columns do not match the arrays")
    observed: Any = [arrays.get(f"analysis/observed_{name}") for name in Observed._fields]
    return Fitted(
        observed=Observed(*observed) if "has_observed" in header else None,
        provenance=provenance,
        model=model,
        loadings=model.loadings[:numbers],
        new_ranks=[Ranks(*(part[~np.isnan(part)] for part in pair)) for pair in zip(*points, strict=True)],
        supplement=supplement,
        eigenvalues=arrays["analysis/eigenvalues"],
        ratios=arrays["analysis/ratios"],
        cumulative=arrays["analysis/cumulative"],
        moments=_store.get_summary(saved),
        descriptives=np.concatenate(described) if described else None,
        filler=filler,
        rows=None,
        backend=None,
    )


def _account(provenance: Provenance) -> dict[str, Any]:
    done, skips = provenance.imputation, provenance.skips
    optional = {
        "log1p": provenance.log1p,
        "na_values": provenance.na_values,
        "transposition": provenance.transposition,
        "skips": skips and [list(skips.lines), sorted(skips.marks)],
        "descriptions": provenance.descriptions,
        "supplementary_rows": provenance.supplementary_rows,
        "from_matrix": provenance.from_matrix,
        "rotation": provenance.rotation and provenance.rotation.method,
        "rotation_options": provenance.rotation and provenance.rotation[1:],
        "naming": any(provenance.naming) and provenance.naming,
        "sample": provenance.sample != Sample() and list(provenance.sample),
        **{key: getattr(provenance, key) for key in _DECISIONS},
    }
    return {
        key: value for key, value in optional.items() if value or (key == "left_out_by" and value is not None)
    } | {
        "source": provenance.source,
        "readings": provenance.readings,
        "rows_read": provenance.rows_read,
        "rows_used": provenance.rows_used,
        "total_weight": provenance.total_weight,
        "roles": provenance.roles,
        "active": provenance.active,
        "label": provenance.label,
        "named_columns": provenance.named_columns,
        "named_rows": provenance.named_rows,
        "logged": provenance.logged,
        "missing": provenance.missing,
        "missing_counts": provenance.missing_counts,
        "supplementary_blanks": provenance.supplementary_blanks,
        "standardize": provenance.standardize,
        "ddof": provenance.ddof,
        "orient": provenance.orient,
        "backend": provenance.backend,
        "notes": provenance.notes,
        "rule": provenance.rule,
        "imputation": done and [done.filled, done.share, done.n_components, done.rounds, done.converged],
    }


def _provenance(account: dict[str, Any]) -> Provenance:
    imputation = None
    if account.get("imputation") is not None:
        filled, share, count, rounds, converged = account["imputation"]
        imputation = Imputation(
            filled=filled, share=share, n_components=count, rounds=rounds, converged=converged
        )
    turned, skips = hashable(account.get("transposition")), account.get("skips")
    normalize, (flip, names) = account.get("rotation_options", (True, Naming()))
    naming = account.get("naming", Naming())
    return Provenance(
        source=account["source"],
        readings=[(name, list(hashable(facts))) for name, facts in account["readings"]],
        rows_read=account["rows_read"],
        rows_used=account["rows_used"],
        total_weight=account["total_weight"],
        roles=dict(hashable(account["roles"])),
        active=list(hashable(account["active"])),
        label=hashable(account["label"]),
        named_columns=account["named_columns"],
        named_rows=account["named_rows"],
        logged=list(hashable(account["logged"])),
        missing=account["missing"],
        missing_counts=dict(hashable(account["missing_counts"])),
        supplementary_blanks=dict(hashable(account["supplementary_blanks"])),
        standardize=account["standardize"],
        ddof=account["ddof"],
        orient=hashable(account["orient"]),
        backend=account["backend"],
        notes=account["notes"],
        rule=account.get("rule"),
        imputation=imputation,
        log1p=list(hashable(account.get("log1p", []))),
        na_values=account.get("na_values", []),
        transposition=turned and Transposition(turned[0], list(turned[1])),
        skips=skips and Skips(skips[0], set(skips[1])),
        descriptions=dict(hashable(account.get("descriptions", []))),
        supplementary_rows=account.get("supplementary_rows", 0),
        from_matrix=account.get("from_matrix", False),
        rotation=Rotating(account["rotation"], bool(normalize), Naming.of(flip, dict(names)))
        if "rotation" in account
        else None,
        naming=Naming.of(naming[0], dict(naming[1])),
        sample=Sample(*account.get("sample", ())),
        **{key: read(hashable(account[key])) for key, read in _DECISIONS.items() if key in account},
    )
