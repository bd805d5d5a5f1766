"""Columns, or rows, as the command line takes them: separated by commas, and in ranges."""

from collections.abc import Container, Hashable, Iterator, Sequence

from .messages import find_column, quoted, require_column


class TypedColumns(list[str]):
    """What they stand for depends on the table: a comma or a colon may be part of a name."""

    def among(
        self,
        names: Sequence[Hashable],
        purpose: str,
        noun: str = "column",
        passed_over: Container[Hashable] = (),
    ) -> Iterator[Hashable]:
        """A range leaves out what is `passed_over`."""
        for typed in self:
            for part in [typed] if find_column(typed, names) is not None else typed.split(","):
                if ":" in part and find_column(part, names) is None:
                    yield from (
                        name for name in _range(part, names, purpose, noun) if name not in passed_over
                    )
                elif part.strip():
                    yield part


def _range(text: str, names: Sequence[Hashable], purpose: str, noun: str) -> Sequence[Hashable]:
    cuts = [(text[:place], text[place + 1 :]) for place, char in enumerate(text) if char == ":"]
    ends = max(cuts, key=lambda ends: sum(find_column(end, names) is not None for end in ends))
    first, last = (names.index(require_column(end, names, purpose, noun=noun)) for end in ends)
    if first > last:
        raise ValueError(f"The range {quoted(text)} runs backwards. Write {quoted(':'.join(ends[::-1]))}.")
    return names[first : last + 1]
