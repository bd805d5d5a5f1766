"""Putting the report's sections into its template."""

import base64
import hashlib
from collections.abc import Hashable
from importlib import resources
from pathlib import Path

import jinja2

from ...._store import replacing
from ...._tables.messages import printable
from ...diagnostics.requested import RequestedChecks
from ...fitted import Fitted
from ..plots.gallery import each_warning_once
from .sections import Contents


def render(fitted: Fitted, checks: RequestedChecks, color: Hashable | None, lang: str) -> str:
    """The whole page."""
    contents = Contents(fitted, checks, color, lang)
    with each_warning_once():
        sections = contents.sections()
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["kind"] = lambda element: type(element).__name__
    script = _asset("hover.js")
    return environment.from_string(_asset("page.html")).render(
        lang=lang,
        title=contents.words["analysis"],
        source=printable(fitted.provenance.source),
        sections=sections,
        style=_asset("page.css"),
        script=script,
        # The page's policy lets this one script run, and nothing be fetched.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def write(page: str, path: Path) -> None:
    with replacing(path) as file:
        file.write(page.encode(errors="backslashreplace"))


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")
