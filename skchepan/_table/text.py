"""Numbers and ISO dates that are written as text, as `read_csv` leaves them."""

import datetime
import re
from collections.abc import Callable, Collection
from typing import Any

_MONTH = re.compile(r"\d{4}-\d\d")
_NO_VALUE = {
    *("", "-", "--", ".", "?", "#n/a", "<na>", "n/a", "na", "nan", "nat"),
    *("missing", "none", "null", "unknown"),
}
# Fewer values than this are learnt as well as categories, and the word with them.
_LEAST_VALUES = 20


def means_missing(text: str) -> bool:
    """Tell whether text is a usual way to write that a number or a time is not known."""
    return text.strip().lower() in _NO_VALUE


def as_number(text: str) -> float | None:
    """Return the number that text spells, if it spells one."""
    try:
        return float(text)
    except ValueError:
        return {"True": 1.0, "False": 0.0}.get(text)


def as_time(text: str) -> datetime.datetime | None:
    """Return the time that text spells in ISO 8601, with its offset, if it spells one.

    The parsers of pandas, polars and Arrow each refuse other forms, and drop the offset.
    """
    text = text.strip()
    try:
        return datetime.datetime.fromisoformat(f"{text}-01" if _MONTH.fullmatch(text) else text)
    except ValueError:
        return None


def are_times(distinct: Collection[str]) -> bool:
    """Tell whether these are all ISO dates, but for gaps, or for one word among many dates."""
    # Without its dashes, a date cannot be told from an id.
    words = _words(distinct, lambda text: as_time(text) if _MONTH.match(text.strip()) else None)
    if words is None or all(map(means_missing, distinct)):
        return False
    return not words or len(distinct) > _LEAST_VALUES


def are_numbers_and_a_word(distinct: Collection[Any]) -> bool:
    """Tell whether a word such as "n/a" is all that keeps many numbers from being read as such.

    Numerals with no word among them were kept as text on purpose, as postcodes are.
    """
    texts = [value for value in distinct if isinstance(value, str)]
    if len(distinct) <= _LEAST_VALUES or (words := _words(texts, as_number)) is None:
        return False
    return bool(words) or len(texts) < len(distinct) or any(map(means_missing, texts))


def _words(texts: Collection[str], read: Callable[[str], Any]) -> list[str] | None:
    """Return the texts that are neither readable nor gaps, or None if there are several."""
    words: list[str] = []
    for text in texts:
        if read(text) is None and not means_missing(text):
            if words:
                return None
            words.append(text)
    return words
