"""Every format gives what the same table gives as CSV."""

import datetime
import sys
from pathlib import Path

import openpyxl
import pandas as pd
import pyreadstat
import pytest
import rdata

import choicebook as cb
from choicebook.drafting.command import card
from choicebook.errors import MissingExtraError

WRITERS = {
    "a.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "a.dta": lambda frame, path: frame.to_stata(path, write_index=False),
    "a.SAV": pyreadstat.write_sav,
    "a.rds": lambda frame, path: rdata.write_rds(path, as_r_types(frame)),
    "a.RData": lambda frame, path: rdata.write_rda(path, {"trips": as_r_types(frame), "n": 3.0}),
    "tabs.dat": lambda frame, path: frame.to_csv(path, sep="\t", index=False),
    "spaces.dat": lambda frame, path: path.write_text(frame.to_string(index=False)),
    "a.csv.zip": lambda frame, path: frame.to_csv(path, index=False),
}


def as_r_types(frame):
    return frame.astype(dict.fromkeys(frame.select_dtypes("str"), "string[python]"))


@pytest.mark.parametrize("name", WRITERS)
def test_a_format_gives_the_clean_result(tmp_path, day, name):
    frame, roles = day
    WRITERS[name](frame, tmp_path / name)
    pd.testing.assert_frame_equal(
        cb.load(tmp_path / name, **roles).frame, cb.load(frame, **roles).frame
    )


@pytest.mark.parametrize("name", ["a.xlsx", "a.dta", "a.sav", "a.rds", "a.csv.gz"])
def test_a_damaged_file_is_named(tmp_path, name):
    (tmp_path / name).write_text("hh,mode\n1,car\n2,bus\n" * 20)
    with pytest.raises(cb.InputError, match=f"{name}: the file cannot be read"):
        cb.load(tmp_path / name, choice="mode")


def test_a_missing_reader_names_its_extra(tmp_path, monkeypatch):
    (tmp_path / "a.sav").write_text("x")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    monkeypatch.delitem(sys.modules, "choicebook.data.readers.stata_spss", raising=False)
    with pytest.raises(cb.InputError, match="`formats` extra"):
        cb.load(tmp_path / "a.sav", choice="mode")
    with pytest.raises(MissingExtraError) as caught:  # the type that makes run.py install it
        card(tmp_path / "a.sav", None, None, None)
    assert caught.value.extra == "formats"


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_as_people_keep_it(tmp_path):
    rows = [
        ["Travel survey 2024"],
        [],
        [None, "HH", " Mode", "km", "left"],
        [None, "007", "Car", 1.5, datetime.time(8, 5)],
        [],
        [None, 7, "car ", "2.5", "8:05"],
        [None, "1234567890123456789", "car", "NA", datetime.timedelta(hours=25)],
        [None, 7, "bus", 4, "08:05:00"],
    ]
    path = workbook(tmp_path / "a.xlsx", notes=[["About this file"]], trips=rows)
    trips = cb.load(path, choice="mode", household="hh", departure="left")
    assert trips.frame.hh.tolist() == ["007", "7", "1234567890123456789", "7"]
    assert trips.chosen.tolist() == ["car", "car", "car", "bus"]
    assert trips.frame.left.tolist() == [485, 485, 1500, 485]
    assert trips.frame.km.fillna(0).tolist() == [1.5, 2.5, 0, 4]
    with pytest.raises(cb.InputError, match=r"a.xlsx \(trips\).*row 7"):
        cb.load(path, choice="mode", weight="km")


def test_a_cell_merged_downwards_holds_for_each_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in [["hh", "cars", "mode"], [1, 2, "car"], [None, None, "bus"], [2, None, "bus"]]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.active.merge_cells("B2:B3")
    book.save(tmp_path / "a.xlsx")
    frame = cb.load(tmp_path / "a.xlsx", choice="mode", household="hh").frame.fillna({"cars": -1})
    assert (frame.hh.tolist(), frame.cars.tolist()) == ([1, 1, 2], [2, 2, -1])


def test_sheets_are_chosen_by_name_or_by_the_card_and_never_by_luck(tmp_path):
    one, two = ([["hh", "mode"], [1, "car"], [2, mode]] for mode in ("bus", "walk"))
    people = [["hh", "cars"], [2, 0], [1, 3]]
    path = workbook(tmp_path / "a.xlsx", spring=one, autumn=two, people=people)
    with pytest.raises(cb.InputError, match=r"'spring', 'autumn'.*`sheet`"):
        cb.load(path, choice="mode")
    with pytest.raises(cb.InputError, match="Did you mean 'autumn'"):
        cb.load(path, choice="mode", sheet="autum")
    join = {"file": path, "sheet": "people", "by": "hh"}
    trips = cb.load(path, choice="mode", sheet="Autumn", join=join)
    assert (trips.modes, trips.frame.cars.tolist()) == (("car", "walk"), [3, 0])


@pytest.mark.parametrize("other", [2, "x"])
def test_an_id_that_a_spreadsheet_rounded_is_refused(tmp_path, other):
    rows = [["hh", "mode"], [1.234567890123456e18, "car"], [other, "bus"]]
    with pytest.raises(cb.InputError, match="lost digits"):
        cb.load(workbook(tmp_path / "a.xlsx", trips=rows), choice="mode", household="hh")


@pytest.fixture(params=["dta", "sav"])
def labelled(request, tmp_path):
    frame = pd.DataFrame(
        {"hh": [1, 1, 2, 3], "mode": [2, 1, 3, 2], "age": [30, 30, 99, 41], "why": [1, 2, 9, 1]}
    )
    labels = {
        "hh": {1: "A", 2: "A", 3: "B"},
        "mode": {1: "vélo", 2: "car", 3: "bus", 4: "ferry"},
        "age": {99: "refused"},
        "why": {1: "work", 2: "shop", 9: "unknown"},
    }
    path = tmp_path / f"a.{request.param}"
    getattr(pyreadstat, f"write_{request.param}")(frame, path, variable_value_labels=labels)
    return lambda **keys: cb.load(path, choice="mode", household="hh", **keys)


def test_value_labels_are_kept(labelled):
    trips = labelled()
    assert trips.modes == ("vélo", "car", "bus")
    assert trips.features().why.tolist() == ["work", "shop", "unknown", "work"]
    assert trips.frame.age.tolist() == [30, 30, 99, 41] and "99 is 'refused'" in trips.notes[0]
    assert trips.households.tolist() == [0, 0, 1, 2]


@pytest.mark.parametrize(("bus", "refused"), [(3, 99), ("Bus", "refused")])
def test_a_card_may_speak_in_codes_or_in_labels(labelled, bus, refused):
    assert labelled(keep=f"mode not in [{bus!r}]").modes == ("vélo", "car")
    assert labelled(derive={"b": f"mode == {bus!r}"}).frame.b.tolist() == [0, 0, 1, 0]
    assert labelled(missing={"age": refused}).frame.age.isna().tolist() == [0, 0, 1, 0]
    assert labelled(labels={"mode": {bus: "pt"}}).chosen.tolist() == ["car", "vélo", "pt", "car"]
    codes = (1, 2, 3) if bus == 3 else ("vélo", "car", bus)
    alternatives = {name: {"code": code} for name, code in zip("abc", codes, strict=True)}
    assert labelled(alternatives=alternatives).chosen.tolist() == list("bacb")


def test_a_misspelt_label_is_an_error(labelled):
    for keys in ({"missing": {"age": "refusd"}}, {"labels": {"mode": {"buss": "pt"}}}):
        with pytest.raises(cb.InputError, match="Did you mean"):
            labelled(**keys)


def test_a_label_of_two_codes_means_both(tmp_path):
    frame = pd.DataFrame({"mode": [1, 2, 1, 2], "pay": [1, 1, 8, 9]})
    labels = {"pay": {1: "low", 8: "No answer", 9: "No answer"}}
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_value_labels=labels)
    assert len(cb.load(tmp_path / "a.sav", choice="mode", keep="pay != 'no answer'")) == 2


def test_single_precision_numbers_are_the_ones_typed(tmp_path):
    frame = pd.DataFrame({"mode": [1, 2, 1], "km": [0.1, 0.2, 0.3], "hh": [1, 2, 2**25]})
    frame.astype("f4").to_stata(tmp_path / "a.dta", write_index=False)
    trips = cb.load(tmp_path / "a.dta", choice="mode", keep="km <= 0.2")
    assert trips.frame.km.tolist() == [0.1, 0.2]
    with pytest.raises(cb.InputError, match="lost digits"):
        cb.load(tmp_path / "a.dta", choice="mode", household="hh")


def test_a_column_looked_up_by_mode_is_not_a_feature(day):
    frame, roles = day
    emissions = pd.DataFrame({"mode": ["car", "bus", "walk"], "co2": [170, 90, 0]})
    trips = cb.load(frame, **roles, join={"file": emissions, "by": "mode"})
    assert "co2" not in trips.features() and "co2" in trips.after_the_fact_names


def test_a_tibble_saved_by_r():
    # Four invented rows, in haven's, bit64's, hms's and base R's column classes.
    trips = cb.load(
        Path(__file__).with_name("tibble.rds"), choice="mode", household="big", departure="clock",
        keep="hh != 8",
    )  # fmt: skip
    assert trips.chosen.tolist() == ["car", "vélo"]
    assert trips.frame.big.tolist() == ["1234567890123456789", "1234567890123456788"]
    assert trips.frame.clock.tolist() == [485, 60]
    first = trips.features().iloc[0]
    assert (first.purpose, first.txt, first.day) == ("work", "東京", 19723)


def test_a_blank_between_spaces_cannot_shift_the_columns(tmp_path):
    (tmp_path / "a.dat").write_text("hh mode km age\n1 1 2.5 NA\n2 2  40\n")
    with pytest.raises(cb.InputError, match=r"too few cells \(row 3\)"):
        cb.load(tmp_path / "a.dat", choice="mode", household="hh")
