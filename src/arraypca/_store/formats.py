"""What each kind of file holds, in each format.

A released key never changes or goes. From format 2 a reader refuses a key that it does not know, so a table may
gain an omissible one. Any other change makes a new format.
"""

from typing import Any, NamedTuple

FORMAT = 3


class Omissible(NamedTuple):
    """A header key that may be absent."""

    holds: Any


class Entry(NamedTuple):
    """An array. Axes that share a letter, in any of a file's arrays, are equally long."""

    axes: str
    #: The NumPy kinds that its type may have.
    kinds: str = "f"
    #: It is there only if the header has a value other than null at this path, and has no key at the next.
    given: tuple[str, ...] = ()
    unless: tuple[str, ...] = ()


class Schema(NamedTuple):
    #: For each key, the types that its JSON value may have, or a table of further keys.
    header: dict[str, Any]
    arrays: dict[str, Entry]


_NUMBER = int | float

_MODEL = {
    "noise_variance": _NUMBER,
    "noise_resolved": Omissible(bool),
    "rank": int,
    "n_rows": int,
    "weight": _NUMBER,
    "divisor": _NUMBER,
    "precision": {"float32", "float64"},
    "solver": str,
    "scale": Omissible(type(None)),
}
_MODEL_ARRAYS = {
    "model/anchor": Entry("d", given=("model",)),
    "model/offset": Entry("d", given=("model",)),
    "model/scale": Entry("d", given=("model",), unless=("model", "scale")),
    # A program may have replaced the components by whole numbers.
    "model/components": Entry("kd", "fiub", given=("model",)),
    "model/eigenvalues": Entry("k", given=("model",)),
    "model/column_variances": Entry("d", given=("model",)),
}

_MOMENTS = {
    "n_rows": int,
    "n_used": int,
    "weight": _NUMBER,
    "precision": {"float32", "float64"},
    "epsilon": float,
    "exact": bool,
    "rounding": Omissible(float),
}
_MOMENTS_ARRAYS = {
    "moments/anchor": Entry("d", given=("moments",)),
    "moments/offset": Entry("d", given=("moments",)),
    "moments/covariance": Entry("dd", given=("moments",)),
    "moments/varies": Entry("d", "b", given=("moments",)),
}

# As in scikit-learn, a parameter may hold anything until the next fit checks it.
_PARAMETERS = dict.fromkeys(
    (
        "n_components",
        "copy",
        "whiten",
        "svd_solver",
        "tol",
        "iterated_power",
        "n_oversamples",
        "power_iteration_normalizer",
        "random_state",
        "standardize",
        "ddof",
        "backend",
    ),
    object,
)
_REQUEST = {
    "n_components": int | float | str | None,
    "standardize": bool,
    "ddof": _NUMBER,
    "solver": str,
    "tol": _NUMBER,
    "seed": int,
}

# A column's name may be any JSON value. Maps from names are lists of pairs, since JSON's keys are strings.
_ACCOUNT = {
    "source": str,
    "readings": list,
    "rows_read": int,
    "rows_used": int,
    "total_weight": _NUMBER,
    "roles": list,
    "active": list,
    "label": object,
    "named_columns": bool,
    "named_rows": bool,
    "logged": list,
    "missing": {"error", "drop", "mean", "iterative"},
    "missing_counts": list,
    "supplementary_blanks": list,
    "standardize": bool,
    "ddof": _NUMBER,
    "orient": object,
    "backend": str,
    "notes": list,
    "rule": Omissible(str | None),
    "imputation": Omissible(list | None),
}
_ANALYSIS_ARRAYS = {
    "analysis/eigenvalues": Entry("e"),
    "analysis/ratios": Entry("e"),
    "analysis/cumulative": Entry("e"),
    "analysis/supplementary_loadings": Entry("sk"),
    "analysis/category_scores": Entry("ck"),
    "analysis/category_v_tests": Entry("ck"),
    "analysis/filler_mean": Entry("d", given=("account", "imputation")),
    "analysis/filler_scale": Entry("d", given=("account", "imputation")),
    "analysis/filler_directions": Entry("fd", given=("account", "imputation")),
}

#: The lists in a header that are as long as an axis.
LENGTHS: dict[tuple[str, ...], str] = {
    ("names",): "d",
    ("labels",): "d",
    ("weight_labels",): "d",
    ("category_rows",): "c",
    ("numbers",): "s",
    ("categories",): "c",
}

_FORMAT_1 = {
    "moments": Schema({"names": list | None, "moments": _MOMENTS}, _MOMENTS_ARRAYS),
    "pca": Schema(
        {
            "parameters": _PARAMETERS,
            "request": _REQUEST,
            "names": list | None,
            "ran_on": str,
            "output": str | None,
            "model": Omissible(_MODEL),
            "moments": Omissible(_MOMENTS),
        },
        _MODEL_ARRAYS | _MOMENTS_ARRAYS,
    ),
    "analysis": Schema(
        {
            "account": _ACCOUNT,
            "numbers": list,
            "categories": list,
            "model": _MODEL,
            "moments": Omissible(_MOMENTS),
        },
        _MODEL_ARRAYS | _MOMENTS_ARRAYS | _ANALYSIS_ARRAYS,
    ),
}

# In place of the matrix: the moments with only their diagonal, and a factor.
_FACTOR = _MOMENTS | {"row_weight": Omissible(_NUMBER), "discarded": Omissible(_NUMBER)}
_FACTOR_ARRAYS = {
    "factor/anchor": Entry("d", given=("factor",)),
    "factor/offset": Entry("d", given=("factor",)),
    "factor/covariance": Entry("d", given=("factor",)),
    "factor/varies": Entry("d", "b", given=("factor",)),
    "factor/rows": Entry("md", given=("factor", "row_weight")),
    "factor/sketch": Entry("td", given=("factor", "discarded")),
}


def _principal(parameters: dict[str, Any]) -> Schema:
    added = {
        "parameters": parameters,
        "request": _REQUEST | {"center": bool, "weighted": Omissible(bool)},
        "factor": Omissible(_FACTOR),
    }
    # These leave out the columns of weight 0.
    accumulated = {
        name: entry._replace(axes=entry.axes.replace("d", "u"))
        for name, entry in (_MOMENTS_ARRAYS | _FACTOR_ARRAYS).items()
    }
    weights = {"request/column_weights": Entry("d", given=("request", "weighted"))}
    return Schema(_FORMAT_1["pca"].header | added, _MODEL_ARRAYS | accumulated | weights)


_SVD_PARAMETERS = ("n_components", "algorithm", "n_iter", "n_oversamples", "power_iteration_normalizer")
_ACCOUNT_2 = _ACCOUNT | {
    **dict.fromkeys(("log1p", "na_values", "transposition", "skips", "descriptions"), Omissible(list)),
    "missing": {"error", "drop", "mean", "iterative", "pairwise"},
    "supplementary_rows": Omissible(int),
    "from_matrix": Omissible(bool),
    "rotation": Omissible(str),
}
_FORMAT_2 = _FORMAT_1 | {
    "analysis": Schema(
        _FORMAT_1["analysis"].header
        | {"account": _ACCOUNT_2, "described": Omissible(bool), "has_eta2": Omissible(bool)},
        _FORMAT_1["analysis"].arrays
        | {
            "analysis/eta2": Entry("tk", given=("has_eta2",)),
            "analysis/descriptives": Entry("dx", given=("described",)),
            "analysis/supplementary_descriptives": Entry("sx", given=("described",)),
        },
    ),
    "pca": _principal(_PARAMETERS | {"center": object, "column_weights": Omissible(list)}),
    "incremental_pca": _principal(
        dict.fromkeys(("n_components", "whiten", "copy", "batch_size", "backend"), object)
    ),
    "truncated_svd": Schema(
        {
            "parameters": dict.fromkeys((*_SVD_PARAMETERS, "random_state", "tol", "backend"), object),
            "names": list | None,
            "ran_on": str,
            "output": str | None,
            "solver": str,
        },
        {
            "svd/components": Entry("kd", "fiub"),
            "svd/singular_values": Entry("e"),
            "svd/explained_variance": Entry("e"),
            "svd/explained_variance_ratio": Entry("e"),
        },
    ),
}

_SHARES = {"typical_weight": Omissible(_NUMBER)}
_MODEL_3 = _MODEL | _SHARES | {"rounding_components": Omissible(list)}
_RESOLVED = _SHARES | {"resolution": Omissible(float | list)}
_LABELS = {"labels": Omissible(list)}
_PRINCIPAL_3 = _LABELS | {
    "model": Omissible(_MODEL_3),
    "moments": Omissible(_MOMENTS | _RESOLVED),
    "factor": Omissible(_FACTOR | _RESOLVED),
    "streamed": Omissible(bool),
}
_CLIPPED = {
    "parameters": _FORMAT_2["pca"].header["parameters"] | {"clip": Omissible(object)},
    "model": Omissible(_MODEL_3 | {"clipped": Omissible(bool)}),
}
_CLIPPED_ARRAYS = {
    f"clip/{name}": Entry("d", given=("model", "clipped")) for name in ("anchor", "lower", "upper")
}
_ACCOUNT_3 = _ACCOUNT_2 | {
    **dict.fromkeys(("sample", "acts", "left_out", "column_codes", "units"), Omissible(list)),
    **dict.fromkeys(("levels", "naming", "rotation_options", "column_labels", "scales"), Omissible(list)),
    "ranks": Omissible(bool),
    "smoothed": Omissible(bool),
    "as_is": Omissible(bool),
    "rows_left_out": Omissible(int),
    "left_out_by": Omissible(object),
    "below_limit": Omissible({"half", "zero", "missing"}),
    "decimal": Omissible({".", ","}),
}
_ADDED_IN_3 = {
    "moments": Schema({"moments": _MOMENTS | _RESOLVED}, {}),
    "analysis": Schema(
        {
            "account": _ACCOUNT_3,
            "category_rows": Omissible(list),
            "model": _MODEL_3,
            "moments": Omissible(_MOMENTS | _RESOLVED),
            **dict.fromkeys(("has_guide", "has_observed", "has_observed_matrix"), Omissible(bool)),
        },
        {
            "analysis/descriptives": Entry("nx", given=("described",)),
            "request/column_weights": Entry("d", given=("account", "levels")),
            "analysis/rank_values": Entry("nq", given=("account", "ranks")),
            "analysis/rank_shares": Entry("nq", given=("account", "ranks")),
            "analysis/guide": Entry("k", given=("has_guide",)),
            "analysis/observed_eigenvalues": Entry("o", given=("has_observed",)),
            "analysis/observed_variances": Entry("d", given=("has_observed",)),
            "analysis/observed_correlations": Entry("dd", given=("has_observed_matrix",)),
        },
    ),
    "pca": Schema(_PRINCIPAL_3 | _CLIPPED | {"weight_labels": Omissible(list)}, _CLIPPED_ARRAYS),
    "incremental_pca": Schema(_PRINCIPAL_3 | {"discarded": Omissible(_NUMBER)}, {}),
    "truncated_svd": Schema(_LABELS, {}),
}
_FORMAT_3 = {
    kind: Schema(_FORMAT_2[kind].header | added.header, _FORMAT_2[kind].arrays | added.arrays)
    for kind, added in _ADDED_IN_3.items()
}

SCHEMAS = {1: _FORMAT_1, 2: _FORMAT_2, 3: _FORMAT_3}
