"""A projection as a layer of a PyTorch network."""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn.functional import linear

Buffers = dict[str, Any]

_ALWAYS = ("weight", "bias", "inverse_weight", "mean")
# A module without one of these lacks its key: `torch.export` fails on a buffer that is None.
_OPTIONAL = ("anchor", "lower", "upper", "kept")


class ProjectionModule(torch.nn.Module):  # type: ignore[misc]
    """A fixed projection, whose arrays are buffers. Make one with `Projection.to_torch`.

    It is one linear layer, unless the rows have a mean so large that it must be subtracted first, are clipped, or
    have columns that are left out. Results have the type of the input, if that is a float.
    """

    __module__ = "arraypca"

    def __init__(self, buffers: Buffers) -> None:
        super().__init__()
        for name, value in buffers.items():
            self.register_buffer(name, value)

    def forward(self, X: Any) -> Any:
        """Return the scores of X, of shape (..., n_features)."""
        buffers = self._buffers  # For one row, looking up attributes takes much of the time.
        weight, bias = buffers["weight"], buffers["bias"]
        is_linear = len(buffers) == len(_ALWAYS)
        if is_linear and X.dtype == weight.dtype:
            return linear(X, weight, bias)
        is_wide_enough = X.shape[-1] == weight.shape[1]  # One column would be broadcast.
        torch._assert(is_wide_enough, "X must have as many columns as the projection takes.")  # noqa: SLF001
        rows = _less(X, buffers["anchor"]) if "anchor" in buffers else X
        rows = rows if rows.dtype == weight.dtype else rows.to(weight.dtype)
        if "lower" in buffers:
            rows = torch.clamp(rows, buffers["lower"], buffers["upper"])
        if "kept" in buffers:
            rows = torch.where(buffers["kept"], rows, 0.0)
        return _in_type_of(X, linear(rows, weight, bias), weight)

    def inverse(self, scores: Any) -> Any:
        """Return the rows that have these scores, of shape (..., n_components)."""
        rows = linear(scores.to(self.mean.dtype), self.inverse_weight, self.mean)
        rows = torch.where(self.kept, rows, torch.nan) if "kept" in self._buffers else rows
        return _in_type_of(scores, rows, self.mean)

    def extra_repr(self) -> str:
        return f"in_features={self.weight.shape[1]}, out_features={self.weight.shape[0]}"

    def _apply(self, fn: Callable[[Any], Any], recurse: bool = True) -> Any:
        """What `to`, `half` and the like call."""
        dtype = fn(self.weight.new_empty(0)).dtype
        self._buffers.update(_in_type(dict(self._buffers), dtype))
        has_type = self.weight.dtype == dtype
        return super()._apply(fn if has_type else lambda buffer: buffer.to(fn(buffer).device), recurse)

    def _load_from_state_dict(self, state: Buffers, prefix: str, metadata: Any, *arguments: Any) -> None:
        """Another fit of the same shape may need other buffers than this one has."""
        loaded = {name: state[prefix + name] for name in _ALWAYS + _OPTIONAL if prefix + name in state}
        is_whole = loaded.keys() >= {*_ALWAYS} and ("lower" in loaded) == ("upper" in loaded)
        if is_whole and loaded["weight"].shape == self.weight.shape:
            if not metadata.get("assign_to_params_buffers"):
                loaded = _in_type(loaded, self.weight.dtype)
            for name in self._buffers.keys() - loaded.keys():
                delattr(self, name)
            for name, value in loaded.items():
                state[prefix + name] = value
                if name not in self._buffers or self._buffers[name].dtype != value.dtype:
                    self.register_buffer(name, torch.empty_like(value, device=self.weight.device))
        super()._load_from_state_dict(state, prefix, metadata, *arguments)


def _less(X: Any, anchor: Any) -> Any:
    if X.is_floating_point():
        return X - anchor
    # Integers can be longer than a float. Unsigned ones wrap round as they are cast, and so does their anchor.
    whole = anchor.round()
    wrapped = torch.where(whole < 2.0**63, whole, whole - 2.0**64).long()
    return (X.long() - wrapped).to(anchor.dtype) + (whole - anchor)


def _in_type_of(given: Any, result: Any, buffer: Any) -> Any:
    """Where the input has the buffers' type, that of the result is left to autocast."""
    return result.to(given.dtype) if given.is_floating_point() and given.dtype != buffer.dtype else result


def _in_type(buffers: Buffers, dtype: Any) -> Buffers:
    """The same projection in this type; or as it is, if the type lacks the range."""
    weight, changed = buffers["weight"], dict(buffers)
    if dtype == weight.dtype or not dtype.is_floating_point:
        return buffers
    if (anchor := buffers.get("anchor")) is not None:  # Its rounding is undone after the subtraction.
        moved = anchor.to(dtype).to(anchor.dtype) - anchor
        changed["bias"] = buffers["bias"] + (weight * moved).sum(dim=1)
        changed |= {name: buffers[name] - moved for name in ("lower", "upper") if name in buffers}
    changed |= {name: value.to(dtype) for name, value in changed.items() if name != "kept"}
    if weight.is_meta or not weight.numel():
        return changed
    largest = weight.abs().amax(dim=0)
    underflows = ((largest > 0) & (largest < torch.finfo(dtype).tiny)).any()
    return buffers if underflows or not all(value.isfinite().all() for value in changed.values()) else changed
