"""How the user's names and values appear in messages."""

import difflib
import hashlib
import unicodedata
from collections.abc import Hashable, Sequence

from ..._sources.names import listed as listed
from ..._sources.names import spelling as spelling

_DIRECTION_OVERRIDES = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def printable(value: object, limit: int | None = None) -> str:
    """The value as one line of text, with everything that a terminal would obey spelled out."""
    text = str(value)
    if not text.isprintable():
        text = "".join(ascii(char)[1:-1] if _is_control(char) else char for char in text)
    return text if limit is None or len(text) <= limit else text[: limit - 1] + "…"


def _is_control(char: str) -> bool:
    # XML has no place for the last two.
    return (
        unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp")
        or char in _DIRECTION_OVERRIDES
        or char in "\ufffe\uffff"
    )


def quoted(value: object) -> str:
    return f"'{printable(value, 60)}'" if isinstance(value, str) else printable(value, 60)


def fingerprint(label: object) -> str:
    """By which a row's label is known again, without being kept: it may be a person's name, or a remark on one."""
    return hashlib.sha256(spelling(label).encode(errors="replace")).hexdigest()[:16]


def option(name: str, value: str | None = None) -> str:
    """An option as both Python and the command line spell it."""
    flag = name.replace("_", "-")
    return f'{name}="{value}" (--{flag} {value})' if value else f"{name}= (--{flag})"


def find_column(name: Hashable, names: Sequence[Hashable]) -> Hashable | None:
    """The column that `name` stands for."""
    if name in names:
        return names[names.index(name)]
    wanted = spelling(name)
    return next((other for other in names if spelling(other) == wanted), None)


def require_column(
    name: Hashable,
    names: Sequence[Hashable],
    purpose: str,
    shown: Sequence[Hashable] | None = None,
    noun: str = "column",
) -> Hashable:
    """As `find_column`, or an error that suggests one of `names` and lists `shown` (by default, them)."""
    found = find_column(name, names)
    if found is not None:
        return found
    by_spelling = {unicodedata.normalize("NFKC", str(other)).casefold(): other for other in names}
    typed = unicodedata.normalize("NFKC", str(name)).casefold()
    close = difflib.get_close_matches(typed, by_spelling, n=1, cutoff=0.5)
    suggestion = f" Did you mean {quoted(by_spelling[close[0]])}?" if close else ""
    raise ValueError(
        f"There is no {noun} {quoted(name)} {purpose}.{suggestion} "
        f"The {noun}s are {listed([quoted(other) for other in shown or names])}."
    )
