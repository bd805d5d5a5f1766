"""Putting the report's sections into its template."""

import base64
import hashlib
from importlib import resources
from pathlib import Path

import jinja2

from ...._store import replacing
from ...diagnostics.requested import RequestedChecks
from ...fitted import Fitted
from ..account import title_of
from ..paths import REPORT, warn_of_suffix
from ..plots import Look
from ..plots.gallery import each_warning_once
from .sections import Contents


def render(fitted: Fitted, checks: RequestedChecks, look: Look) -> str:
    """The whole page."""
    contents = Contents(fitted, checks, look)
    with each_warning_once():
        sections = contents.sections()
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["kind"] = lambda element: type(element).__name__
    script = _asset("hover.js") + _asset("choice.js")
    return environment.from_string(_asset("page.html")).render(
        lang=look.lang,
        title=title_of(fitted, look.lang, look.title),
        sections=sections,
        style=_asset("page.css"),
        script=script,
        # The page's policy lets this one script run, and nothing be fetched.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def write(page: str, path: Path) -> None:
    warn_of_suffix(path, "an HTML page", ".html", ".htm")
    with replacing(path, REPORT) as file:
        file.write(page.encode(errors="backslashreplace"))


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")
