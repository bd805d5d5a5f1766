"""What a fit leaves behind, in the saved format."""

from .. import _store
from .._backends import HOST
from .._core.model import Model
from .fitted import Fitted


def as_saved(kind: str, state: Fitted, model: Model | None) -> _store.Saved:
    saved = _store.Saved(kind, {"names": None if state.names is None else list(state.names)}, {})
    _store.put_request(saved, state.request)
    if model is not None:
        _store.put_model(saved, model)
    if state.accumulator is not None:
        _store.put_accumulator(saved, state.accumulator)
    return saved


def from_saved(saved: _store.Saved) -> Fitted:
    accumulator, model = _store.get_accumulator(saved), _store.get_model(saved)
    if accumulator is None and (model is None or saved.kind == "incremental_pca"):
        raise KeyError("moments")
    state = Fitted(_store.get_request(saved), accumulator, HOST, saved.header["names"], model)
    weights = state.request.column_weights
    if weights is not None and not (weights >= 0).all():
        raise KeyError("request/column_weights")
    width = state.shape[1] if weights is None else (weights > 0).sum()
    if (accumulator and accumulator.summary.n_columns != width) or (
        state.names and len(state.names) != state.shape[1]
    ):
        raise KeyError("moments")
    return state
