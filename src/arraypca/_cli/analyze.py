"""`arraypca analyze`."""

import json
import math
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from .._analysis import Analysis, analyze, screen
from .._analysis.messages import find_column, printable
from .._analysis.outputs import checked_output
from .._analysis.tables.base import Table
from .._analysis.trust.explanation import Extras
from . import extras as extra_output
from .arguments import LIST_OPTIONS
from .reading import EXAMPLE_CLASSES, open_example, open_input, showing_progress


def run(arguments: Namespace) -> None:
    table = open_example(arguments.example) if arguments.example else open_input(arguments)
    _check_outputs(arguments, table)
    lists = {name: _column_list(getattr(arguments, name), table) for name in LIST_OPTIONS}
    color = arguments.color or EXAMPLE_CLASSES.get(arguments.example)
    if color:
        lists["supplementary"] = [*(lists["supplementary"] or []), color]
        color = find_column(color, table.names)
    with showing_progress():
        analysis = analyze(
            table,
            arguments.n_components,
            standardize=arguments.standardize,
            ddof=arguments.ddof,
            label=arguments.label,
            weights=arguments.weights,
            missing=arguments.missing,
            orient=arguments.orient,
            backend=arguments.backend,
            **lists,
        )
        extras = Extras(analysis, arguments.rotate, arguments.bootstrap, arguments.diagnostics)
        _write_outputs(analysis, extras, arguments, color)
        output = _as_json(analysis, extras) if arguments.json else _as_text(analysis, extras, arguments.lang)
    if arguments.json:
        sys.stdout.buffer.write(output.encode() + b"\n")
    else:
        print(output)


def _column_list(values: list[str] | None, table: Table) -> list[str] | None:
    """Commas separate names, except in a name that the table has."""
    if values is None:
        return None
    parts = ([value] if find_column(value, table.names) is not None else value.split(",") for value in values)
    return [name for names in parts for name in names if name.strip()]


def _check_outputs(arguments: Namespace, table: Table) -> None:
    """Refuse before the work starts what would fail, or destroy something, after it."""
    files = [Path(name).expanduser() for name in (arguments.save, arguments.report) if name is not None]
    if arguments.out is not None:
        from .folder import FILE_NAMES

        folder = Path(arguments.out).expanduser()
        if folder.exists() and not folder.is_dir():
            raise ValueError(f"--out {printable(folder)}: this is a file. Name a folder.")
        files += [folder / name for name in FILE_NAMES]
    seen = set()
    for path in files:
        checked_output(path, table.files)
        if path.resolve() in seen:
            raise ValueError(f"{printable(path)} would be written twice. Give each output its own name.")
        seen.add(path.resolve())


def _write_outputs(analysis: Analysis, extras: Extras, arguments: Namespace, color: Any) -> None:
    def prepared(name: str) -> Path:
        path = Path(name).expanduser()
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    if arguments.save is not None:
        analysis.save(prepared(arguments.save))
    if arguments.out is not None:
        from .folder import write_folder

        write_folder(analysis, extras, prepared(arguments.out), color, arguments.lang)
    if arguments.report is not None:
        analysis._report(prepared(arguments.report), extras, color, arguments.lang)


def _as_text(analysis: Analysis, extras: Extras, lang: str) -> str:
    def printed(char: str, otherwise: str) -> str:
        return char if char.encode(sys.stdout.encoding or "ascii", "ignore") else otherwise

    summary = screen.render(analysis._account, analysis._findings, lang, printed("█", "#"))
    sections = extra_output.as_text(analysis, extras, lang)
    return "\n\n".join([summary, *(section.replace("T²", "T" + printed("²", "2")) for section in sections)])


def _as_json(analysis: Analysis, extras: Extras) -> str:
    account, findings = analysis._account, analysis._findings
    supplement = findings.supplement

    def numbers(values: Any) -> list[float | None]:
        return [None if math.isnan(value) else value for value in values.tolist()]

    content = {
        "rows_read": account.rows_read,
        "rows_used": account.rows_used,
        "columns": account.active,
        "n_components": findings.kept,
        "eigenvalues": findings.eigenvalues.tolist(),
        "ratios": findings.ratios.tolist(),
        "cumulative": findings.cumulative.tolist(),
        "loadings": findings.loadings.tolist(),
        "supplementary_loadings": dict(
            zip(supplement.numbers, map(numbers, supplement.loadings), strict=True)
        ),
        "roles": account.roles,
        "log10": account.logged,
        "missing": account.missing_counts,
        "backend": account.backend,
        "warnings": account.notes,
        **extra_output.as_json(analysis, extras),
    }
    text = json.dumps(content, ensure_ascii=False, allow_nan=False)
    # Left to itself, json escapes either all Japanese text or only some of the control characters.
    return (
        text if text.isprintable() else "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)
    )
