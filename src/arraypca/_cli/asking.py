"""The command that answers the questions about a table."""

import sys
from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from .._analysis.findings import UnsettledError
from .._analysis.tables.numbers import typed_code
from .._analysis.tables.text.skipping import spelled
from .._errors import shell_word


@contextmanager
def answered_by_command(arguments: Namespace) -> Iterator[None]:
    try:
        yield
    except UnsettledError as error:
        message = " ".join([error.questions, *getattr(error, "__notes__", ())])
        if error.answers:
            flags = [word for name, value in error.answers.items() for word in _flag(name, value)]
            command = " ".join(map(shell_word, ["arraypca", *_with_files_first(arguments), *flags]))
            message += f"\n{error.lead_in}, run:\n  {command}"
            if sys.platform == "win32" and {*"$`"} & {*command}:
                message += "\nIn PowerShell, put ` before each $ and each `."
        raise ValueError(message) from None


def _with_files_first(arguments: Namespace) -> list[str]:
    """A list that has swallowed the file gives it back only if nothing is added to that list."""
    command, *words = (word for word in arguments.words if word != "--")
    files = [*([arguments.model] if "model" in arguments else []), *arguments.files]
    for name in files:
        # A flag's value may be spelled as a file is, and then follows that flag.
        places = [place for place, word in enumerate(words) if word == name]
        del words[min(places, key=lambda place: place > 0 and words[place - 1].startswith("-"))]
    return [
        command,
        *(f"./{name}" if name.startswith("-") and name != "-" else name for name in files),
        *words,
    ]


def _flag(name: str, value: Any) -> list[str]:
    flag = f"--{name.replace('_', '-')}"
    if value is True:
        return [flag]
    if name == "skip_lines":
        values = [spelled(sorted(value))]
    elif name == "na_values":
        values = [word for code in value for word in _codes(code)]
    else:
        values = [*map(str, value if isinstance(value, list) else [value])]
    if any(word.startswith("-") and not word[1:2].isdigit() for word in values):
        return [f"{flag}={word}" for word in values]
    return [flag, *values]


def _codes(code: Any) -> list[str]:
    if not isinstance(code, Mapping):
        return [typed_code(str(code))]
    if any(set(str(name)) & set(",:") for name in code):
        return [f"{name}={value}" for name, value in code.items()]
    return [f"{','.join(map(str, code))}={next(iter(code.values()))}"]
