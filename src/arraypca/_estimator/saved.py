"""What a fit leaves behind, in the saved format."""

from typing import Any

from .. import _store
from .._backends import HOST
from .._core.model import Model
from .._core.tally import Tally
from .state import State


def as_saved(kind: str, state: State, model: Model | None) -> _store.Saved:
    saved = _store.Saved(kind, {"names": None if state.names is None else list(state.names)}, {})
    _store.put_request(saved, state.request)
    if model is not None:
        _store.put_model(saved, model)
    if state.tally is not None:
        _store.put_tally(saved, state.tally)
    return saved


def from_saved(saved: _store.Saved) -> State:
    tally, model = _store.get_tally(saved), _store.get_model(saved)
    if tally is None and (model is None or saved.kind == "incremental_pca"):
        raise KeyError("moments")
    state = State(_store.get_request(saved), tally, model, HOST, saved.header["names"])
    weights = state.request.column_weights
    if weights is not None and not (weights >= 0).all():
        raise KeyError("request/column_weights")
    width = state.n_columns if weights is None else (weights > 0).sum()
    if (tally and tally.summary.n_columns != width) or (state.names and len(state.names) != state.n_columns):
        raise KeyError("moments")
    return state


def from_pickle(pickled: State | dict[str, Any]) -> State:
    if isinstance(pickled, dict):
        return from_saved(_store.from_plain(pickled))
    summary = vars(pickled)["summary"]
    model = None if pickled.model is None else _store.upgraded_model(pickled.model)
    return State(pickled.request, summary and Tally.of_matrix(summary), model, HOST, pickled.names)
