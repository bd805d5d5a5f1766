"""`arraypca run`: a Python program, with our classes in the place of scikit-learn's."""

import builtins
import os
import runpy
import sys
from argparse import Namespace
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import find_spec
from pkgutil import get_importer
from types import ModuleType
from typing import Any

from .stderr import say

_PATCHED = "sklearn.decomposition"


def run(arguments: Namespace) -> None:
    """The program's exceptions, `SystemExit` included, pass through, and end the process as they would have."""
    target, *rest = arguments.program
    if arguments.backend is not None:  # In the environment, it reaches worker processes too.
        os.environ["ARRAYPCA_BACKEND"] = arguments.backend
    _patch_when_imported()
    # Workers know the program by this name, which importing multiprocessing has just given to this module.
    sys.modules["__mp_main__"] = ModuleType("__mp_main__")
    vars(sys.modules["__mp_main__"])["__getattr__"] = lambda name: getattr(sys.modules["__main__"], name)
    sys.argv = [target, *rest]
    is_file = not arguments.is_module and get_importer(target) is None
    if not sys.flags.safe_path:
        sys.path[0] = os.path.dirname(os.path.realpath(target)) if is_file else os.getcwd()
    if is_file:
        _run_file(os.path.abspath(target))
    elif arguments.is_module:
        _require_module(target)
        runpy.run_module(target, run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(target, run_name="__main__")


def _run_file(path: str) -> None:
    """runpy would give a relative `__file__`, and take `__main__` away before threads and exit handlers end."""
    loader, module = SourceFileLoader("__main__", path), ModuleType("__main__")
    module.__file__, module.__loader__ = path, loader
    vars(module)["__builtins__"] = builtins
    sys.modules["__main__"] = module
    exec(loader.source_to_code(loader.get_data(path), path), vars(module))


def _require_module(name: str) -> None:
    try:
        spec = find_spec(name)
        if spec is not None and spec.submodule_search_locations is not None:
            spec = find_spec(name := f"{name}.__main__")
    except ImportError as error:
        if not f"{name}.".startswith(f"{error.name or name}."):  # The package's own import has failed.
            raise
        spec = None
    if spec is None:
        say("error", f"There is no module {name!r}. Install it, or run this from the folder that holds it.")
        sys.exit(1)


def _patch_when_imported() -> None:
    _reach_workers("multiprocessing.spawn")
    if _PATCHED in sys.modules:
        _patch()
    else:
        sys.meta_path.insert(0, _PatchOnImport())


def _patch() -> None:
    from .._estimator.patching import patch_sklearn

    patch_sklearn()
    _reach_workers("joblib.externals.loky.backend.spawn")


def _reach_workers(spawner: str) -> None:
    """A spawned worker imports the program anew, and a subclass there must have the same base as here.

    Before that it unpickles some settings, so one more is added, whose unpickling patches it.
    """
    module: Any = import_module(spawner)
    settings_for = module.get_preparation_data
    module.get_preparation_data = lambda *given, **named: {
        **settings_for(*given, **named),
        "arraypca": _Patch(),
    }


class _Patch:
    def __reduce__(self) -> tuple[Any, ...]:
        return _patch_when_imported, ()


class _PatchOnImport(MetaPathFinder):
    """Importing NumPy any sooner would defeat a program that first sets its threads or devices in `os.environ`."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        if name != _PATCHED:
            return None
        place = sys.meta_path.index(self)
        sys.meta_path.remove(self)
        try:
            spec = find_spec(name)
        finally:  # A program may only be asking whether the module exists.
            sys.meta_path.insert(place, self)
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_patch(module: ModuleType) -> None:
                execute(module)
                _patch()

            spec.loader.exec_module = execute_and_patch  # type: ignore[method-assign]
        return spec
