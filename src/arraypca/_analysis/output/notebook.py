"""An analysis and a rotation as tables in a notebook."""

import html
from typing import Any

from .. import frames
from ..diagnostics.rotation import Rotated
from ..fitted import Fitted
from ..tables.messages import printable
from . import terminal
from .notes import all_notes, findings

_MOST_ROWS, _MOST_COLUMNS = 40, 10


def of_analysis(fitted: Fitted) -> str:
    facts = "".join(
        f'<tr><th>{name}</th><td style="text-align:left">{html.escape(", ".join(items))}</td></tr>'
        for name, items in terminal.facts(fitted, "en").items()
    )
    return _shown(
        f"<table>{facts}</table>",
        _table("Eigenvalues", frames.summary(fitted)),
        _table("Loadings", frames.as_shown(fitted, frames.loadings(fitted))),
        _table("η²", frames.as_shown(fitted, frames.eta2(fitted)[len(fitted.loadings) :])),
        _table("Supplementary", frames.as_shown(fitted, frames.supplementary_loadings(fitted))),
        *(f"<p>{html.escape(note)}</p>" for note in all_notes(fitted)),
    )


def of_rotation(rotated: Rotated) -> str:
    solution = rotated.solution
    tables = {
        f"{rotated.choice.method.title()} rotation": frames.summary(solution),
        "Pattern" if rotated.is_oblique else "Loadings": frames.as_shown(solution, frames.loadings(solution)),
    }
    if rotated.is_oblique:
        tables |= {
            "Structure": frames.as_shown(solution, frames.structure(solution)),
            "Correlations": frames.component_correlations(solution),
        }
    return _shown(
        *map(_table, tables, tables.values()),
        *(f"<p>{html.escape(note.text)}</p>" for note in findings(solution, "en")),
    )


def _table(title: str, table: Any) -> str:
    if table.empty:
        return ""
    body = table.rename(index=printable).to_html(
        max_rows=_MOST_ROWS, max_cols=_MOST_COLUMNS, float_format=_number, border=0
    )
    return f"<h4>{title}</h4>{body}"


def _number(value: float) -> str:
    return f"{value:z.4f}" if abs(value) < 1e9 else f"{value:.3e}"


def _shown(*parts: str) -> str:
    # Without these classes, Jupyter would typeset what stands between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
