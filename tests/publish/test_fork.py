"""`choicebook fork`."""

import shutil

import pytest

import choicebook as cb
from choicebook.cli import main
from choicebook.publish import chapters
from choicebook.publish.parameters import parameters_of


@pytest.fixture
def card(tmp_path, day):
    (folder := tmp_path / "my survey").mkdir()
    day[0].to_csv(folder / "trips.csv", index=False)
    (folder / "a b.yml").write_text("file: trips.csv\nchoice: mode\nhousehold: hh\n")
    return folder / "a b.yml"


@pytest.mark.parametrize("name", chapters.names())
def test_every_chapter_forks(tmp_path, card, name):
    original = chapters.read(chapters.locate(name))
    takes_data = "dataset" in parameters_of(original)
    assert main(["fork", name, str(card.parent), "--data", str(card)]) == (0 if takes_data else 1)
    assert main(["fork", name, str(tmp_path / "plain")]) == 0
    plain = chapters.read(tmp_path / "plain" / f"{name}.ipynb")
    ours, theirs = map(chapters.code_cells, (plain, original))
    assert [cell.source for cell in ours] == [cell.source for cell in theirs]
    assert not any(cell.outputs for cell in ours)
    assert not any("](../" in cell.source for cell in plain.cells)
    if takes_data:
        fork = chapters.read(card.parent / f"{name}.ipynb")
        assert parameters_of(fork)["dataset"].default == "a b.yml"
        assert not any(chapters.has_tag(cell, "default-data") for cell in fork.cells)


def test_a_fork_moves_with_its_card_and_keeps_it_under_a_preset(toy, tmp_path, card):
    toy.edit("notebooks/presets/quick/toy.yml", "n_folds", "dataset: swissmetro\nn_folds")
    assert toy("fork", "toy", card.parent, "--data", card).returncode == 0
    moved = shutil.move(card.parent, tmp_path / "else where")
    (moved / "toy.ipynb").rename(moved / "mine.ipynb")
    done = toy("run", moved / "mine.ipynb", "--preset", "quick", "--out", tmp_path / "out")
    assert "2 folds" in done.stdout
    assert cb.claims(tmp_path / "out" / "mine.ipynb").data.tolist() == ["trips.csv"]


def test_a_fork_edited_to_other_data_drops_the_books_conclusions(toy, tmp_path):
    toy("fork", "toy", "mine")
    toy.edit("mine/toy.ipynb", r"= \"simulated_two_days", r"= \"dutch_rail")
    assert "2 modes" in toy("run", "mine/toy.ipynb", "--out", tmp_path).stdout
    assert "Only true of the default" not in (tmp_path / "toy.html").read_text()


def test_a_fork_never_overwrites_and_a_bad_card_writes_nothing(tmp_path, card, capsys):
    (tmp_path / "logit.ipynb").write_text("mine")
    assert main(["fork", "logit", str(tmp_path)]) == 1
    assert (tmp_path / "logit.ipynb").read_text() == "mine"
    card.write_text("file: trips.csv\nchoice: mod\n")
    assert main(["fork", "logit", str(tmp_path / "new"), "--data", str(card)]) == 1
    assert "Did you mean 'mode'" in capsys.readouterr().err and not (tmp_path / "new").exists()
