"""Putting the report's sections into its template."""

import base64
import hashlib
from collections.abc import Hashable
from importlib import resources
from typing import TYPE_CHECKING

import jinja2

from ..messages import printable
from ..plots.gallery import each_warning_once
from ..trust.explanation import Extras
from .sections import Contents

if TYPE_CHECKING:
    from ..result import Analysis


def render(analysis: "Analysis", extras: Extras, color: Hashable | None, lang: str) -> str:
    """The whole page."""
    contents = Contents(analysis, extras, color, lang)
    with each_warning_once():
        sections = contents.sections()
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    script = _asset("hover.js")
    return environment.from_string(_asset("page.html")).render(
        lang=lang,
        title=contents.words["analysis"],
        source=printable(analysis._account.source),
        sections=sections,
        style=_asset("page.css"),
        script=script,
        # The page's policy lets this one script run, and nothing be fetched.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")
