import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import choicebook as cb
from choicebook.paths import get_cache_directory
from choicebook.routes.geometry import distance, to_metres
from choicebook.routes.gps.geolife import load_geolife
from choicebook.routes.gps.modes import name_modes
from choicebook.routes.gps.reading import read_traces
from choicebook.routes.gps.rules import Rules
from choicebook.routes.gps.timeline import make_timeline, states_by_hour

DOWNLOAD_DIRECTORY = get_cache_directory() / "data"  # the user's: each test then gets its own
DEGREE = 111_195
# (minute, metres east): a 15 km/h ride with a pause of six minutes, a lunch on foot, a ride home.
DAY = [(0, 0), (480, 0), (490, 2500), (496, 2500), (506, 5000), (720, 5000), (730, 5800)]
DAY += [(770, 5800), (780, 5000), (1080, 5000), (1100, 0), (1440, 0)]


def fixes_of(day=DAY, minutes=None, id="a", start=10.0):
    minutes = np.arange(0.5, day[-1][0]) if minutes is None else np.asarray(minutes)
    east = start + np.interp(minutes, *zip(*day, strict=True)) / DEGREE
    time = pd.Timestamp("2024-03-13") + pd.to_timedelta(minutes, unit="min")
    return pd.DataFrame({"id": id, "time": time, "lat": 0.0, "lon": (east + 180) % 360 - 180})


def timeline_of(fixes):
    return make_timeline(read_traces(fixes))


def test_distances_are_those_on_the_globe():
    assert distance(to_metres(60, 5), to_metres(60, 5.02)) == pytest.approx(DEGREE / 100, rel=1e-4)


@pytest.mark.parametrize("start", [10.0, 179.98])
def test_a_day_drawn_by_hand(start):
    timeline = timeline_of(fixes_of(start=start))
    assert timeline.stays.state.tolist() == ["home", "work", "stay", "work", "home"]
    assert timeline.anchors.longitude["a", "home"] == pytest.approx(start, abs=1e-4)
    assert timeline.fixes.state[[100, 485, 493, 600, 725, 750]].tolist() == [
        *("home", "move", "stroll", "work", "stroll", "stay")
    ]
    assert timeline.trips.minutes.tolist() == pytest.approx([26, 10, 10, 20], abs=0.2)
    assert timeline.trips.km.tolist() == pytest.approx([5, 0.8, 0.8, 5], abs=0.02)
    assert timeline.trips.interruptions.tolist() == [1, 0, 0, 0]
    assert name_modes(timeline.trips).tolist() == ["bicycle", "walk", "walk", "bicycle"]
    pd.testing.assert_frame_equal(timeline.commutes, timeline.trips[:1])


def test_a_phone_that_sleeps_at_rest_still_gives_the_door_to_door_time():
    minutes = [0, 200, 455, *range(482, 506, 2), 530, 700]
    commute = timeline_of(fixes_of(minutes=minutes)).commutes.iloc[0]
    assert commute.depart == pd.Timestamp("2024-03-13 08:00")
    assert commute.minutes == pytest.approx(26, abs=0.01)


def test_a_wild_fix_makes_no_trip_and_adds_no_distance():
    fixes = fixes_of()
    fixes.loc[[100, 102], "lat"] = 0.004
    fixes.loc[484, "lat"] = 1
    timeline = timeline_of(fixes)
    assert np.flatnonzero(timeline.fixes.spike).tolist() == [100, 102, 484]
    assert timeline.trips.km.tolist() == pytest.approx([5, 0.8, 0.8, 5], abs=0.02)


@pytest.mark.parametrize(("stop", "commutes"), [(30, 1), (75, 0)])
def test_only_a_short_errand_is_part_of_the_commute(stop, commutes):
    day = [(0, 0), (420, 0), (430, 2500), (430 + stop, 2500), (440 + stop, 5000), (1000, 5000)]
    timeline = timeline_of(fixes_of(day))
    assert len(timeline.trips) == 2
    assert timeline.commutes.minutes.tolist() == pytest.approx([20 + stop] * commutes, abs=0.2)


def test_a_long_silence_is_no_commute():
    timeline = timeline_of(fixes_of(minutes=[0, 100, 300, 600, 700, 800, 1000]))
    assert len(timeline.anchors) == 2
    assert timeline.commutes.empty and timeline.trips.empty


def test_people_do_not_affect_each_other():
    alone = timeline_of(fixes_of(id="b"))
    others = [fixes_of(id="a", minutes=[5]), fixes_of(id="b"), fixes_of(id="c", start=10.001)]
    together = timeline_of(pd.concat(others).sample(frac=1, random_state=0))
    columns = ["depart", "minutes", "km", "kmh", "interruptions"]
    theirs = together.trips[together.trips.person == "b"].reset_index()
    pd.testing.assert_frame_equal(theirs[columns], alone.trips[columns])


@pytest.mark.parametrize(("minutes", "trips"), [([5], 0), ([5, 60], 0), ([481, 483, 485], 1)])
def test_scraps_of_a_day(minutes, trips):
    timeline = timeline_of(fixes_of(minutes=minutes))
    assert timeline.trips.origin.tolist() == ["unknown"] * trips
    assert timeline.anchors.empty and timeline.commutes.empty


def test_hours_are_shared_by_time_and_not_by_fixes():
    minutes = [0, 200, *range(480, 507), 520, 540, 700]
    eight = states_by_hour(timeline_of(fixes_of(minutes=minutes)).fixes).loc[8]
    assert eight.work == pytest.approx(34 / 60)


def test_rules_are_checked():
    with pytest.raises(cb.InputError, match="stay_metres"):
        Rules(stay_metres=float("nan"))


@pytest.mark.slow
def test_geolife(monkeypatch):
    directories = [Path(os.environ.get("CHOICEBOOK_DATA", ".")), DOWNLOAD_DIRECTORY]
    if not (copies := [path for path in directories if (path / "geolife").is_dir()]):
        pytest.skip("Geolife may not be redistributed, and this machine has no copy of its sample")
    monkeypatch.setenv("CHOICEBOOK_DATA", str(copies[0]))
    traces, labels = load_geolife()
    timeline = make_timeline(traces)
    assert len(traces.fixes) == 4217
    assert traces.fixes.time[0] == pd.Timestamp("2008-03-30 08:41:34")
    assert timeline.anchors.empty
    assert (timeline.fixes.state[labels == "walk"] == "stroll").mean() > 0.95
    assert (timeline.fixes.state[labels == "train"] == "move").mean() > 0.75
