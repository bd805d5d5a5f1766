"""What a fit leaves behind, in the saved format."""

from collections.abc import Sequence
from typing import Any

from .. import _store
from .._backends import HOST
from .._core.model import Model
from .state import State


def as_saved(state: State, model: Model | None, names: Sequence[Any] | None) -> _store.Saved:
    saved = _store.Saved("pca", {"names": None if names is None else list(names)}, {})
    _store.put_request(saved, state.request)
    if model is not None:
        _store.put_model(saved, model)
    if state.summary is not None:
        _store.put_summary(saved, state.summary)
    return saved


def from_saved(saved: _store.Saved) -> State:
    summary, model = _store.get_summary(saved), _store.get_model(saved)
    if summary is None and model is None:
        raise KeyError("model")
    return State(_store.get_request(saved), summary, model, HOST, saved.header["names"])


def from_pickle(pickled: State | dict[str, Any]) -> State:
    if isinstance(pickled, dict):
        return from_saved(_store.from_plain(pickled))
    model = None if pickled.model is None else _store.upgraded_model(pickled.model)
    return State(pickled.request, pickled.summary, model, HOST, pickled.names)
