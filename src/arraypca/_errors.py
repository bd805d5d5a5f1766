"""The conditions that callers catch by type, and how warnings reach them."""

import inspect
import re
import shlex
import sys
import warnings


class AccuracyWarning(UserWarning):
    """A result is less accurate than usual, or is defined only in a weaker sense."""

    __module__ = "arraypca"


class BackendUnavailableError(RuntimeError):
    """The chosen backend cannot run on this machine."""

    __module__ = "arraypca"


def amount(size: float) -> str:
    """Of memory, for a message."""
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.0f} MB"


def shell_word(text: str) -> str:
    """As the user must type it, for a command in a message. On Windows it suits both cmd and PowerShell."""
    if sys.platform != "win32":
        return shlex.quote(text)
    if re.fullmatch(r"[\w+=:./\\-]+", text):
        return text
    # Backslashes count double before a quote. Doubling a quote, too, keeps cmd's idea of what is quoted.
    return '"' + re.sub(r'(\\+)(?="|\Z)', r"\1\1", text).replace('"', '""') + '"'


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the caller's own line, however deep in the package the condition arose."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith(("arraypca.", "sklearn.", "functools")):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)
