"""The command line's grammar."""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from .._config import backend_name
from .._version import __version__
from .presentation import LISTS, add_presentation
from .wildcards import CHOOSER, has_wildcards, matches

EXAMPLES = ("breast_cancer", "iris", "wine")
LIST_OPTIONS = ("columns", "exclude", "supplementary", "categorical", "log10", "log1p", "supplementary_rows")
_MISSING_RULES = ("error", "drop", "mean", "iterative", "pairwise")
_ROTATIONS = ("varimax", "promax", "oblimin")
_DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " ", "pipe": "|"}
_FILES = "or a folder of Parquet; several, or *.csv, make one table; FILE::NAME chooses an array; - is standard input"
_MOST_SKIPPED = 1_000_000
_DECIMALS = {"point": ".", "comma": ",", ".": ".", ",": ","}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today would break when a flag is added.
        super().__init__(allow_abbrev=False, **settings)
        # Before Python 3.14, -1,-2 and -1e30 would be taken for flags.
        self._negative_number_matcher = re.compile(r"-\.?\d")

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
    _add_transform(command("transform", "write the scores of new rows, as CSV, Parquet or npy"))
    _add_run(command("run", "run a Python program with arraypca in the place of scikit-learn's PCA classes"))
    command("backends", "list the backends that are usable here, and why the others are not")

    # argparse takes only the first run of file names, not those after a flag.
    arguments, rest = parser.parse_known_args(argv)
    unknown = [word for word in rest if (word.startswith("-") and word != "-") or "files" not in arguments]
    if unknown:
        commands.choices[arguments.command].error(f"unrecognized arguments: {' '.join(unknown)}")
    arguments.words = sys.argv[1:] if argv is None else list(argv)
    if rest:
        arguments.files += rest
    if arguments.command == "analyze":
        _settle_input(arguments, analyze)
    elif arguments.command == "transform" and arguments.dtype and _is_csv(arguments.out):
        commands.choices["transform"].error(
            "--dtype does not apply to CSV. Give --out NAME.parquet or NAME.npy"
        )
    elif arguments.command == "run":
        _settle_program(arguments, commands.choices["run"])
    return arguments


def _add_analyze(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help=_FILES)
    parser.add_argument("--example", choices=EXAMPLES, help="analyse a built-in data set instead")

    add = parser.add_argument_group(
        "columns (separate several with spaces or commas; FIRST:LAST is a range)"
    ).add_argument
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "COLUMN"}
    add("--columns", **several, help="the active columns (default: all other numbers); text is categories")
    add("--exclude", **several, help="left out")
    add("--label", metavar="COLUMN", help="names the rows")
    add("--supplementary", **several, help="related to the components, without shaping them")
    add("--categorical", **several, help="numeric codes, related to the components as categories")
    add("--color", metavar="COLUMN", help="supplementary, and colours the plots")
    add("--log10", **several, help="replaced by their logarithm")
    add(
        "--log1p",
        nargs="*",
        action="extend",
        metavar="COLUMN",
        help="replaced by ln(1 + x); alone, every active column",
    )
    add("--weights", metavar="COLUMN", help="how many times each row counts")
    add(
        "--weight-kind",
        choices=("counts", "sampling"),
        help="what the weights are, for the size of the sample",
    )
    add("--transpose", action="store_true", help="swap rows and columns, after --label and --exclude")

    add = parser.add_argument_group("rows").add_argument
    add(
        "--supplementary-rows",
        nargs="+",
        action="extend",
        metavar="LABEL",
        help="placed without shaping the components",
    )
    add(
        "--n-observations",
        type=_sample_size,
        metavar="N",
        help="the table is a correlation or covariance matrix of N rows, or of an unknown number",
    )
    add(
        "--diagonal",
        choices=("variances", "deviations", "ones"),
        help="what the diagonal of that matrix holds",
    )
    add(
        "--as-is",
        action="store_true",
        help="take the table literally: keep totals and counters, and ask nothing",
    )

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
    add("--ranks", action="store_true", help="analyse ranks, and so Spearman's correlations")
    add("--ddof", type=int, default=1, metavar="N", help="variances divide by rows - N (default: 1)")
    add("--missing", choices=_MISSING_RULES, default="error", help="what to do about blanks (default: error)")
    add("--orient", metavar="COLUMN", help="turn each component to correlate positively with this")
    _add_backend(add)

    add = parser.add_argument_group("reading the result").add_argument
    add("--rotate", choices=_ROTATIONS, help="also show them rotated; without -k, as -k parallel")
    add("--normalize", action=argparse.BooleanOptionalAction, default=True, help="Kaiser's, in the rotation")
    add("--bootstrap", type=int, metavar="N", help="95%% intervals from N resamples, such as 1000")
    add("--diagnostics", action="store_true", help="how many to keep, KMO, Bartlett's test and unusual rows")

    add = parser.add_argument_group("output").add_argument
    add(
        "--lang",
        choices=("en", "ja"),
        default="en",
        help="of the screen, the plots, the report and the workbook",
    )
    add("--json", action="store_true", help="print a JSON object instead of the screen")
    add("--out", type=_path, metavar="DIR", help="write the tables as CSV, and the plots")
    add("--report", type=_path, metavar="FILE", help="write a self-contained HTML report")
    add("--workbook", type=_path, metavar="FILE", help="write the tables as one xlsx file")
    add("--save", type=_path, metavar="FILE", help="save the model, for `arraypca transform`")
    add_presentation(parser)
    _add_reading(parser)


def _add_transform(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file written by `arraypca analyze --save`")
    parser.add_argument("files", nargs="+", metavar="FILE", help=_FILES)
    parser.add_argument(
        "--missing", choices=_MISSING_RULES, help="what to do about blanks (default: as analysed)"
    )
    parser.add_argument(
        "--rotate",
        nargs="?",
        const=True,
        choices=_ROTATIONS,
        help="write only rotated scores; alone, as the analysis was shown",
    )
    parser.add_argument(
        "--standardize",
        action=argparse.BooleanOptionalAction,
        help="after the analysis of a matrix: by the new rows' own means and deviations",
    )
    _add_backend(parser.add_argument)
    add = parser.add_argument_group("output (CSV on standard output unless given)").add_argument
    add(
        "--out",
        type=_score_path,
        metavar="FILE",
        help="NAME.csv or NAME.parquet; or NAME.npy, with the IDs in NAME.ids.parquet",
    )
    add(
        "--dtype", choices=("float16", "float32", "float64"), help="of the scores in --out (default: float64)"
    )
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
    add(
        "--na-values",
        nargs="+",
        action="extend",
        metavar="VALUE",
        help="further words and numbers that mean missing; COLUMN=VALUE for some columns",
    )
    add("--below-limit", choices=("half", "zero", "missing"), help="what stands for a value such as <0.7")
    add(
        "--skip-lines",
        type=_line_numbers,
        action="extend",
        metavar="LINES",
        help="such as 2,3 or 2:9; -1 is the last line, and 0 is none",
    )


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
        for name in (*LIST_OPTIONS, *LISTS, "na_values"):
            values = getattr(arguments, name) or []
            while len(values) > (name not in ("log1p", "column_labels")) and _is_input(
                values[-1], name, arguments.files
            ):
                arguments.files.insert(0, values.pop())
    if bool(arguments.files) == bool(arguments.example):
        parser.error("give either a file (- for standard input) or --example")


def _is_input(word: str, option: str, later: list[str]) -> bool:
    if word == "-":  # It is also a common mark for a missing value.
        return option != "na_values" or not later
    if word.strip("*?") and has_wildcards(word):  # Alone, * or ? is a mark for a missing value.
        return not later or bool(matches(word))
    path = word if os.path.exists(word) else word.rpartition(CHOOSER)[0]
    # A column may be called as a folder is, so that counts only as the last word.
    return os.path.exists(path) and not (later and os.path.isdir(path))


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


def _sample_size(text: str) -> int | str:
    if text != "unknown" and not text.lstrip("-").isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is neither a number of rows nor unknown")
    return text if text == "unknown" else int(text)


def _path(text: str) -> str:
    if not text:
        raise argparse.ArgumentTypeError("the name is empty")
    return text


def _is_csv(out: str | None) -> bool:
    return out is None or out.lower().endswith(".csv")


def _score_path(text: str) -> str:
    if os.path.splitext(text)[1].lower() not in (".csv", ".parquet", ".npy"):
        raise argparse.ArgumentTypeError(f"{text!r} does not end in .csv, .parquet or .npy")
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


def _line_numbers(text: str) -> list[int]:
    numbers: list[int] = []
    for part in text.split(","):
        match = re.fullmatch(r" *(-?\d{1,9})(?::(-?\d{1,9}))? *", part)
        run = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not 0 < len(run) <= _MOST_SKIPPED or run[0] < 0 <= run[-1]:
            raise argparse.ArgumentTypeError(
                f"{part!r} is not a line number such as 2 or -1, nor a range such as 2:9 or -3:-1 of at most "
                f"{_MOST_SKIPPED:,} lines"
            )
        numbers += run
    return numbers
