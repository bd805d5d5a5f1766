"""An analysis as one screen of text, for the command line and for `repr`."""

import math
import re
import unicodedata
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from . import language
from .account import SET_ASIDE, Account
from .blocks import Facts, Paragraph, Section, Table
from .findings import Findings
from .messages import printable
from .trust.notes import notes

_WIDTH = 100
_NAME_WIDTH = 28
_BAR_WIDTH = 40
# Up to the first number everything is shown; beyond it, only as many as the second.
_COMPONENTS = (12, 10)
_LOADED_COMPONENTS = (8, 5)
_COLUMNS = (32, 20)
_NAMES = (60, 40)
_FILES = (4, 3)
# Where a line may break: between words, and between Japanese characters except before a closing mark.
_UNBREAKABLE = re.compile(r" *(?:[!-˿]+|.)[、。）]*")

_PHRASES: language.Phrasebook = {
    "method": ("Method", "方法"),
    "standardized": ("standardized", "標準化あり"),
    "unstandardized": ("not standardized", "標準化なし"),
    "backend": ("backend {}", "バックエンド {}"),
    "oriented": ("oriented by {}", "{} と正の相関になる向き"),
    "kept": ("{} kept", "主成分 {} 個"),
    "drop": ("{:,} with missing values dropped", "欠損のある {:,} 行を除外"),
    "mean": ("{:,} missing values filled with the mean", "欠損 {:,} 個を平均で補完"),
    "iterative": ("{:,} missing values filled from the components", "欠損 {:,} 個を主成分から補完"),
    "blanks": (" ({:,} missing)", " (欠損 {:,} 個)"),
    "more": ("and {:,} more", "ほか {:,} 件"),
    "first_of": ("first {} of {:,} components", "全 {1:,} 成分のうち最初の {0} 成分"),
}


def render(account: Account, findings: Findings, lang: str = "en", bar: str = "█") -> str:
    words = language.terms(lang) | language.translate(_PHRASES, lang)
    sections = [
        _facts(account, findings, words, lang),
        _eigenvalues(findings, words, bar),
        _loadings(account, findings, words),
        *(_paragraph(note.text, _WIDTH) for note in notes(account, findings, lang)),
    ]
    return "\n\n".join("\n".join(line.rstrip() for line in section) for section in sections)


def render_section(section: Section) -> str:
    parts = []
    for block in section.blocks:
        if isinstance(block, Paragraph):
            parts.append(_paragraph(block.text, _WIDTH))
        elif isinstance(block, Facts):
            indent = 2 + max(width(name) for name, _ in block.items)
            parts.append(
                [
                    _padded("" if number else name, indent) + line
                    for name, value in block.items
                    for number, line in enumerate(_paragraph(value, _WIDTH - indent))
                ]
            )
        elif isinstance(block, Table):
            rows = [
                [_shortened(name, _NAME_WIDTH), *(cell.text for cell in cells)] for name, cells in block.rows
            ]
            parts.append([block.caption] * bool(block.caption) + table([block.header, *rows]))
    return f"[{section.title}]\n" + "\n\n".join(map("\n".join, parts))


def width(text: str) -> int:
    """How many cells of a terminal the text takes."""
    return sum(
        0
        if unicodedata.category(char) in ("Mn", "Me", "Cf")
        else 1 + (unicodedata.east_asian_width(char) in "WF")
        for char in text
    )


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Rows of cells in columns: the first flush left, the others flush right."""
    widths = [max(map(width, cells)) for cells in zip(*rows, strict=True)]
    return [
        "  ".join(
            " " * (size - width(cell)) + cell if field else _padded(cell, size)
            for field, (cell, size) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    ]


def _facts(account: Account, findings: Findings, words: dict[str, str], lang: str) -> Iterator[str]:
    def names(columns: Sequence[Hashable]) -> list[str]:
        blanks = {name: words["blanks"].format(count) for name, count in account.supplementary_blanks.items()}
        return _abridged([_name(name, account, 60) + blanks.get(name, "") for name in columns], _NAMES, words)

    sources = [
        printable(f"{name} ({language.reading(facts, lang)})" if facts else name)
        for name, facts in account.readings or [(account.source, [])]
    ]
    rows = [words["rows_used_of"].format(used=account.rows_used, read=account.rows_read)]
    if account.missing_counts:
        dropped, blanks = account.rows_read - account.rows_used, sum(account.missing_counts.values())
        rows.append(words["drop"].format(dropped) if dropped else words[account.missing].format(blanks))
    aside = [
        f"{printable(name, 60)} ({words[role]})" for name, role in account.roles.items() if role in SET_ASIDE
    ]
    method = [
        words["standardized" if account.standardize else "unstandardized"],
        f"ddof {account.ddof:g}",
        words["kept"].format(findings.kept),
        *([] if account.orient is None else [words["oriented"].format(printable(account.orient))]),
        words["backend"].format(account.backend),
    ]
    facts = {
        "source": _abridged(sources, _FILES, words),
        "rows": rows,
        "active": names(account.active),
        "supplementary": names(account.named("supplementary")),
        "label": names(account.named("label")),
        "weights": names(account.named("weights")),
        "set_aside": _abridged(aside, _NAMES, words),
        "method": method,
    }
    indent = 2 + max(width(words[key]) for key, items in facts.items() if items)
    for key, items in facts.items():
        for number, line in enumerate(_wrapped(items, _WIDTH - indent)):
            yield _padded("" if number else words[key], indent) + line


def _eigenvalues(findings: Findings, words: dict[str, str], bar: str) -> list[str]:
    count = len(findings.eigenvalues)
    shown = _how_many(count, _COMPONENTS)
    if shown < findings.kept <= min(count - 1, 2 * _COMPONENTS[1]):
        shown = findings.kept
    rows = [[words[key] for key in ("component", "eigenvalue", "ratio", "cumulative")]]
    rows += [
        [
            f"PC{j + 1}",
            _number(findings.eigenvalues[j]),
            f"{findings.ratios[j]:.2%}",
            f"{findings.cumulative[j]:.2%}",
        ]
        for j in range(shown)
    ]
    bars = ["", *(bar * round(_BAR_WIDTH * float(ratio)) for ratio in findings.ratios[:shown])]
    lines = [f"{line}  {blocks}" for line, blocks in zip(table(rows), bars, strict=True)]
    return lines + [words["more"].format(count - shown)] * (shown < count)


def _loadings(account: Account, findings: Findings, words: dict[str, str]) -> list[str]:
    shown = _how_many(findings.kept, _LOADED_COMPONENTS)

    def rows(names: Sequence[Hashable], loadings: Any) -> list[list[str]]:
        count = _how_many(len(names), _COLUMNS)
        body = [
            [
                _name(name, account, _NAME_WIDTH),
                *("" if math.isnan(x) else f"{x:z7.4f}" for x in values[:shown]),
            ]
            for name, values in zip(names[:count], loadings, strict=False)
        ]
        return body + [[words["more"].format(len(names) - count), *[""] * shown]] * (count < len(names))

    cells = [
        [words["loadings"], *(f"PC{j + 1}" for j in range(shown))],
        *rows(account.active, findings.loadings),
    ]
    supplement = findings.supplement
    if supplement.numbers:
        cells += [
            [f"[{words['supplementary']}]", *[""] * shown],
            *rows(supplement.numbers, supplement.loadings),
        ]
    return table(cells) + [f"({words['first_of'].format(shown, findings.kept)})"] * (shown < findings.kept)


def _name(column: Hashable, account: Account, limit: int) -> str:
    text = _shortened(printable(column), limit)
    return f"log10({text})" if column in account.logged else text


def _shortened(text: str, limit: int) -> str:
    if width(text) > limit:
        # Long names tend to differ at one end or the other.
        keep = min(limit // 2, len(text))
        while width(short := f"{text[:keep]}…{text[-keep:]}") > limit:
            keep -= 1
        return short
    return text


def _number(value: float) -> str:
    return f"{value:.4f}" if value == 0 or 1e-3 <= value < 1e9 else f"{value:.2e}"


def _how_many(count: int, limits: tuple[int, int]) -> int:
    return count if count <= limits[0] else limits[1]


def _abridged(items: list[str], limits: tuple[int, int], words: dict[str, str]) -> list[str]:
    shown = _how_many(len(items), limits)
    return items[:shown] + [words["more"].format(len(items) - shown)] * (shown < len(items))


def _wrapped(items: Sequence[str], limit: int) -> list[str]:
    lines = list(items[:1])
    for item in items[1:]:
        if width(f"{lines[-1]}, {item},") > limit:
            lines[-1] += ","
            lines.append(item)
        else:
            lines[-1] += f", {item}"
    return lines


def _paragraph(text: str, limit: int) -> list[str]:
    lines = [""]
    for piece in _UNBREAKABLE.findall(text):
        if lines[-1] and width(lines[-1] + piece) > limit:
            lines.append(piece.lstrip(" "))
        else:
            lines[-1] += piece
    return lines


def _padded(text: str, size: int) -> str:
    return text + " " * (size - width(text))
