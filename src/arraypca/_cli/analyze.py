"""`arraypca analyze`."""

import sys
from argparse import Namespace
from contextlib import ExitStack, suppress
from inspect import signature
from pathlib import Path
from typing import Any

from .. import _store
from .._analysis.analyze import analyze, settled
from .._analysis.diagnostics.requested import RequestedChecks, run_checks
from .._analysis.fitted import Fitted
from .._analysis.naming import Naming, Rotating
from .._analysis.not_applicable import NotApplicableError
from .._analysis.output import json_object, terminal
from .._analysis.output.paths import REPORT, WORKBOOK, checked_output
from .._analysis.output.replacement import replacing_results
from .._analysis.saved import as_saved
from .._analysis.tables.files import Files
from .._analysis.tables.messages import find_column, printable
from .asking import answered_by_command
from .presentation import column_labels, flips, look_options, split
from .process import writing_output
from .reading import EXAMPLE_CLASSES, example, input_files, options_of, showing_progress


def run(arguments: Namespace) -> None:
    data = example(arguments.example) if arguments.example else input_files(arguments)
    inputs = data.paths if isinstance(data, Files) else []
    _check_outputs(arguments, inputs)
    options: dict[str, Any] = options_of(arguments, signature(analyze).parameters) | {"data": data}
    if arguments.log1p == []:
        options["log1p"] = True
    options["column_labels"] = column_labels(arguments.column_labels)
    options["flip"], options["names"], choice = flips(arguments.flip), split(arguments.names or []), None
    if arguments.rotate:
        choice = Rotating(arguments.rotate, arguments.normalize, Naming.of(options["flip"], options["names"]))
        options |= {"flip": (), "names": None}
    elif not arguments.normalize:
        raise ValueError("--no-normalize applies to a rotation. Give --rotate too, or leave it out.")
    options["color"] = color = arguments.color or EXAMPLE_CLASSES.get(arguments.example)
    needs_size = arguments.diagnostics or arguments.bootstrap is not None or arguments.ellipses == "mean"
    with showing_progress(), answered_by_command(arguments):
        look = _look(arguments)
        fitted = _fitted(options, needs_size, chooses=bool(choice) and not arguments.as_is)
        checks = run_checks(fitted, choice, arguments.bootstrap, diagnostics=arguments.diagnostics)
        if choice and any(choice.naming) and checks.rotated is None:
            raise ValueError(
                f"{checks.rotation} Without --rotate, --names and --flip mean the components themselves."
            )
        output = (
            json_object.render(fitted, checks) if arguments.json else _as_text(fitted, checks, arguments.lang)
        )
        look = look and look._replace(color=color and find_column(color, list(fitted.provenance.roles)))
        _check_outputs(arguments, inputs)  # One may have been opened meanwhile.
        _write_outputs(fitted, checks, arguments, look)
    with writing_output():
        if arguments.json:
            sys.stdout.buffer.write(output.encode() + b"\n")
        else:
            print(output)


def _fitted(options: dict[str, Any], needs_size: bool, *, chooses: bool) -> Fitted:
    """Rotating every component shows nothing, so unless a number is given, parallel analysis `chooses` if it can."""
    if chooses and options["n_components"] is None:
        with suppress(NotApplicableError):
            return settled(options | {"n_components": "parallel"}, needs_size=True)
    return settled(options, needs_size=needs_size)


def _look(arguments: Namespace) -> Any:
    """None if nothing is drawn, which spares importing matplotlib."""
    if arguments.out is None and arguments.report is None:
        return None
    from .._analysis.output.plots import Look

    return Look.of(vars(arguments) | look_options(arguments))


def _named_outputs(arguments: Namespace) -> list[str]:
    return [name for name in (arguments.save, arguments.report, arguments.workbook) if name is not None]


def _check_outputs(arguments: Namespace, inputs: list[Path]) -> None:
    """Refuse before the work starts what would fail, or destroy something, after it."""
    named = ((arguments.save, _store.SAVED_FILE), (arguments.report, REPORT), (arguments.workbook, WORKBOOK))
    files: list[tuple[Path, _store.Output | None]]
    files = [(Path(name).expanduser(), kind) for name, kind in named if name is not None]
    if arguments.out is not None:
        from .._analysis.output.folder import FILE_NAMES

        folder = Path(arguments.out).expanduser()
        if folder.exists() and not folder.is_dir():
            raise ValueError(f"--out {printable(folder)}: this is a file. Name a folder.")
        files += [(folder / name, None) for name in FILE_NAMES]  # Any that are not ours are moved aside.
    seen = set()
    for path, kind in files:
        checked_output(path, kind, inputs)
        _store.require_movable(path)
        if path.resolve() in seen:
            raise ValueError(f"{printable(path)} would be written twice. Give each output its own name.")
        seen.add(path.resolve())


def _write_outputs(fitted: Fitted, checks: RequestedChecks, arguments: Namespace, look: Any) -> None:
    paths = {name: Path(name).expanduser() for name in _named_outputs(arguments)}
    saved = None
    if arguments.save is not None:  # It may be refused, and then nothing is written.
        choice = checks.choice if checks.rotated else None
        saved = as_saved(fitted, choice, may_reveal_rows=arguments.labels == ["all"])
    # The folder changes last, and so only if all else has gone well.
    with ExitStack() as stack:
        if look is not None:
            from .._analysis.output import folder, plots, report
        if arguments.out is not None:
            out = Path(arguments.out).expanduser()
            draft = stack.enter_context(replacing_results(out, folder.FILE_NAMES))
            paper = plots.Paper(
                arguments.plot_format, arguments.plot_size, arguments.dpi, arguments.font_size
            )
            folder.write_folder(fitted, checks, draft, look, paper)
            places = {name: path.resolve() for name, path in paths.items()}
            paths |= {
                name: draft / path.name for name, path in places.items() if path.parent == out.resolve()
            }
        for path in paths.values():
            path.parent.mkdir(parents=True, exist_ok=True)
        if arguments.report is not None:
            report.write(report.render(fitted, checks, look), paths[arguments.report])
        if arguments.workbook is not None:
            from .._analysis.output.workbook import write_workbook

            write_workbook(fitted, checks, paths[arguments.workbook], arguments.lang, arguments.title)
        if saved is not None:
            _store.write(paths[arguments.save], saved)


def _as_text(fitted: Fitted, checks: RequestedChecks, lang: str) -> str:
    def printed(text: str, otherwise: str) -> str:
        return text if b"?" not in text.encode(sys.stdout.encoding or "ascii", "replace") else otherwise

    summary = terminal.render(fitted, lang, printed("█", "#"))
    sections = terminal.render_checks(fitted, checks, lang)
    text = "\n\n".join([summary, *sections])
    for ours, plain in (("T²", "T2"), ("η²", "eta2"), ("n − ", "n - ")):
        text = text.replace(ours, printed(ours, plain))
    return text
