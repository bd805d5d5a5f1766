"""An estimator in the saved format."""

from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _store
from .._backends import HOST
from .._core.problem import Request
from .parameters import NAMES
from .state import State

if TYPE_CHECKING:
    from .pca import PCA


def write(pca: "PCA", path: _store.PathLike) -> None:
    state = pca._state
    parameters = {name: getattr(pca, name) for name in NAMES}
    if isinstance(pca.random_state, np.random.RandomState):
        parameters["random_state"] = state.request.seed
    names = getattr(pca, "feature_names_in_", None)
    header: dict[str, Any] = {
        "parameters": parameters,
        "request": state.request._asdict(),
        "names": None if names is None else [str(name) for name in names],
        "ran_on": pca.backend_,
        "output": getattr(pca, "_sklearn_output_config", {}).get("transform"),
    }
    saved = _store.Saved("pca", header, {})
    if state.model is not None:
        saved.put_model(pca._model())
    if state.summary is not None:
        saved.put_summary(state.summary)
    _store.write(path, saved)


def restore(saved: _store.Saved) -> "PCA":
    from .pca import PCA

    header = saved.header
    state = State(Request(**header["request"]), saved.summary(), saved.model(), HOST, header["names"])
    if state.summary is None and state.model is None:
        raise KeyError("model")
    pca = PCA(**header["parameters"])
    pca._adopt(state, header["names"], header["ran_on"])
    return pca.set_output(transform=header["output"])  # type: ignore[no-any-return]
