"""Every chapter runs, with its exercises, and what is stored is what its code produced."""

import re
import subprocess
import sys

import nbformat
import pytest

import choicebook as cb
from choicebook.publish import chapters, claims, fingerprint
from choicebook.publish.execution import execute
from choicebook.publish.parameters import checked, parameters_of

each_chapter = pytest.mark.parametrize("name", chapters.names())
SOLUTION = re.compile(r"<details>.*?```python\n(.*?)```.*?</details>", re.DOTALL)


def stored(name):
    return chapters.read(chapters.locate(name))


def outputs_of(notebook):
    return [output for cell in chapters.code_cells(notebook) for output in cell.outputs]


@each_chapter
def test_a_chapter_and_its_solutions_run_on_embedded_data(name, capsys):
    notebook = stored(name)
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    solutions = SOLUTION.findall(prose)
    assert len(solutions) >= 3 or name == chapters.SCOREBOARD
    notebook.cells += map(nbformat.v4.new_code_cell, solutions)
    # A deprecation that the chapter or the library causes is an error, in the workers too.
    environment = {"PYTHONWARNINGS": "error::FutureWarning,error::DeprecationWarning:__main__"}
    executed, used, _ = execute(notebook, name, chapters.preset("quick", name), environment)
    assert capsys.readouterr().err == ""  # a task without a cache key would be named here
    assert not [path for path in used if path.removeprefix("data/") in fingerprint.files.registry()]
    assert not [o.text for o in outputs_of(executed) if o.get("name") == "stderr"]
    assert all(claim["ours"] is not None for claim in claims.stored_in(executed))
    assert claims.stored_in(executed)


@each_chapter
def test_the_stored_chapter_is_up_to_date(name):
    assert fingerprint.find_stale_reasons(stored(name)) == [], "Run `python run.py book`."


@each_chapter
def test_stored_outputs_are_small_clean_and_described(name):
    path, outputs = chapters.locate(name), outputs_of(stored(name))
    assert path.stat().st_size < 1.3e6
    assert not re.search(
        r"[\s\"'](/(home|Users|tmp|root|work)/|[A-Z]:\\\\)", path.read_text("utf-8")
    )
    assert not [o for o in outputs if o.output_type == "error" or o.get("name") == "stderr"]
    assert all(o.metadata["image/png"]["alt"] for o in outputs if "image/png" in o.get("data", {}))


@each_chapter
def test_parameters_are_explained_and_presets_fit_them(name):
    declared = parameters_of(stored(name))
    assert "seed" in declared and all(each.comment for each in declared.values())
    for preset in ("quick", "paper"):
        assert checked(chapters.preset(preset, name), declared) == chapters.preset(preset, name)


def test_the_book_shows_what_its_text_says():
    london = cb.claims("study3_london").ours
    assert london["gbdt.grouped.external_cel"] <= 0.655
    assert london["lr.grouped.external_cel"] == pytest.approx(0.693, abs=0.005)
    assert london["gbdt.tripwise.cv_cel"] < 0.56
    assert london["gbdt.tripwise.external_cel"] > london["gbdt.grouped.external_cel"]
    dutch = cb.claims("study2_netherlands")
    five = dutch.filter(regex=r"^(lr|ann|gbdt|bag|rf)\.(tripwise|grouped)$", axis=0)
    assert five.verdict.tolist() == ["reproduced"] * 10
    assert dutch.ours["svm.tripwise"] - dutch.ours["svm.grouped"] > 0.2
    puget = cb.claims("study1_multiweek")
    assert puget.low["lead.tripwise"] > puget.high["lead.corrected"]
    assert puget.low["simulated.rf.tripwise"] > puget.high["simulated.ceiling"]


def test_importing_the_library_or_asking_for_help_loads_nothing_heavy():
    code = "import sys, choicebook, choicebook.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "matplotlib", "xgboost", "papermill"} & set(loaded)
