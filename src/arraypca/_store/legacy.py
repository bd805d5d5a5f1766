"""The private names in the pickles of the first release. The table is frozen: later pickles hold plain data.

Pickle imports each name before any hook of ours runs, so an inert holder is put wherever nothing has that name now.
Holders read as format 1's plain data. Where a live class has the name, only the pickled fields are read.
"""

import sys
from collections import namedtuple
from importlib import import_module
from types import ModuleType, SimpleNamespace
from typing import Any

_MODEL_ARRAYS = ("components", "eigenvalues", "column_variances", "scale")
_MOMENTS_KEYS = ("n_rows", "n_used", "weight", "precision", "epsilon", "exact", "rounding")


class _State(SimpleNamespace):
    def __getitem__(self, key: str) -> Any:
        return _plain("pca", self.names, self.summary, self.model, request=self.request._asdict())[key]


_HOLDERS = {
    "_backends.host.HOST": None,
    "_core.model.Model": SimpleNamespace,
    "_core.moments.Summary": namedtuple(
        "Summary",
        "n_rows n_used weight centre covariance varies precision epsilon exact doubtful rounding",
        defaults=[0.0],
    ),
    "_core.problem.Request": namedtuple("Request", "n_components standardize ddof solver tol seed"),
    "_estimator.state.State": _State,
    "_sources.block.Centre": namedtuple("Centre", "anchor offset"),
}


def moments_from(kind: Any, summary: Any, names: Any, _home: Any) -> Any:
    """The seventh name, `Moments._holding`."""
    made = object.__new__(kind)
    made.__setstate__(_plain("moments", names, summary, None))
    return made


def _plain(kind: str, names: Any, summary: Any, model: Any, **header: Any) -> dict[str, Any]:
    arrays: dict[str, Any] = {}
    if summary is not None:
        header["moments"] = {key: getattr(summary, key) for key in _MOMENTS_KEYS}
        fields = {**summary.centre._asdict(), "covariance": summary.covariance, "varies": summary.varies}
        arrays |= {f"moments/{key}": array for key, array in fields.items()}
    if model is not None:
        header["model"] = vars(model)
        fields = {**vars(model)["centre"]._asdict(), **{key: vars(model)[key] for key in _MODEL_ARRAYS}}
        arrays |= {f"model/{key}": array for key, array in fields.items() if array is not None}
    return {"arraypca_format": 1, "kind": kind, "header": {"names": names, **header}, "arrays": arrays}


for _path, _holder in _HOLDERS.items():
    _module, _, _name = f"arraypca.{_path}".rpartition(".")
    try:
        import_module(_module)
    except ModuleNotFoundError:
        sys.modules[_module] = ModuleType(_module)
    vars(sys.modules[_module]).setdefault(_name, _holder)
