"""Downloads, against a server on this machine."""

import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

import choicebook as cb
from choicebook.data import files

NAME, CONTENT = "demo/trips.csv", b"mode\ncar\nbus\n"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The file that the server offers."""
    (path := tmp_path / "trips.csv").write_bytes(CONTENT)
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    entry = hashlib.sha256(CONTENT).hexdigest(), f"http://127.0.0.1:{server.server_port}/trips.csv"
    monkeypatch.setattr(files, "registry", lambda: {NAME: entry})
    monkeypatch.delenv("CHOICEBOOK_DATA", raising=False)
    yield path
    server.shutdown()
    server.server_close()


def test_a_file_is_downloaded_once(served):
    assert files.built_in_file(NAME).read_bytes() == CONTENT
    served.unlink()
    assert files.built_in_file(NAME).read_bytes() == CONTENT


def test_a_half_written_copy_is_fetched_again(served):
    files.built_in_file(NAME).write_bytes(CONTENT[:6])
    assert files.built_in_file(NAME).read_bytes() == CONTENT


def test_a_damaged_download_is_refused_and_not_kept(served):
    served.write_bytes(CONTENT[:6])
    with pytest.raises(cb.DataUnavailableError, match="damaged"):
        files.built_in_file(NAME)
    assert not list((files.get_cache_directory() / "data" / "demo").iterdir())


def test_a_failed_download_says_where_to_put_the_file(served, tmp_path, monkeypatch):
    served.unlink()
    monkeypatch.setenv("CHOICEBOOK_DATA", str(tmp_path))
    with pytest.raises(cb.DataUnavailableError, match="simulated_diary") as error:
        files.built_in_file(NAME)
    assert str(tmp_path / NAME) in str(error.value)


def test_the_users_folder_is_checked_and_never_written(served, tmp_path, monkeypatch):
    monkeypatch.setenv("CHOICEBOOK_DATA", str(tmp_path))
    (own := tmp_path / NAME).parent.mkdir()
    own.write_bytes(CONTENT)
    assert files.built_in_file(NAME) == own
    own.write_bytes(b"edited")
    with pytest.raises(cb.InputError, match="damaged"):
        files.built_in_file(NAME)
    assert own.read_bytes() == b"edited"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "trips", "groups"),
    [
        ("lpmc", 81_086, 17_616),
        ("nts", 230_608, 45_037),
        ("psrc_day", 5_316, 771),
        ("psrc_week", 37_188, 704),
    ],
)
def test_the_real_surveys_load_whole(real, name, trips, groups):
    survey = real(name)
    assert (len(survey), len(survey.features()), survey.groups.max() + 1) == (trips, trips, groups)
