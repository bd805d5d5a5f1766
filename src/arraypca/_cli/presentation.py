"""The flags that say how results are shown, and their values as Python's options take them."""

import argparse
import re
from typing import Any

_SIZE = re.compile(r"(\d+\.?\d*) ?[x×] ?(\d+\.?\d*) ?(mm|cm|in)")
_INCHES = {"mm": 1 / 25.4, "cm": 1 / 2.54, "in": 1.0}
_SIDES = (1.0, 60.0)
LISTS = ("flip", "names", "labels", "arrows", "palette", "column_labels")


def add_presentation(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("names and signs (with --rotate, of the rotated components)").add_argument
    several: dict[str, Any] = {"nargs": "+", "action": "extend"}
    add("--flip", **several, metavar="N", help="components to reverse, from 1")
    add("--names", **several, metavar="NAME", help="of the first components")
    add(
        "--column-labels",
        nargs="*",
        action="extend",
        metavar="COLUMN=TEXT",
        help="shown for columns; alone, the file's own",
    )

    add = parser.add_argument_group("plots and the report").add_argument
    add(
        "--components", type=int, nargs=2, default=(1, 2), metavar="N", help="the pair to show (default: 1 2)"
    )
    add("--ellipses", choices=("data", "mean"), help="around each group's rows or its centre")
    add("--confidence", type=float, default=0.95, metavar="P", help="of the ellipses (default: 0.95)")
    add("--labels", **several, metavar="ROW", help="the rows to name: all, none, a count, or their labels")
    add("--arrows", **several, metavar="COLUMN", help="the columns to draw: a count, or their names")
    add("--arrow-color", choices=("cos2", "contribution"), help="colours the circle's arrows by quality")
    add("--palette", **several, metavar="COLOUR", help="colours, GROUP=COLOUR pairs, or a colour map")
    add("--title", metavar="TEXT", help="of the report and the workbook; '' takes those off the plots")
    add("--sort", action=argparse.BooleanOptionalAction, help="group the loadings by component")
    add("--cutoff", type=float, metavar="SIZE", help="leave smaller loadings blank")
    add(
        "--plot-format", choices=("png", "svg", "pdf"), default="png", help="of those in --out (default: png)"
    )
    add("--plot-size", type=_size, metavar="WxH", help="of those in --out, such as 85x85mm or 7x5in")
    add("--dpi", type=_within(30, 1200), default=150, metavar="N", help="of those in --out (default: 150)")
    add(
        "--font-size",
        type=_within(3, 40),
        metavar="POINTS",
        help="of those in --out (default: 9.5; 7 if narrow)",
    )


def flips(words: list[str] | None) -> list[Any]:
    return [int(word) if word.isdecimal() else word for word in split(words or [])]


def column_labels(words: list[str] | None) -> dict[str, str] | bool | None:
    if not words:
        return None if words is None else True
    if plain := [word for word in words if "=" not in word]:
        raise ValueError(f'--column-labels takes pairs such as "q1=I like it", not {plain[0]!r}.')
    return {name: text for name, _, text in (word.partition("=") for word in words)}


def look_options(arguments: argparse.Namespace) -> dict[str, Any]:
    palette: Any = arguments.palette and split(arguments.palette)
    if palette and all("=" in word for word in palette):
        palette = {group: color for group, _, color in (word.rpartition("=") for word in palette)}
    elif palette and len(palette) == 1:
        palette = palette[0]
    from .._analysis.tables.ranges import TypedColumns

    labels, arrows = _count_or_list(arguments.labels), _count_or_list(arguments.arrows)
    return {
        "components": tuple(arguments.components),
        "labels": labels[0]
        if labels in (["all"], ["none"])
        else split(labels)
        if isinstance(labels, list)
        else labels,
        "columns": TypedColumns(arrows) if isinstance(arrows, list) else arrows,
        "palette": palette,
    }


def _count_or_list(words: list[str] | None) -> Any:
    return int(words[0]) if words and len(words) == 1 and words[0].isdecimal() else words


def split(words: list[str]) -> list[str]:
    """At commas, but not at one that a space follows, as in a name."""
    return [part for word in words for part in re.split(",(?! )", word) if part]


def _size(text: str) -> tuple[float, float]:
    match = _SIZE.fullmatch(text.lower())
    width, height = (float(side) * _INCHES[match[3]] for side in match.group(1, 2)) if match else (0, 0)
    if not _SIDES[0] <= min(width, height) <= max(width, height) <= _SIDES[1]:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a size such as 85x85mm, 12x8cm or 7x5in, of 1 to 60 in a side"
        )
    return width, height


def _within(least: float, most: float) -> Any:
    def number(text: str) -> float:
        if not least <= float(text) <= most:
            raise argparse.ArgumentTypeError(f"{text} is not from {least} to {most}")
        return float(text)

    return number
