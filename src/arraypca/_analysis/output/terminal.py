"""An analysis as one screen of text, for the command line and for `repr`."""

import math
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from ..diagnostics.requested import RequestedChecks
from ..fitted import Fitted
from ..frames import eta2_of
from ..language import translate
from ..provenance import SET_ASIDE, Provenance
from ..tables.messages import printable
from .document import Facts, Grid, Paragraph, Section
from .explanation import Explanation, Room
from .notes import findings, notes
from .typesetting import padded, paragraph, shortened, table, width, wrapped
from .wording import terms
from .wording.terminal import PHRASES
from .wording.terms import counted_rows, reading, weights

_WIDTH = 100
_NAME_WIDTH = 28
_BAR_WIDTH = 40
# Up to the first number everything is shown; beyond it, only as many as the second.
_COMPONENTS = (12, 10)
_LOADED_COMPONENTS = (8, 5)
_COLUMNS = (32, 20)
_NAMES = (60, 40)
_FILES = (4, 3)
_ROOM = Room(rows=32, components=8, intervals=3)


def render(fitted: Fitted, lang: str = "en", bar: str = "█") -> str:
    words = translate(PHRASES, lang)
    sections = [
        _laid_out(facts(fitted, lang)),
        [line for finding in findings(fitted, lang) for line in paragraph(finding.text, _WIDTH)],
        _eigenvalues(fitted, words, bar),
        _loadings(fitted, words),
        *(paragraph(note.text, _WIDTH) for note in notes(fitted, lang)),
    ]
    return "\n\n".join("\n".join(line.rstrip() for line in section) for section in sections if section)


def render_checks(fitted: Fitted, checks: RequestedChecks, lang: str) -> list[str]:
    explained = Explanation(fitted, checks, lang, _ROOM)
    sections = [explained.rotation(), *explained.intervals()]
    if checks.diagnostics:
        sections += [explained.how_many(), explained.adequacy(), explained.outliers()]
    elif fitted.provenance.rule:
        sections.insert(0, explained.how_many())
    return [_render_section(section) for section in sections if section.elements]


def _render_section(section: Section) -> str:
    parts = []
    for element in section.elements:
        if isinstance(element, Paragraph):
            parts.append(paragraph(element.text, _WIDTH))
        elif isinstance(element, Facts):
            indent = 2 + max(width(name) for name, _ in element.items)
            parts.append(
                [
                    padded("" if number else name, indent) + line
                    for name, value in element.items
                    for number, line in enumerate(paragraph(value, _WIDTH - indent))
                ]
            )
        elif isinstance(element, Grid):
            rows = [
                [shortened(printable(name), _NAME_WIDTH), *(cell.text for cell in cells)]
                for name, cells in element.rows
            ]
            lines = table([[*map(printable, element.header)], *rows])
            parts.append([element.caption, *lines] if element.caption else lines)
    return f"[{section.title}]\n" + "\n\n".join(map("\n".join, parts))


def facts(fitted: Fitted, lang: str) -> dict[str, list[str]]:
    """What was analysed and how, as a list under each heading."""
    provenance, words = fitted.provenance, translate(PHRASES, lang)

    def names(columns: Sequence[Hashable]) -> list[str]:
        blanks = {
            name: words["blanks"].format(count) for name, count in provenance.supplementary_blanks.items()
        }
        return _abridged(
            [_name(name, provenance, 60) + blanks.get(name, "") for name in columns], _NAMES, words
        )

    sources = [
        printable(f"{name} ({reading(facts, lang)})" if facts else name)
        for name, facts in provenance.readings or [(provenance.source, [])]
    ]
    rows = counted_rows(provenance, lang)
    if provenance.missing_counts:
        count = provenance.rows_incomplete if provenance.missing == "drop" else provenance.cells_missing
        rows.append(words[provenance.missing].format(count))
    aside = [
        f"{printable(name, 60)} ({words[role]})"
        for name, role in provenance.roles.items()
        if role in SET_ASIDE
    ]
    method = [
        words["standardized" if provenance.standardize else "unstandardized"],
        *terms.method(fitted, lang),
        words["kept"].format(fitted.kept),
        *([] if provenance.orient is None else [words["oriented"].format(printable(provenance.orient))]),
        words["backend"].format(provenance.backend),
    ]
    found = {
        "source": _abridged(sources, _FILES, words),
        "rows": rows,
        "na_values": _abridged([printable(text, 60) for text in provenance.codes], _NAMES, words),
        "below_limit": [words[f"below_{provenance.below_limit}"]] if provenance.below_limit else [],
        "active": names(provenance.active),
        "supplementary": names(provenance.named("supplementary")),
        "label": names(provenance.named("label")),
        "weights": weights(fitted, lang),
        "set_aside": _abridged(aside, _NAMES, words),
        "method": method,
    }
    return {words[key]: items for key, items in found.items() if items}


def _laid_out(found: dict[str, list[str]]) -> Iterator[str]:
    indent = 2 + max(map(width, found))
    for heading, items in found.items():
        for number, line in enumerate(wrapped(items, _WIDTH - indent)):
            yield padded("" if number else heading, indent) + line


def _eigenvalues(fitted: Fitted, words: dict[str, str], bar: str) -> list[str]:
    count = len(fitted.eigenvalues)
    shown = _how_many(count, _COMPONENTS)
    if shown < fitted.kept <= min(count - 1, 2 * _COMPONENTS[1]):
        shown = fitted.kept
    rows = [[words[key] for key in ("component", "eigenvalue", "ratio", "cumulative")]]
    names = fitted.provenance.naming.of_first(shown)
    rows += [
        [
            shortened(printable(names[j]), _NAME_WIDTH),
            _number(fitted.eigenvalues[j]),
            f"{fitted.ratios[j]:.2%}",
            f"{fitted.cumulative[j]:.2%}",
        ]
        for j in range(shown)
    ]
    bars = ["", *(bar * round(_BAR_WIDTH * float(ratio)) for ratio in fitted.ratios[:shown])]
    lines = [f"{line}  {drawn}" for line, drawn in zip(table(rows), bars, strict=True)]
    return [*lines, words["more"].format(count - shown)] if shown < count else lines


def _loadings(fitted: Fitted, words: dict[str, str]) -> list[str]:
    provenance = fitted.provenance
    shown = _how_many(fitted.kept, _LOADED_COMPONENTS)

    def rows(names: Sequence[Hashable], loadings: Any) -> list[list[str]]:
        count = _how_many(len(names), _COLUMNS)
        body = [
            [
                _name(name, provenance, _NAME_WIDTH),
                *("" if math.isnan(x) else f"{x:z7.4f}" for x in values[:shown]),
            ]
            for name, values in zip(names[:count], loadings, strict=False)
        ]
        if count < len(names):
            body.append([words["more"].format(len(names) - count), *[""] * shown])
        return body

    header = [shortened(printable(name), _NAME_WIDTH) for name in fitted.names[:shown]]
    cells = (
        [[words["loadings"], *header], *rows(provenance.numeric, fitted.loadings)]
        if provenance.numeric
        else []
    )
    if provenance.levels:
        cells.append([f"[{words['eta2']}]", *([""] * shown if cells else header)])
        cells += rows([*provenance.levels], eta2_of(fitted)[len(fitted.loadings) :])
    supplement = fitted.supplement
    if supplement.numbers:
        cells += [
            [f"[{words['supplementary']}]", *[""] * shown],
            *rows(supplement.numbers, supplement.loadings),
        ]
    lines = table(cells)
    return [*lines, f"({words['first_of'].format(shown, fitted.kept)})"] if shown < fitted.kept else lines


def _name(column: Hashable, provenance: Provenance, limit: int) -> str:
    text = shortened(printable(provenance.column_labels.get(column, column)), limit)
    return f"{provenance.logarithms[column]}({text})" if column in provenance.logarithms else text


def _number(value: float) -> str:
    return f"{value:.4f}" if value == 0 or 1e-3 <= value < 1e9 else f"{value:.2e}"


def _how_many(count: int, limits: tuple[int, int]) -> int:
    return count if count <= limits[0] else limits[1]


def _abridged(items: list[str], limits: tuple[int, int], words: dict[str, str]) -> list[str]:
    shown = _how_many(len(items), limits)
    return [*items[:shown], words["more"].format(len(items) - shown)] if shown < len(items) else items
