"""The user's choices about components: which to reverse, what to call them, and how to rotate them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from .tables.messages import option, quoted
from .tables.table import Floats


class Naming(NamedTuple):
    """Both count the components from 1."""

    flip: tuple[int, ...] = ()
    names: tuple[tuple[int, str], ...] = ()

    @classmethod
    def of(cls, flip: Any, names: Any) -> "Naming":
        numbers = [] if flip is None else [*flip] if isinstance(flip, Iterable) else [flip]
        if not all(map(_is_number, numbers)):
            raise ValueError(
                f"{option('flip')} takes the numbers of components, such as [1, 3]; not {flip!r}."
            )
        if isinstance(names, Mapping):
            pairs = [*names.items()]
        elif isinstance(names, str | Set) or not np.iterable(names):  # A set has no order.
            pairs = [] if names is None else [(1, names)]
        else:
            pairs = [*enumerate(names, 1)]
        if not all(_is_number(number) and isinstance(name, str) and name.strip() for number, name in pairs):
            raise ValueError(
                f'{option("names")} takes a text for each of the first components, such as ["Size", "Shape"], or '
                f'some by number, such as {{2: "Shape"}}; not {names!r}.'
            )
        return cls(
            tuple(sorted({*map(int, numbers)})), tuple((int(number), str(name)) for number, name in pairs)
        )

    def check(self, kept: int, count: int, letters: str, taken: Sequence[str] = ()) -> None:
        """Of `count` components, the first are `kept`. `taken` are names that will stand beside theirs."""
        for name, numbers in (("flip", self.flip), ("names", dict(self.names))):
            if (last := max(numbers, default=0)) > kept:
                raise ValueError(
                    f"{option(name)} reaches component {last}, and {kept} {'is' if kept == 1 else 'are'} kept. "
                    "Give fewer, or keep more with n_components= (-k)."
                )
        everything = [*self.of_first(count, letters), *taken]
        name, uses = Counter(everything).most_common(1)[0]
        if uses > 1:
            raise ValueError(f"Two components would be called {quoted(name)}. Give each its own name.")

    def of_first(self, count: int, letters: str = "PC") -> list[str]:
        given = dict(self.names)
        return [given.get(number, f"{letters}{number}") for number in range(1, count + 1)]

    def signs(self, count: int) -> Floats:
        return np.where(np.isin(np.arange(1, count + 1), self.flip), -1.0, 1.0)


class Rotating(NamedTuple):
    """All that makes a rotation of a given analysis."""

    method: str
    normalize: bool = True
    naming: Naming = Naming()


def _is_number(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 1
