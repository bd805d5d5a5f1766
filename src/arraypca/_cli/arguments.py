"""The command line's grammar."""

import argparse
import os
from collections.abc import Sequence
from typing import Any, NoReturn

from .._config import backend_name
from .._version import __version__

EXAMPLES = ("breast_cancer", "iris", "wine")
LIST_OPTIONS = ("columns", "supplementary", "log10")
_MISSING_RULES = ("error", "drop", "mean", "iterative")
_DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " ", "pipe": "|"}
_DECIMALS = {"point": ".", "comma": ",", ".": ".", ",": ","}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today would break when a flag is added.
        super().__init__(allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"arraypca: error: {message} (see {self.prog} --help)\n")


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _Parser(prog="arraypca", description="Principal component analysis of tables.")
    parser.add_argument(
        "--version", action="version", version=f"arraypca {__version__}", help="show the version and exit"
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")

    analyze = command("analyze", "analyse a table and print eigenvalues and loadings")
    _add_analyze(analyze)
    _add_transform(command("transform", "write the scores of new rows to standard output, as CSV"))
    _add_run(command("run", "run a Python program with arraypca in the place of scikit-learn's PCA classes"))
    command("backends", "list the backends that are usable here, and why the others are not")

    # argparse takes only the first run of file names, not those after a flag.
    arguments, rest = parser.parse_known_args(argv)
    unknown = [word for word in rest if (word.startswith("-") and word != "-") or "files" not in arguments]
    if unknown:
        commands.choices[arguments.command].error(f"unrecognized arguments: {' '.join(unknown)}")
    if rest:
        arguments.files += rest
    if arguments.command == "analyze":
        _settle_input(arguments, analyze)
    elif arguments.command == "run":
        _settle_program(arguments, commands.choices["run"])
    return arguments


def _add_analyze(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", metavar="FILE", help="several make one table; - is standard input"
    )
    parser.add_argument("--example", choices=EXAMPLES, help="analyse a built-in data set instead")

    add = parser.add_argument_group("columns (separate several with spaces or commas)").add_argument
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "COLUMN"}
    add("--columns", **several, help="the active columns (default: all other numeric ones)")
    add("--label", metavar="COLUMN", help="names the rows")
    add("--supplementary", **several, help="related to the components, without shaping them")
    add("--color", metavar="COLUMN", help="supplementary, and colours the plots")
    add("--log10", **several, help="replaced by their logarithm")
    add("--weights", metavar="COLUMN", help="how many times each row counts")

    add = parser.add_argument_group("method").add_argument
    add(
        "-k",
        "--n-components",
        type=_count_or_share,
        metavar="K",
        help="how many to keep: a count, a share such as 0.8, parallel or kaiser",
    )
    add(
        "--standardize",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="scale columns to variance 1",
    )
    add("--ddof", type=int, default=1, metavar="N", help="variances divide by rows - N (default: 1)")
    add("--missing", choices=_MISSING_RULES, default="error", help="what to do about blanks (default: error)")
    add("--orient", metavar="COLUMN", help="turn each component to correlate positively with this")
    _add_backend(add)

    add = parser.add_argument_group("reading the result").add_argument
    add("--rotate", choices=("varimax", "promax"), help="also show the kept components rotated")
    add("--bootstrap", type=int, metavar="N", help="95%% intervals from N resamples, such as 1000")
    add("--diagnostics", action="store_true", help="how many to keep, KMO, Bartlett's test and unusual rows")

    add = parser.add_argument_group("output").add_argument
    add("--lang", choices=("en", "ja"), default="en", help="of the screen, the plots and the report")
    add("--json", action="store_true", help="print a JSON object instead of the screen")
    add("--out", type=_path, metavar="DIR", help="write the tables as CSV, and the plots")
    add("--report", type=_path, metavar="FILE", help="write a self-contained HTML report")
    add("--save", type=_path, metavar="FILE", help="save the model, for `arraypca transform`")
    _add_reading(parser)


def _add_transform(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file written by `arraypca analyze --save`")
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="several make one table; - is standard input"
    )
    parser.add_argument(
        "--missing", choices=_MISSING_RULES, help="what to do about blanks (default: as analysed)"
    )
    _add_backend(parser.add_argument)
    _add_reading(parser)


def _add_backend(add: Any) -> None:
    add("--backend", metavar="NAME", help="where the work runs: see `arraypca backends`")


def _add_reading(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading (worked out from the file unless given)").add_argument
    add("--encoding", metavar="NAME", help="such as utf-8 or cp932")
    add(
        "--delimiter",
        type=_delimiter,
        metavar="CHAR",
        help="comma, semicolon, tab, space, pipe or a character",
    )
    add("--decimal", type=_decimal, metavar="MARK", help="point or comma")
    add("--header", type=_line_number, metavar="LINE", help="the line with the column names; 0 for none")
    add("--row-names", action=argparse.BooleanOptionalAction, help="whether each row starts with its name")
    add("--sheet", metavar="NAME", help="the worksheet of an xlsx file")


def _add_run(parser: argparse.ArgumentParser) -> None:
    parser.usage = "arraypca run [--backend NAME] (SCRIPT | -m MODULE) [ARGUMENT ...]"
    parser.add_argument("--backend", metavar="NAME", help="where the work runs, such as numpy, cupy or auto")
    parser.add_argument("-m", dest="is_module", action="store_true", help="the program is a module")
    parser.add_argument("program", nargs=argparse.REMAINDER, help="the program, and then its own arguments")


def _settle_program(arguments: argparse.Namespace, parser: argparse.ArgumentParser) -> None:
    if arguments.program[:1] == ["--"]:
        del arguments.program[0]
    if not arguments.program:
        parser.error("give a script, or -m and a module")
    if not arguments.is_module and not os.path.exists(arguments.program[0]):
        parser.error(f"there is no file {arguments.program[0]!r}. Give a Python script, or -m and a module")
    try:
        backend_name(arguments.backend)
    except ValueError as error:
        parser.error(str(error))


def _settle_input(arguments: argparse.Namespace, parser: argparse.ArgumentParser) -> None:
    if not arguments.files and not arguments.example:
        # In `--log10 price data.csv`, the list has swallowed the file.
        for values in filter(None, (getattr(arguments, name) for name in LIST_OPTIONS)):
            while len(values) > 1 and (values[-1] == "-" or os.path.exists(values[-1])):
                arguments.files.insert(0, values.pop())
    if bool(arguments.files) == bool(arguments.example):
        parser.error("give either a file (- for standard input) or --example")


def _count_or_share(text: str) -> int | float | str:
    if text in ("parallel", "kaiser"):
        return text
    try:
        value = int(text) if text.isdecimal() else float(text)
    except ValueError:
        value = 0
    if value <= 0 or not (isinstance(value, int) or value < 1):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a count such as 2, a share such as 0.8, parallel or kaiser"
        )
    return value


def _path(text: str) -> str:
    if not text:
        raise argparse.ArgumentTypeError("the name is empty")
    return text


def _delimiter(text: str) -> str:
    char = _DELIMITERS.get(text, text)
    if len(char) != 1 or char in '"\r\n':
        raise argparse.ArgumentTypeError(
            f"{text!r} is not comma, semicolon, tab, space, pipe or one character"
        )
    return char


def _decimal(text: str) -> str:
    if text not in _DECIMALS:
        raise argparse.ArgumentTypeError(f"{text!r} is neither point nor comma")
    return _DECIMALS[text]


def _line_number(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a line number; 0 says that there is no header")
    return int(text)
