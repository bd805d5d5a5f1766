"""Putting our classes in the place of scikit-learn's."""

import ast
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from types import ModuleType
from typing import Any, NamedTuple

from .export import DEFINED_IN, original
from .incremental_pca import IncrementalPCA
from .pca import PCA
from .truncated_svd import TruncatedSVD

_OURS = (PCA, IncrementalPCA, TruncatedSVD)


class _Binding(NamedTuple):
    module: ModuleType
    name: str


_patched: set[_Binding] = set()


def patch_sklearn() -> None:
    """Make ``sklearn.decomposition``'s `PCA`, `IncrementalPCA` and `TruncatedSVD` ours, in this process.

    Libraries that have imported them already get ours too. The calling module keeps the names that it has
    imported, so call this before those imports.
    """
    caller = sys._getframe(1).f_globals  # noqa: SLF001
    ours = {id(original(kind.__name__)): kind for kind in _OURS}
    for binding, kind in _bindings_of(ours):
        # Pickles of scikit-learn's own estimators find their class where it is defined.
        keeps = vars(binding.module) is caller or binding.module.__name__ in DEFINED_IN.values()
        if not keeps and not _defines_subclass(binding):
            setattr(*binding, kind)
            _patched.add(binding)


def unpatch_sklearn() -> None:
    """Undo `patch_sklearn`, also in libraries that were imported since. Estimators keep their class."""
    if not _patched:
        return
    theirs = {id(kind): original(kind.__name__) for kind in _OURS}
    for binding, kind in _bindings_of(theirs):
        if binding in _patched or _imports_from_sklearn(binding):
            setattr(*binding, kind)
    _patched.clear()


def _bindings_of(replacements: dict[int, Any]) -> Iterator[tuple[_Binding, Any]]:
    """Each global name of an object with one of these ids, and the replacement for it."""
    for module in list(sys.modules.values()):
        if issubclass(type(module), ModuleType):
            # Asked in any other way, a lazy module would load.
            for name, value in list(object.__getattribute__(module, "__dict__").items()):
                if id(value) in replacements:
                    yield _Binding(module, name), replacements[id(value)]


def _defines_subclass(binding: _Binding) -> bool:
    """Its base stays scikit-learn's, and its methods may call that by this name."""
    return any(kind.__module__ == binding.module.__name__ for kind in getattr(*binding).__subclasses__())


def _imports_from_sklearn(binding: _Binding) -> bool:
    """For a name of one of our classes. A module that asked for ours must keep it."""
    with suppress(OSError, TypeError, SyntaxError):
        return any(
            (alias.asname or alias.name) in (binding.name, "*")
            for node in ast.walk(ast.parse(inspect.getsource(binding.module)))
            if isinstance(node, ast.ImportFrom) and (node.module or "").endswith("decomposition")
            for alias in node.names
        )
    return False
