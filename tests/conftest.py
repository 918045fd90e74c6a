import os
import shutil

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import choicebook as cb

# On small inputs, threads that wait for a busy core cost far more than they save.
os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the slow checks")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--all"):
        config.hook.pytest_deselected(items=[i for i in items if "slow" in i.keywords])
        items[:] = [item for item in items if "slow" not in item.keywords]


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    """No test fills the user's cache, or reuses its results."""
    monkeypatch.setenv("CHOICEBOOK_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.delenv("CHOICEBOOK_RECOMPUTE", raising=False)


@pytest.fixture(scope="session")
def real(tmp_path_factory):
    """`cb.load` for a downloaded survey; skips the test if the survey cannot be had."""
    downloads = tmp_path_factory.mktemp("downloads")

    def load(name, **keys):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("CHOICEBOOK_CACHE", str(downloads))
            try:
                return cb.load(name, **keys)
            except cb.DataUnavailableError as error:
                pytest.skip(str(error).splitlines()[0])

    return load


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if program is None:
        pytest.skip("neither chromium nor google-chrome is on the path")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="session")
def diary():
    return cb.load("simulated_diary", households=60, days=5)


@pytest.fixture
def day():
    """Two households' trips, few enough to audit by eye, and the keys of their card."""
    frame = pd.DataFrame(
        [
            (1, 1, "home", "work", "08:05", 5.5, "car"),
            (1, 1, "work", "home", "17:00", 5.5, "car"),
            (1, 1, "home", "shop", "18:00", 0.8, "walk"),
            (1, 2, "home", "shop", "18:00", 0.8, "walk"),
            (1, 2, "shop", "home", "18:30", 0.8, "bus"),
            (1, 2, "home", "shop", "20:00", 0.8, "walk"),
            (2, 1, "home", "work", "08:05", 5.5, "car"),
            (2, 1, "work", "work", "12:00", 0.25, "walk"),
        ],
        columns=["hh", "person", "o", "d", "time", "km", "mode"],
    )
    roles = {"choice": "mode", "household": "hh", "person": "person", "departure": "time"}
    return frame, {**roles, "origin": "o", "destination": "d", "distance": "km"}
