import pytest

DIARY = "lib/choicebook/data/diary.py"


def test_what_makes_a_chapter_stale(toy):
    assert "no stored run" in toy("list").stdout
    done = toy("build", "--strict")
    assert done.returncode == 0, done.stderr
    assert "9 modes" in (toy.root / "_build/html/notebooks/toy.html").read_text(encoding="utf-8")

    toy.edit("notebooks/toy.ipynb", "With $x^2$.", "New prose.")
    toy.edit("notebooks/toy.ipynb", "# the survey", "# a new comment")
    toy.edit(DIARY, "A row a trip.", "A new docstring.")
    toy.edit("lib/choicebook/validation/search.py", "TRIALS_AT_ONCE = 4", "TRIALS_AT_ONCE = 5")
    toy.edit("lib/choicebook/publish/run.py", "Report:", "Page:")
    toy.edit("lib/choicebook/publish/claims.py", "There is already a claim", "Duplicate claim")
    toy.edit("lib/choicebook/publish/claims.py", "basis: Basis) -> None", "basis: str) -> None")
    toy.chapter.write_bytes(toy.chapter.read_bytes().replace(b"\n", b"\r\n"))
    assert "up to date" in toy("list").stdout

    for path, old, new, reason in [
        (DIARY, "_N_ZONES = 400", "_N_ZONES = 40", "data/diary.py changed"),
        (
            "lib/choicebook/data/cards/simulated_diary.yml",
            "cost: EUR",
            "cost: CHF",
            "diary.yml changed",
        ),
        ("lib/choicebook/publish/claims.py", "<= tolerance", "< tolerance", "claims.py changed"),
        ("notebooks/toy.ipynb", "int = 5", "int = 6", "code cells changed"),
        ("notebooks/toy.ipynb", "9 modes", "8 modes", "outputs changed"),
    ]:
        toy.edit(path, old, new)
        assert reason in toy("list").stdout
        toy.edit(path, new, old)


@pytest.mark.slow
def test_a_rerun_is_identical_and_a_preset_leaves_the_notebooks_alone(toy):
    toy("build")
    stored = toy.chapter.read_bytes()
    assert toy("build", "--force").returncode == toy("build", "--preset", "quick").returncode == 0
    assert toy.chapter.read_bytes() == stored
    assert "2 folds" in (toy.root / "_build/quick/html/notebooks/toy.html").read_text(
        encoding="utf-8"
    )


@pytest.mark.slow
def test_a_stale_chapter_without_its_data_keeps_its_outputs_and_says_so(toy):
    toy("build")
    stored = toy.chapter.read_bytes()
    failure = "raise DataUnavailableError('No survey here.')"
    toy.edit(DIARY, "import InputError", "import DataUnavailableError, InputError")
    toy.edit(DIARY, "    rng = np.random.default_rng(seed)", f"    {failure}")
    done = toy("build")
    assert done.returncode == 0 and "No survey here" in done.stdout
    page = (toy.root / "_build/html/notebooks/toy.html").read_text(encoding="utf-8")
    assert "9 modes" in page and "out of date" in page
    assert toy("build", "--strict").returncode == 1

    for fault, status in [("1 / 0", 1), ("raise KeyboardInterrupt", 130)]:
        toy.edit(DIARY, failure, fault)
        assert toy("build").returncode == status
        toy.edit(DIARY, fault, failure)
    assert toy.chapter.read_bytes() == stored


@pytest.mark.slow
def test_the_binder_link_shows_only_once_there_is_an_address(toy):
    page = toy.root / "_build/html/notebooks/toy.html"
    assert toy("build").returncode == 0
    assert "mybinder" not in page.read_text("utf-8")
    toy.edit("_config.yml", 'url: ""', "url: https://github.com/some/book")
    assert toy("build").returncode == 0
    link = "https://mybinder.org/v2/gh/some/book/main?urlpath=lab/tree/notebooks/toy.ipynb"
    assert link in page.read_text("utf-8") and "colab" not in page.read_text("utf-8")
