"""File names with * or ?. Windows' shells pass them on as typed, and others do if they are quoted."""

import glob
import os

from .process import is_standard_output

# As in _sources, whose import would load NumPy before `arraypca run` starts its program.
CHOOSER = "::"


def has_wildcards(word: str) -> bool:
    """A file may be called so, except on Windows."""
    path = word.rpartition(CHOOSER)[0] or word
    return _pattern(path) != glob.escape(path) and not (os.path.lexists(word) or os.path.lexists(path))


def matches(word: str) -> list[str]:
    path, chooser, name = word.rpartition(CHOOSER) if CHOOSER in word else (word, "", "")
    found = filter(_is_meant, glob.glob(_pattern(os.path.expanduser(path))))
    return [f"{each}{chooser}{name}" for each in sorted(found, key=lambda each: (each.casefold(), each))]


def _is_meant(path: str) -> bool:
    """Not the hidden file that Excel keeps beside an open workbook, nor the one just made for our output."""
    is_new_output = is_standard_output(path) and not os.path.getsize(path)
    return not (is_new_output or os.path.basename(path).startswith("~$"))


def expanded(words: list[str]) -> list[str]:
    names = []
    for word in words:
        found = matches(word) if has_wildcards(word) else [word]
        if not found:
            raise ValueError(f"No file matches {word}. Check the folder and the spelling.")
        names += found
    return names


def _pattern(path: str) -> str:
    """Brackets are common in names, and mean nothing to Windows."""
    return glob.escape(path).replace("[*]", "*").replace("[?]", "?")
