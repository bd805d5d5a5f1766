"""Finding a font for the characters that matplotlib's own lacks, Japanese above all."""

from collections.abc import Iterable
from functools import cache

from matplotlib import font_manager
from matplotlib.text import Text

from ...._errors import warn

# Tried first, because Chinese and Korean fonts cover the same characters in other shapes.
_JAPANESE_FAMILIES = (
    "Noto Sans CJK JP",
    "Noto Sans JP",
    "Source Han Sans JP",
    "Hiragino Sans",
    "Hiragino Kaku Gothic ProN",
    "Yu Gothic",
    "Meiryo",
    "IPAexGothic",
    "IPAPGothic",
    "IPAGothic",
    "TakaoGothic",
    "VL Gothic",
    "MS Gothic",
)
_PLACEHOLDER = "□"


def make_legible(texts: Iterable[Text], *, drawn_here: bool) -> None:
    """Show each text as written: never as a formula, and in a font that has its characters."""
    texts = list(texts)
    for text in texts:
        text.set_parse_math(False)
        text.set_usetex(False)
    lacking = [(text, missing) for text in texts if (missing := _missing_from(text))]
    if not lacking:
        return
    families, uncovered = _fallback_families(frozenset().union(*(missing for _, missing in lacking)))
    uncovered = uncovered if drawn_here else frozenset()
    placeholders = dict.fromkeys(map(ord, uncovered), _PLACEHOLDER)
    for text, _ in lacking:
        text.set_fontfamily([*text.get_fontfamily(), *families])
        # matplotlib would draw boxes too, but with a warning for each character at every draw.
        text.set_text(text.get_text().translate(placeholders))
    if uncovered:
        warn(
            "No installed font can draw some characters in the plots, so they appear as boxes. "
            "Install a font that has them. For Japanese: Noto Sans CJK JP "
            "(on Debian and Ubuntu, `apt install fonts-noto-cjk`)."
        )


def _missing_from(text: Text) -> frozenset[str]:
    missing = frozenset(char for char in text.get_text() if not char.isascii())
    installed = set(font_manager.get_font_names()) if missing else set()
    for position, family in enumerate(text.get_fontfamily() if missing else ()):
        if position == 0 or family in installed:
            properties = text.get_fontproperties().copy()
            properties.set_family([family])
            missing -= _characters(font_manager.findfont(properties))
    return missing


def _fallback_families(wanted: frozenset[str]) -> tuple[list[str], frozenset[str]]:
    """Installed families that draw `wanted` between them, and the characters that none draws."""
    _register_new_fonts()
    installed = _installed_families()
    families = []
    for family in [name for name in _JAPANESE_FAMILIES if name in installed] + sorted(installed):
        if wanted and (drawn := wanted & _characters(installed[family])):
            families.append(family)
            wanted -= drawn
    return families, wanted


def _installed_families() -> dict[str, str]:
    """Each family's upright font file. The last-resort fonts claim every character, and draw boxes."""
    return {
        font.name: font.fname
        for font in font_manager.fontManager.ttflist
        if font.style == "normal" and "lastresort" not in font.name.lower().replace(" ", "")
    }


@cache
def _register_new_fonts() -> None:
    """matplotlib lists the system's fonts once and keeps the list on disk, so it misses later installs."""
    known = {font.fname for font in font_manager.fontManager.ttflist}
    for path in sorted(set(font_manager.findSystemFonts()) - known):
        try:
            font_manager.fontManager.addfont(path)
        except (OSError, RuntimeError):  # Bitmap and damaged fonts, which matplotlib skips as well.
            continue


@cache
def _characters(path: str) -> frozenset[str]:
    try:
        return frozenset(map(chr, font_manager.get_font(path).get_charmap()))
    except (OSError, RuntimeError):  # Removed since matplotlib listed it.
        return frozenset()
