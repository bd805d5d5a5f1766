"""`arraypca analyze`."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from .. import _store
from .._analysis.analysis import record_of
from .._analysis.analyze import analyze
from .._analysis.diagnostics.requested import RequestedChecks, run_checks
from .._analysis.fitted import Fitted
from .._analysis.output import json_object, terminal
from .._analysis.output.paths import checked_output
from .._analysis.saved import as_saved
from .._tables.messages import find_column, printable
from .._tables.table import Table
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
        fitted = record_of(analysis)
        checks = run_checks(fitted, arguments.rotate, arguments.bootstrap, diagnostics=arguments.diagnostics)
        _write_outputs(fitted, checks, arguments, color)
        output = (
            json_object.render(fitted, checks) if arguments.json else _as_text(fitted, checks, arguments.lang)
        )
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
        from .._analysis.output.folder import FILE_NAMES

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


def _write_outputs(fitted: Fitted, checks: RequestedChecks, arguments: Namespace, color: Any) -> None:
    def prepared(name: str) -> Path:
        path = Path(name).expanduser()
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    if arguments.save is not None:
        _store.write(prepared(arguments.save), as_saved(fitted))
    if arguments.out is not None:
        from .._analysis.output.folder import write_folder

        write_folder(fitted, checks, prepared(arguments.out), color, arguments.lang)
    if arguments.report is not None:
        from .._analysis.output import report

        report.write(report.render(fitted, checks, color, arguments.lang), prepared(arguments.report))


def _as_text(fitted: Fitted, checks: RequestedChecks, lang: str) -> str:
    def printed(char: str, otherwise: str) -> str:
        return char if char.encode(sys.stdout.encoding or "ascii", "ignore") else otherwise

    summary = terminal.render(fitted, lang, printed("█", "#"))
    sections = terminal.render_checks(fitted, checks, lang)
    return "\n\n".join([summary, *(section.replace("T²", "T" + printed("²", "2")) for section in sections)])
