"""Worded results, which the report and the terminal each lay out in their own way. Nothing here is markup."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Paragraph:
    text: str
    caution: bool = False
    is_quotable: bool = False
    """Whether it is there to be pasted elsewhere, word for word."""


@dataclass(frozen=True)
class Facts:
    """Pairs of a name and what there is to say of it."""

    items: list[tuple[str, str]]
    are_sentences: bool = False
    """Whether the values are our own words, and not lists of the user's names."""


@dataclass(frozen=True)
class Cell:
    text: str
    shade: float = 0.0
    """From -1 to 1: the colour behind a loading."""
    strong: bool = False
    faint: bool = False


@dataclass(frozen=True)
class Grid:
    header: list[str]
    """With a title for the column of row names first."""
    rows: list[tuple[str, list[Cell]]]
    caption: str = ""


@dataclass(frozen=True)
class Picture:
    svg: str
    """The one exception: markup, which matplotlib has written and escaped."""
    width: int
    height: int
    description: str
    spots: list[tuple[int, int, str]] = field(default_factory=list)
    """The text to show where the pointer is, by pixel from the top left."""


@dataclass(frozen=True)
class Choice:
    """Pictures for each pair of components. The first pair shows until the reader chooses another."""

    label: str
    pictures: dict[tuple[int, int], list[Picture]]
    """By the components' numbers."""
    names: list[str]


Element = Paragraph | Facts | Grid | Picture | Choice


@dataclass(frozen=True)
class Section:
    title: str
    elements: list[Element]


def figure(value: float) -> str:
    """A number of any size, to about four digits."""
    if value != value:
        return "–"
    if value and not 0.01 <= abs(value) < 1e12:
        return f"{value:.3e}"
    return f"{value:,.{sum(abs(value) < size for size in (10, 100, 1000))}f}"


def loading_cell(value: float, decimals: int = 3, cutoff: float | None = None) -> Cell:
    if value != value:
        return Cell("–")
    if cutoff and abs(value) < cutoff:
        return Cell("")
    return Cell(
        f"{value:z.{decimals}f}",
        shade=max(-1.0, min(1.0, float(value))),
        strong=abs(value) >= 0.5,
        faint=cutoff is None and abs(value) < 0.3,
    )
