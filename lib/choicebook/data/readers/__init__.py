"""Reading a table from a file of any format, as the same table saved as CSV would be read."""

import csv
import os
import sys
import zlib
from collections.abc import Collection
from pathlib import Path
from zipfile import BadZipFile

import pandas as pd

from choicebook.data.readers.delimited import read_delimited
from choicebook.data.readers.headers import spell_as_card
from choicebook.data.source import Source
from choicebook.errors import InputError, MissingExtraError

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_STATA_AND_SPSS = {".dta", ".sav", ".zsav"}
_R_DATA = {".rds", ".rda", ".rdata"}
_NOT_READ = {".xpt", ".sas7bdat", ".feather", ".por", ".mdb", ".accdb", ".numbers", ".pdf"}


def read_table(
    path: Path,
    wanted: Collection[str],
    ids: Collection[str],
    encoding: str | None = None,
    sheet: str | None = None,
) -> tuple[pd.DataFrame, Source]:
    """Read a file. The `wanted` columns show where its header is; `ids` keep their zeros."""
    source = Source(path.name, first_row=1)
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    if path.stat().st_size == 0:
        raise source.error("the file is empty.")
    if (kind := path.suffix.lower()) in _NOT_READ:
        raise source.error(f"{kind} files are not read. Save it as CSV, Excel, Stata or Parquet.")
    if kind in (".gz", ".zip") and Path(path.stem).suffix.lower() in _STATA_AND_SPSS | _WORKBOOKS:
        raise source.error("only text files are read compressed. Unpack this one first.")
    if sheet is not None and kind not in _WORKBOOKS | _R_DATA:
        raise source.error("`sheet` is for workbooks and R data. Take it out of the card.")
    sys.audit("open", os.fspath(path), "r", 0)  # for the task cache; compiled readers send none
    try:
        return _read(path, wanted, ids, encoding, sheet)
    except InputError:
        raise
    except ModuleNotFoundError as error:
        requirement = f"{source.name}: reading {path.suffix} files needs the package {error.name}"
        raise MissingExtraError(requirement, "formats") from None
    except UnicodeError, LookupError:
        raise source.error(
            f"the file is not {encoding or 'UTF-8'} text. Give its `encoding` in the card, such "
            "as cp1252 (Windows), utf-16 or shift_jis, or save it as CSV UTF-8."
        ) from None
    except (ValueError, OSError, EOFError, BadZipFile, csv.Error, zlib.error) as error:
        raise source.error(f"the file cannot be read as a table. {str(error).strip()}") from None


def _read(
    path: Path,
    wanted: Collection[str],
    ids: Collection[str],
    encoding: str | None,
    sheet: str | None,
) -> tuple[pd.DataFrame, Source]:
    # Imported here, since these readers' packages are optional.
    if (suffix := path.suffix.lower()) in _WORKBOOKS:
        from choicebook.data.readers.workbooks import read_workbook

        return read_workbook(path, wanted, sheet)
    if suffix in _STATA_AND_SPSS:
        from choicebook.data.readers.stata_spss import read_stata_or_spss

        return read_stata_or_spss(path, wanted, encoding)
    if suffix in _R_DATA:
        from choicebook.data.readers.r_data import read_r_data

        return read_r_data(path, wanted, encoding, sheet)
    if {".parquet", ".pq"} & {suffix.lower() for suffix in path.suffixes}:
        frame, source = pd.read_parquet(path), Source(path.name, first_row=1)
        frame = frame.reset_index(drop=not any(frame.index.names))
        for name, values in frame.select_dtypes("object", exclude="str").items():
            if not values.dropna().head(1).map(pd.api.types.is_scalar).all():  # lists or records
                frame[name] = values.map(str, na_action="ignore")
        return frame.set_axis(spell_as_card(frame.columns, wanted, source), axis=1), source
    return read_delimited(path, wanted, ids, encoding or "utf-8-sig")
