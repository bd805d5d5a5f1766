"""What a fit leaves behind, in the saved format.

People who share a file expect a model in it. With no more rows than columns, the covariance or its factor would give
the rows away, so then it is written only where the rows cannot be had again, or on request.
"""

from .. import _store
from .._backends import HOST
from .._core.accumulator import Accumulator
from .._core.model import Model
from .fitted import Fitted

# Beyond this, the covariance of a `fit` would make the file many times the size of its model.
_MOST_COLUMNS = 1024


def is_harmless(state: Fitted) -> bool:
    """Whether what `partial_fit` continues from is written without being asked for."""
    if not isinstance(kept := state.kept, Accumulator) or kept.discarded is not None:
        return False
    n_rows, n_columns = kept.summary.n_used, kept.summary.n_columns
    return n_rows > n_columns and (state.streamed or n_columns <= _MOST_COLUMNS)


def as_saved(kind: str, state: Fitted, model: Model | None, resumable: bool) -> _store.Saved:
    header = {
        "names": None if state.names is None else list(state.names),
        "streamed": resumable and (state.streamed or not is_harmless(state)),
    }
    saved = _store.Saved(kind, header, {})
    _store.put_request(saved, state.request)
    if model is not None:
        _store.put_model(saved, model)
    if resumable:
        assert state.accumulator is not None
        _store.put_accumulator(saved, state.accumulator)
    elif kind == "incremental_pca":
        assert model is not None
        assert state.accumulator is not None
        saved.header["discarded"] = state.accumulator.largest_beyond(model.to(HOST))
    return saved


def from_saved(saved: _store.Saved) -> Fitted:
    accumulator, model = _store.get_accumulator(saved), _store.get_model(saved)
    if accumulator is None and model is None:
        raise KeyError("moments")
    # Earlier formats do not say, and the rows of a stream must not be dropped in silence.
    streamed = saved.header.get("streamed", accumulator is not None)
    if accumulator is None and saved.kind == "incremental_pca":
        assert model is not None
        accumulator = Accumulator.of_model(model, saved.header["discarded"])
    state = Fitted(
        _store.get_request(saved),
        accumulator,
        HOST,
        _store.get_names(saved),
        model,
        streamed=streamed,
        loaded=True,
    )
    weights = state.request.column_weights
    if weights is not None and not (weights >= 0).all():
        raise KeyError("request/column_weights")
    width = state.shape[1] if weights is None else (weights > 0).sum()
    if (accumulator and accumulator.summary.n_columns != width) or (
        state.names and len(state.names) != state.shape[1]
    ):
        raise KeyError("moments")
    return state
