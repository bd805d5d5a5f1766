"""The languages of the outputs."""

from collections.abc import Iterable, Mapping

LANGUAGES = ("en", "ja")

Phrasebook = Mapping[str, tuple[str, str]]
"""Each key's wording, in the order of `LANGUAGES`."""


def translate(phrasebook: Phrasebook, lang: str) -> dict[str, str]:
    """Every phrase of `phrasebook` in one language."""
    if lang not in LANGUAGES:
        raise ValueError(f"lang must be one of {', '.join(map(repr, LANGUAGES))}, not {lang!r}.")
    position = LANGUAGES.index(lang)
    return {key: wordings[position] for key, wordings in phrasebook.items()}


def joined(sentences: Iterable[str], lang: str) -> str:
    """Japanese has no space between them."""
    return ("" if lang == "ja" else " ").join(sentences)
