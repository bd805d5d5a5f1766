"""Numbers as people type them: with a unit, a mark for the sign, a flag, or as a limit of detection."""

import re
from typing import NamedTuple

CURRENCIES = "$€£¥₹₩円"
# A spreadsheet's words for a value that it could not compute.
ERRORS = frozenset(["#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"])
_TYPED = re.compile(
    rf"""
    (?P<bracket>\()? (?P<before>[-+▲△–])? \ ?
    (?P<currency>[{CURRENCIES}]|(?:US|[ACR])\$|CHF|EUR|GBP|USD)? \ ? (?P<inner>[-(])?
    (?P<digits>\.?\d(?:[\d.,'’\ ]*\d)?(?:[eE][+-]?\d+)?) (?P<after>-)? \ ?
    (?P<unit>[%‰{CURRENCIES}]|°[CF]?|[mµun]?g/[dm]?[lL]|[kmµ]?g|lbs?|oz|pp[mb]|min|[mµun]s|[kcmµn]?m|ft|m?[lL]|k?Hz|k?Wh?|
        bn|CHF|EUR|GBP|USD)? (?P<close>\)%?)?
    # Stars of significance, or the letters with which statistical offices flag breaks, estimates and the like.
    (?P<flag>\*{{1,3}}|[†‡]|(?<=\ )[bcdefnprsuz]{{1,3}})?
    """,
    re.VERBOSE,
)
_ACCOUNTING_ZERO = re.compile(rf"^([{CURRENCIES}]) *-$")
_BELOW_LIMIT = re.compile(
    r"(?:<=?|≤) ?(?:(?P<limit>[\d.,]+(?:[eE][+-]?\d+)?)|[A-Za-z]{2,4})|B(?:DL|L[DQ]|QL)"
)


class Typed(NamedTuple):
    digits: str
    is_negative: bool
    unit: str
    #: Whether the sign is written in another way than by a hyphen before the number.
    has_odd_sign: bool
    has_flag: bool


def take_apart(text: str) -> Typed | None:
    """None unless the text has the form of a number. Whether its digits make one is left to the caller."""
    match = _TYPED.fullmatch(_ACCOUNTING_ZERO.sub(r"\g<1>0", text))
    if match is None or (match["currency"] and match["unit"]):
        return None
    signs = [sign for sign in match.group("bracket", "before", "inner", "after") if sign]
    if len(signs) > 1 or bool(match["close"]) != (signs == ["("]):
        return None
    # 2- is a grade.
    if match["after"] and len(match["digits"]) == 1:
        return None
    is_negative = signs not in ([], ["+"])
    has_odd_sign = is_negative and (signs[0] not in "-–" or bool(match["after"]))
    unit = match["currency"] or match["unit"] or (match["close"] or "")[1:]
    return Typed(match["digits"], is_negative, unit, has_odd_sign, bool(match["flag"]))


def is_currency(unit: str) -> bool:
    return unit[-1] in CURRENCIES or (unit.isupper() and len(unit) == 3)


def limit_in(text: str) -> str | None:
    """For a value below a limit of detection: the limit, or "" if it is not stated."""
    match = _BELOW_LIMIT.fullmatch(text)
    return match and (match["limit"] or "")
