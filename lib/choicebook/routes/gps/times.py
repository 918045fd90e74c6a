"""Reading the time of each fix: when it was, and what the person's own clock showed."""

import re
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from choicebook.data.source import Source
from choicebook.data.times import has_two_readings, times_if_all_are
from choicebook.errors import InputError, listing, suggestion

_OFFSET = r"\s*(?:Z|UTC|GMT|(?:UTC|GMT)?[+-]\d\d(?::?\d\d)?)$"
_ISO = r"\d{4}[-/.\d]+[T ]+\d\d?:?\d\d[\d:.]*"
_DATE_AND_CLOCK = (
    r"(?i)^(?P<date>[^:]+?)(?:,?\s+(?P<clock>(?:[01]?\d|2[0-3]):[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d(?:[.,]\d+)?))?\s*(?P<half>[ap]\.?m\.?)?)?$"
)
_REWRITE = "Write them as 2024-03-01 08:05:00, or give `time_format`, such as"
# The years 2000 to 2100. Outside them, a number is more likely a date with its dashes left out.
_UNIX_SECONDS = (946_684_800, 4_102_444_800)
# A receiver that has not yet found the time writes a year such as 1, 1970 or 1980.
_YEARS = (1990, 2100)
_EPOCH = pd.Timestamp("1970-01-01")


def read_times(
    values: pd.Series, source: Source, timezone: str, written_in: str, time_format: str
) -> tuple[pd.Series, pd.Series, list[str]]:
    """Local clock times, seconds on a clock that never changes, and notes on how they were read."""
    zone, written_zone = _zone(timezone), _zone(written_in or timezone)
    written, offset, notes = _as_written(values, source, time_format)
    if (unset := ~written.dt.year.between(*_YEARS)).any():
        what = f"times outside the years {_YEARS[0]} to {_YEARS[1]}"
        raise _fault(values[unset], source, what, "Give their true dates, or delete those rows.")
    if offset is None and written_zone is None:
        note = "The times name no zone, and were taken as local. If they are UTC, give `timezone`"
        return written, _seconds(written), [*notes, f"{note} and `written_in`."]
    if offset is None:
        moments = written.dt.tz_localize(written_zone, ambiguous="NaT", nonexistent="NaT")
        if moments.hasnans:
            raise _fault(
                values[moments.isna()],
                source,
                f"times that {written_zone} skipped or had twice when its clocks changed",
                "Write offsets such as +01:00, or give no zone, to take the clock as it stands.",
            )
        notes.append(f"The times name no zone, and were taken as {written_zone} time.")
    else:
        moments = (written - offset).dt.tz_localize("UTC")
    if zone is not None:
        local = moments.dt.tz_convert(zone).dt.tz_localize(None)
    elif offset is None or (offset == pd.Timedelta(0)).any():
        raise source.error(
            f"column '{values.name}' does not show the local time, which tells night from day. "
            "Give `timezone`, the zone where these people live, such as Asia/Tokyo."
        )
    else:
        local = written
        notes.append("Each time's own offset was taken as that of the local clock.")
    return local, _seconds(moments.dt.tz_convert(None)), notes


def _zone(name: str) -> ZoneInfo | None:
    try:
        return ZoneInfo(name) if name else None
    except KeyError, ValueError, OSError:
        hint = suggestion(name, sorted(available_timezones()))
        raise InputError(f"There is no time zone '{name}'. {hint}") from None


def _seconds(times: pd.Series) -> pd.Series:
    return (times - _EPOCH).dt.total_seconds()


def _fault(wrong: pd.Series, source: Source, what: str, remedy: str) -> InputError:
    examples = listing((repr(str(value)) for value in wrong.iloc[:3]), 2)
    where = source.rows(wrong.index)
    return source.error(f"column '{wrong.name}' holds {what}: {examples} ({where}). {remedy}")


def _as_written(
    values: pd.Series, source: Source, time_format: str
) -> tuple[pd.Series, pd.Series | None, list[str]]:
    """The clock times in the file, their offsets from UTC if it gives any, and notes."""
    if isinstance(values.dtype, pd.DatetimeTZDtype):
        written = values.dt.tz_localize(None)
        return written, written - values.dt.tz_convert(None), []
    if pd.api.types.is_datetime64_dtype(values):
        return values, None, []
    text = values.astype("str").str.strip()
    if not time_format and text.str.fullmatch(r"\d+([.,]\d*)?").all():
        return _from_unix(text, source)
    if (offset := _offsets(text, source)) is not None:
        text = text.str.replace(f"(?i){_OFFSET}", "", regex=True)
        time_format = re.sub(r"\s*(%z|%?Z|UTC|GMT)$", "", time_format)
    if not time_format:
        written, notes = _clock_times(text, source)
        return written, offset, notes
    written = _in_format(text, source, time_format)
    names_zone = "%z" in time_format.lower()
    return written, written - written if names_zone else offset, []


def _in_format(text: pd.Series, source: Source, time_format: str) -> pd.Series:
    """The times as they stand, or in UTC if the format reads a zone."""
    try:
        times = pd.to_datetime(text, format=time_format, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise InputError(f"`time_format` cannot be used: {error}.") from None
    if times.hasnans:
        what = f"times that do not fit {time_format}"
        raise _fault(text[times.isna()], source, what, "Correct them, or `time_format`.")
    return times.dt.tz_convert(None)


def _from_unix(text: pd.Series, source: Source) -> tuple[pd.Series, pd.Series, list[str]]:
    numbers = text.str.replace(",", ".").astype(float)
    units = {"seconds": 1, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
    fits = {unit: (numbers / size).between(*_UNIX_SECONDS) for unit, size in units.items()}
    unit = max(fits, key=lambda each: fits[each].sum())
    if not fits[unit].all():
        remedy = f"{_REWRITE} %Y%m%d%H%M%S. In a spreadsheet, format them as dates with times."
        raise _fault(text[~fits[unit]], source, "numbers that are not Unix times", remedy)
    written = pd.to_datetime((numbers * (1e3 / units[unit])).round().astype("int64"), unit="ms")
    return written, written - written, [f"The times were read as {unit} since 1970, UTC."]


def _offsets(text: pd.Series, source: Source) -> pd.Series | None:
    # An offset follows a clock time: the end of 2024-03-01 is not one.
    given = text.str.contains(rf"(?i)(?::\d\d|T\d{{4,6}})(?:[.,]\d+)?(?: ?[ap]m)?{_OFFSET}")
    if not given.any():
        return None
    if not given.all():
        remedy = "Give every time an offset, or none."
        raise _fault(text[~given], source, "times with no offset among times with one", remedy)
    codes, endings = pd.factorize(text.str[-len("+09:00") :])
    parts = pd.Series(endings).str.extract(r"([+-])(\d\d):?(\d\d)?$")
    size = 60 * parts[1].astype(float).fillna(0) + parts[2].astype(float).fillna(0)
    minutes = np.where(parts[0] == "-", -size, size)[codes]
    if (wild := abs(minutes) > 14 * 60).any():
        raise _fault(text[wild], source, "offsets that no place has", "Correct them.")
    return pd.Series(pd.to_timedelta(minutes, unit="min"), text.index)


def _clock_times(text: pd.Series, source: Source) -> tuple[pd.Series, list[str]]:
    def refuse(rows: pd.Index, what: str = "what is not a date with a time, in one style") -> None:
        if len(rows):
            raise _fault(text[rows], source, what, f"{_REWRITE} %d/%m/%Y %H:%M.")

    if text.str.fullmatch(_ISO).all():
        times = pd.to_datetime(text, format="ISO8601", errors="coerce")
        refuse(text.index[times.isna()])
        return times, []
    parts = text.str.replace(r"(\d)[Tt](\d)", r"\1 \2", regex=True).str.extract(_DATE_AND_CLOCK)
    # A workbook gives a time of exactly midnight as its date alone.
    no_clock = parts.clock.isna()
    refuse(text.index[no_clock if no_clock.mean() > 0.5 else parts.date.isna()])
    if not pd.api.types.is_datetime64_any_dtype(dates := times_if_all_are(parts.date)):
        if has_two_readings(parts.date):
            refuse(text.index, "dates that may be day first or month first")
        refuse(_unreadable_part(parts.date).index)
    if _may_be_year_first(parts.date, dates):
        refuse(text.index, "dates that may have the year first or last")
    minutes = times_if_all_are(parts.clock.fillna("0:00") + parts.half.fillna(""))
    seconds = 60 * minutes + parts.seconds.str.replace(",", ".").astype(float).fillna(0)
    times = dates.dt.tz_convert(None) + pd.to_timedelta(seconds, unit="s").dt.as_unit("us")
    notes = []
    if not parts.date.str.contains(r"\d{4}").all():
        notes.append(f"Dates such as {parts.date.iloc[0]} were read as {dates.iloc[0]:%d %B %Y}.")
    if no_clock.any():
        where = source.rows(text.index[no_clock])
        notes.append(f"A date with no time was taken as midnight ({where}).")
    return times, notes


def _may_be_year_first(text: pd.Series, dates: pd.Series) -> bool:
    """24/03/13 and 24/03/14 are more likely a day apart than a year."""
    slashed = text.str.replace(r"[-.]", "/", regex=True)
    other = pd.to_datetime(slashed, format="%y/%m/%d", errors="coerce")
    return not other.hasnans and other.max() - other.min() < dates.max() - dates.min()


def _unreadable_part(text: pd.Series) -> pd.Series:
    """Halve the times until one is left, or until the halves are each readable in their own way."""
    for half in (text.iloc[: len(text) // 2], text.iloc[len(text) // 2 :]) if len(text) > 1 else ():
        are_dates = pd.api.types.is_datetime64_any_dtype(times_if_all_are(half))
        if not are_dates and not has_two_readings(half):
            return _unreadable_part(half)
    return text
