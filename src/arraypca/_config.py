"""Settings: which backend runs the work, and whether progress is shown."""

import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

_BACKEND_NAME = re.compile(r"input|auto|numpy|jax|cupy(:[0-9]+)?|torch(:cpu|:mps|:cuda(:[0-9]+)?)?")
_UNCHANGED: Any = object()

_process_settings: dict[str, Any] = {}
_context_settings: ContextVar[dict[str, Any] | None] = ContextVar("arraypca_settings", default=None)


def check_backend_name(name: object, origin: str = "backend") -> str:
    if not isinstance(name, str) or not _BACKEND_NAME.fullmatch(name):
        raise ValueError(
            f"{origin}={name!r} is not a backend. Use 'input', 'auto', 'numpy', 'cupy', 'cupy:N', 'torch', "
            "'torch:cuda', 'torch:cuda:N', 'torch:mps' or 'jax'."
        )
    return name


def _checked(backend: str | None, progress: bool | None) -> dict[str, Any]:
    if backend is not None and backend is not _UNCHANGED:
        check_backend_name(backend)
    if progress not in (True, False, None, _UNCHANGED):
        raise ValueError(f"progress={progress!r} is not valid. Use True or False.")
    settings = {"backend": backend, "progress": progress}
    return {key: value for key, value in settings.items() if value is not _UNCHANGED}


def _setting(key: str) -> Any:
    value = (_context_settings.get() or {}).get(key)
    return _process_settings.get(key) if value is None else value


def backend_name(argument: str | None = None) -> str:
    """The backend in force: the argument, the context, the process setting, the environment, "input"."""
    if argument is not None:
        return check_backend_name(argument)
    name = _setting("backend") or os.environ.get("ARRAYPCA_BACKEND")
    return check_backend_name(name, "ARRAYPCA_BACKEND") if name else "input"


def shows_progress() -> bool:
    return bool(_setting("progress"))


class Limits(NamedTuple):
    """What is otherwise judged from the data and the machine. Tests set them, so that small data takes every route."""

    #: The most rows in a block of rows, or columns in a block of columns.
    block_length: int | None = None
    #: The bytes that are free for a solver's matrices and for what a stream keeps.
    memory_budget: float | None = None


_NO_LIMITS = Limits()


def limits() -> Limits:
    return _setting("limits") or _NO_LIMITS


def limited(
    block_length: int | None = None, memory_budget: float | None = None
) -> AbstractContextManager[None]:
    return _changed({"limits": Limits(block_length, memory_budget)})


def get_config() -> dict[str, Any]:
    """Return the settings in force in this thread or async task, under ``backend`` and ``progress``."""
    return {"backend": backend_name(), "progress": shows_progress()}


def set_config(*, backend: str | None = _UNCHANGED, progress: bool | None = _UNCHANGED) -> None:
    """Change settings for the whole process. None restores a setting's default.

    Parameters
    ----------
    backend : str, optional
        Where the work runs, for estimators whose own ``backend`` is None.
    progress : bool, optional
        Whether each pass over the data shows a bar on standard error.
    """
    _process_settings.update(_checked(backend, progress))


@contextmanager
def config_context(*, backend: str | None = None, progress: bool | None = None) -> Iterator[None]:
    """Change settings inside a ``with`` block, for this thread or async task only.

    The parameters are those of `set_config`; None leaves a setting as it is.
    """
    with _changed({key: value for key, value in _checked(backend, progress).items() if value is not None}):
        yield


@contextmanager
def _changed(changes: dict[str, Any]) -> Iterator[None]:
    token = _context_settings.set({**(_context_settings.get() or {}), **changes})
    try:
        yield
    finally:
        _context_settings.reset(token)
