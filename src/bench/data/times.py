"""Times as people write them, read as seconds since 1970 in UTC."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
import pandas as pd
from dateutil import parser

_MONTH_NAME = re.compile(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d{1,2})[./ -]+(\d{1,2})[./, -]+(\d{4}|\d{2})(?![\d:])")
#: The parser would take GMT+1 for an hour behind, as POSIX does.
_BEFORE_OFFSET = re.compile(r"(GMT|UTC)(?=[+-])")
_PACKED_DATES = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
#: As seconds this is the year 5138, and as milliseconds 1973.
_MOST_SECONDS = 1e11
_LEAST_SECONDS = _MOST_SECONDS / 1000
#: A spreadsheet counts days: these are the years 1954 to 2119, and the day of 1970-01-01.
_SPREADSHEET_DAYS, _SPREADSHEET_EPOCH = (20_000, 80_000), 25_569
_EPOCH = pd.Timestamp(0, tz=UTC)


class TimeError(ValueError):
    """`text` is the value that could not be read."""

    def __init__(self, text: str, cause: str) -> None:
        super().__init__(f"the time {text[:40]!r} {cause}")
        self.text = text


def to_seconds(texts: Sequence[str], day_first: bool | None = None) -> np.ndarray:
    """Read the values of one column. They decide together whether 01/02/2020 begins with the day, unless told."""
    values = pd.Series(texts, dtype=object)
    seconds = _numbers(values)
    if seconds.isna().any() and len(small := values[seconds.abs() < _LEAST_SECONDS]):
        _written(values[seconds.isna()].iloc[0], None, day_first=False)  # what is no date at all is the first fault
        raise TimeError(small.iloc[0], "is a small number among dates, perhaps a spreadsheet's count of days")
    iso = seconds.isna() & values.str.match(r"\d{4}-\d\d-\d\d")
    seconds[iso] = _since_epoch(values[iso], "ISO8601")
    others = values[seconds.isna()].tolist()
    year_last = {text: found for text in others if not _MONTH_NAME.search(text) and (found := _YEAR_LAST.search(text))}
    if day_first is None:
        day_first = _begins_with_the_day(year_last)
    seconds[seconds.isna()] = [_written(text, year_last.get(text), day_first) for text in others] or np.nan
    return seconds.to_numpy(float)


def describe(seconds: float) -> str:
    return f"{pd.Timestamp(seconds, unit='s'):%Y-%m-%d %H:%M:%S} UTC"


def _since_epoch(values: pd.Series, form: str) -> pd.Series:
    return (pd.to_datetime(values, format=form, utc=True, errors="coerce") - _EPOCH).dt.total_seconds()


def _numbers(values: pd.Series) -> pd.Series:
    """NaN where a value is no number. A number's size tells seconds from milliseconds and finer units."""
    for digits, form in _PACKED_DATES.items():
        packed = values.str.fullmatch(rf"(?:19|20)\d{{{digits - 2}}}").all()
        if packed and (dates := _since_epoch(values, form)).notna().all():
            return dates
    if len(rounded := values[values.str.fullmatch(r"\d[.,]\d{1,5}E\+\d\d")]):
        raise TimeError(rounded.iloc[0], "was rounded by a spreadsheet. Save that column with all of its digits.")
    numbers = pd.to_numeric(values.str.replace(",", "."), errors="coerce").astype(float)
    numbers = numbers.where(numbers.abs() < 1e9 * _MOST_SECONDS)
    if len(numbers) > 1 and numbers.between(*_SPREADSHEET_DAYS).all():
        return ((numbers - _SPREADSHEET_EPOCH) * 86_400).round()
    for _ in range(3):
        numbers = numbers.where(numbers.abs() < _MOST_SECONDS, numbers / 1000)
    return numbers


def _begins_with_the_day(dates: dict[str, re.Match[str]]) -> bool:
    """Whether the day comes before the month, in dates of three numbers that do not begin with a full year."""
    remedy = "Write dates as 2020-01-31, or set `day_first` to true or false."
    short = {text: found for text, found in dates.items() if len(found[3]) == 2}
    if len({found[3] for found in short.values()}) > len({found[1] for found in short.values()}):
        raise TimeError(next(iter(short)), f"may begin or end with its year. {remedy}")
    days, months = ([text for text, found in dates.items() if int(found[place]) > 12] for place in (1, 2))
    if days and months:
        raise TimeError(months[0], f"has its day second, but {days[0]!r} has it first. Write all dates alike.")
    unclear = [text for text, found in dates.items() if int(found[1]) != int(found[2])]
    if unclear and not days and not months:
        raise TimeError(unclear[0], f"is ambiguous: no date shows whether the day or the month comes first. {remedy}")
    return bool(days)


def _written(text: str, year_last: re.Match[str] | None, day_first: bool) -> float:
    def offset(zone: str | None, seconds: int | None) -> int:
        if zone and seconds is None:
            raise TimeError(text, f"names the zone {zone}, which can mean several. Write its offset, as in -05:00.")
        return seconds or 0

    try:
        # The parser takes what is missing from `default`, and 1 is no year that a log has.
        plain, default = _BEFORE_OFFSET.sub("", text), datetime(1, 1, 1)
        moment = parser.parse(plain, default=default, dayfirst=bool(year_last) and day_first, tzinfos=offset)
    except (parser.ParserError, OverflowError):
        raise TimeError(text, "is not a date, or a number of seconds or milliseconds") from None
    if moment.year == 1:
        raise TimeError(text, "has no year")
    if year_last and moment.day != int(year_last[1 if day_first else 2]):
        raise TimeError(
            text, f"does not have its day {'first' if day_first else 'second'}, as the others or `day_first`"
        )
    return moment.timestamp()
