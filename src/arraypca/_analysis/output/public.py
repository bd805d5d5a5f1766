"""A report or a workbook is passed on to readers who have neither the files nor the program."""

import re
from dataclasses import replace

from ..provenance import Provenance
from .document import Element, Facts, Paragraph

_SENTENCE_END = re.compile(r"(?<=\. )|(?<=。)")
_HINT = re.compile(r"[ (（]--[a-z]|[(（]-k[)）]|\w\(\)|^If that is wrong")


def without_hints(text: str) -> str:
    """The first sentence is the finding. Later ones may advise on options."""
    finding, *others = _SENTENCE_END.split(text)
    return "".join([finding, *(sentence for sentence in others if not _HINT.search(sentence))]).strip()


def for_readers(element: Element, provenance: Provenance) -> Element:
    if isinstance(element, Paragraph) and not element.is_quotable:
        return replace(element, text=without_hints(provenance.without_paths(element.text)))
    if isinstance(element, Facts) and element.are_sentences:
        return replace(element, items=[(name, without_hints(value)) for name, value in element.items])
    return element
