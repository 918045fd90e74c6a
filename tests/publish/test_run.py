import json
import sys

import pytest

import choicebook as cb
from choicebook.paths import write_file_atomically


def test_a_run_writes_a_notebook_and_a_report_and_prints_its_results(toy):
    (toy.root / "my.csv").write_text("mode\ncar\nbus\n")
    (toy.root / "my.yml").write_text("file: my.csv\nchoice: mode\ntitle: <b>Lyon</b>\n")
    before = toy.chapter.read_bytes()
    done = toy("run", "toy", "-p", "dataset", "my.yml", "-p", "tune", "false", "--preset", "quick")
    assert "2 modes, 2 folds, tune is False" in done.stdout, done.stderr
    assert "folds: 2; paper 5 [differs]" in done.stdout
    assert cb.claims(toy.root / "runs/toy-1/toy.ipynb").ours.to_dict() == {"folds": 2}
    page = (toy.root / "runs/toy-1/toy.html").read_text(encoding="utf-8")
    assert "<msup>" in page and "&lt;b&gt;Lyon" in page
    assert not any(text in page for text in ("<script", "<b>Lyon", "Only true of the default"))
    assert toy.chapter.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["toy", "-p", "n_fold", "3"], "Did you mean 'n_folds'?"),
        (["toy", "-p", "n_folds", "three"], "takes a whole number, not 'three'"),
        (["toy", "--preset", "quik"], "Did you mean 'quick'?"),
        (["tay"], "Did you mean 'toy'?"),
        (["toy", "-p", "dataset", "007"], "'007' is neither a file nor a data set"),
        (["toy", "--out", "notebooks"], "not the untouched result of an earlier run"),
    ],
)
def test_a_mistake_gets_a_message_and_no_traceback(toy, arguments, message):
    done = toy("run", *arguments)
    assert done.returncode == 1
    assert message in done.stderr and "Traceback" not in done.stderr
    assert not (toy.root / "runs").exists()


def test_a_run_replaces_its_own_result_but_not_one_that_was_edited(toy):
    assert toy("run", "toy", "--out", "out").returncode == 0
    assert toy("run", "toy", "--out", "out", "-p", "n_folds", "3").returncode == 0
    toy.edit("out/toy.ipynb", "With $x^2$.", "My own notes.")
    assert toy("run", "toy", "--out", "out").returncode == 1
    assert cb.claims(toy.root / "out/toy.ipynb").ours["folds"] == 3


def test_a_report_that_was_edited_is_kept(toy):
    assert toy("run", "toy", "--out", "out").returncode == 0
    toy.edit("out/toy.html", "<h1>Toy", "<h1>For the client")
    edited = (toy.root / "out/toy.html").read_bytes()
    assert "toy.html exists" in toy("run", "toy", "--out", "out").stderr
    assert (toy.root / "out/toy.html").read_bytes() == edited


@pytest.mark.parametrize("directory", ["_toc.yml", "_toc.yml/out", "x" * 300, "/sys"])
def test_an_output_directory_that_cannot_be_written_is_refused_before_the_run(toy, directory):
    if directory == "/sys" and sys.platform != "linux":
        pytest.skip("only Linux has /sys, which not even root can write")
    toy.append_cell("open('ran', 'w').close()")
    done = toy("run", "toy", "--out", directory)
    assert done.returncode == 1 and "Give --out a writable directory" in done.stderr
    assert not (toy.root / "ran").exists()


def test_a_failed_write_leaves_no_temporary_file(tmp_path):
    (tmp_path / "report.html").mkdir()
    with pytest.raises(OSError):
        write_file_atomically(b"text", tmp_path / "report.html")
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]


@pytest.mark.parametrize("statement", ["import torch", "import choicebook.models.neural"])
def test_a_chapter_that_needs_torch_names_the_extra(toy, statement):
    hide_torch = "import importlib.util\nimportlib.util.find_spec = lambda name: None\n"
    (toy.root / "torch.py").write_text("raise ModuleNotFoundError(\"No module named 'torch'\")")
    toy.append_cell(hide_torch + statement)
    stderr = toy("run", "toy").stderr
    assert stderr.count("python run.py install neural") == stderr.count("\n") == 1


def test_under_plain_papermill_the_chapter_checks_its_own_parameters(toy):
    def papermill(*parameter):
        return toy(toy.chapter, "out.ipynb", "-p", *parameter, module="papermill")

    assert "Did you mean 'n_folds'?" in papermill("n_fold", "3").stderr
    assert "takes a whole number" in papermill("n_folds", "three").stderr
    assert papermill("tune", "false").returncode == 0
    assert "tune is False" in (toy.root / "out.ipynb").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("basis", "ours", "paper", "verdict", "shown"),
    [
        ("paper", 0.66, 0.65, "reproduced", 0.65),
        ("paper", 0.68, 0.65, "differs", 0.65),
        ("paper", float("nan"), 0.65, "differs", 0.65),
        ("paper", 0.66, None, "new", None),
        ("stand-in", 0.65, 0.65, "stand-in data", 0.65),
        ("other", 0.65, 0.65, "stand-in data", None),
    ],
)
def test_a_verdict_is_computed_and_applies_only_on_the_papers_data(
    basis, ours, paper, verdict, shown
):
    claims = cb.Claims("Lyon", basis)
    claims.add("x", "A score", ours, paper, "Table 1", 0.02)
    bundle = json.loads(json.dumps(claims._repr_mimebundle_(), allow_nan=False))
    (row,) = bundle["application/vnd.choicebook.claims+json"]["claims"]
    assert (row["verdict"], row["paper"]) == (verdict, shown)
