import io
import os
import string

import pandas as pd
import pytest
from matplotlib import font_manager
from matplotlib.figure import Figure

from arraypca import analyze
from arraypca._analysis import findings, not_applicable
from arraypca._analysis.output.plots import fonts
from arraypca._analysis.output.wording import checks, plots, report, terminal, terms


@pytest.fixture
def players(rng):
    names = [f"髙橋　{chr(0x3042 + row)}" for row in range(20)]
    frame = pd.DataFrame(rng.standard_normal((20, 3)), names, ["身長", "体重", "年齢"])
    return analyze(frame.assign(守備=["投手", "野手"] * 10), 2)


@pytest.fixture
def japanese_font():
    if fonts._fallback_families(frozenset("固"))[1]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Japanese font is installed")


def rendered(plot, **options):
    """matplotlib warns of each character that it cannot draw, and warnings are errors."""
    ax = plot(Figure().add_subplot(), **options)
    ax.figure.savefig(io.BytesIO(), format="png")
    return ax


def test_an_installed_font_is_chosen(players, japanese_font):
    assert rendered(players.plot_scree, lang="ja").get_ylabel() == "寄与率"
    assert rendered(players.plot_scores, lang="ja", color="守備").get_title() == "主成分得点"
    assert rendered(players.plot_loadings).get_yticklabels()[0].get_text() == "身長"
    assert rendered(players.plot_influence, lang="ja").get_xlabel() == "ホテリングの T²"


def test_a_font_installed_after_matplotlib_is_found(players, japanese_font, monkeypatch):
    listed = [font for font in font_manager.fontManager.ttflist if "固" not in fonts._characters(font.fname)]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", listed)
    fonts._register_new_fonts.cache_clear()
    assert rendered(players.plot_circle, lang="ja").get_title().startswith("主成分負荷量")


def test_without_a_font_there_is_one_warning_with_the_remedy(players, monkeypatch):
    monkeypatch.setattr(fonts, "_installed_families", dict)
    for draw in (
        lambda: rendered(players.plot_biplot, color="守備"),
        lambda: rendered(players.plot_loadings),
    ):
        with pytest.warns(UserWarning, match="fonts-noto-cjk") as caught:
            draw()
        assert len(caught) == 1


def test_the_report_has_the_japanese_terms_even_without_a_font(players, monkeypatch):
    monkeypatch.setattr(fonts, "_installed_families", dict)
    page = players.to_html(lang="ja", rotate="varimax")
    for term in (
        'lang="ja"',
        "固有値",
        "寄与率",
        "累積寄与率",
        "主成分負荷量",
        "主成分得点",
        "バリマックス回転",
        "標本妥当性",
        ">身長</text>",
        ">主成分得点</text>",
    ):
        assert term in page
    assert "Eigenvalue" not in page


@pytest.mark.parametrize(
    "book",
    [
        terms.TERMS,
        findings.ACTS,
        not_applicable._REASONS,
        *(words.PHRASES for words in (checks, plots, report, terminal)),
    ],
)
def test_both_languages_take_the_same_fields(book):
    def fields(text):
        parts = string.Formatter().parse(text)
        return sorted((name.lstrip(string.digits), spec) for _, name, spec, _ in parts if name is not None)

    for english, japanese in book.values():
        assert fields(english) == fields(japanese)
