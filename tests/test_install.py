"""The lock, and each documented way to install, in a new environment with spaces in its path."""

import ast
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import tarfile
import tomllib
import venv
from pathlib import Path
from urllib.request import urlopen

import pytest
from packaging.version import Version

from choicebook.publish import chapters
from choicebook.publish.chapters import CHECKOUT
from choicebook.publish.fingerprint import find_stale_reasons

LOCK = tomllib.loads((CHECKOUT / "uv.lock").read_text("utf-8"))
PACKAGES = [package for package in LOCK["package"] if package["name"] != "choicebook"]
UV = [sys.executable, "-m", "uv"]
SCRIPTS = "Scripts" if os.name == "nt" else "bin"


def run_command(*command, cwd, status=0, **variables):
    """Return the command's output, having checked its exit status."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(
        command, cwd=cwd, env=environment | variables, capture_output=True, text=True
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


def list_installed(environment):
    listing = [*UV, "pip", "list", "--quiet", "--format=json", f"--python={environment}"]
    return {row["name"]: row["version"] for row in json.loads(run_command(*listing, cwd=CHECKOUT))}


@pytest.fixture
def clone(tmp_path):
    """A copy of the project's own files."""
    ignored = (CHECKOUT / ".gitignore").read_text().replace("/", "").split()
    ignore = shutil.ignore_patterns(".git", *ignored)
    return Path(shutil.copytree(CHECKOUT, tmp_path / "a clone", ignore=ignore))


@pytest.fixture(scope="session")
def package_index():
    try:
        urlopen("https://pypi.org/simple/uv/", timeout=10).close()
    except OSError as error:
        pytest.skip(f"PyPI cannot be reached: {error}")


@pytest.fixture
def workbook(tmp_path, diary):
    (directory := tmp_path / "my survey").mkdir()
    diary.frame.filter(regex="^(?!true_)").to_excel(directory / "the trips.xlsx", index=False)
    return directory / "the trips.xlsx"


def test_the_lock_matches_the_list_of_dependencies():
    run_command(*UV, "lock", "--check", "--offline", f"--python={sys.executable}", cwd=CHECKOUT)
    assert {package["source"]["registry"] for package in PACKAGES} == {"https://pypi.org/simple"}


def test_the_lock_holds_final_releases_as_wheels_from_pypi():
    hosts = set(re.findall(r"\w+://[^/\"]*", (CHECKOUT / "uv.lock").read_text("utf-8")))
    assert hosts == {"https://pypi.org", "https://files.pythonhosted.org"}
    assert not [p["name"] for p in PACKAGES if Version(p["version"]).is_prerelease]
    assert not [p["name"] for p in PACKAGES if not p.get("wheels")]


def test_every_file_names_the_same_python():
    version = (CHECKOUT / ".python-version").read_text().strip()
    expected = {
        "pyproject.toml": f'requires-python = ">={version}"',
        "environment.yml": f"python={version}\n",
        "run.py": f"MINIMUM_PYTHON = ({version.replace('.', ', ')})",
        ".devcontainer/devcontainer.json": f'"python:{version}"',
        ".github/workflows/book.yml": "python-version-file: .python-version",
        "README.md": f"Python {version}",
    }
    assert [
        n for n, text in expected.items() if text not in (CHECKOUT / n).read_text("utf-8")
    ] == []


def test_an_older_python_gets_a_message_before_anything_is_installed(clone):
    ast.parse((clone / "run.py").read_text("utf-8"), feature_version=(3, 8))
    code = (
        "import runpy, sys; sys.version_info = (3, 14); runpy.run_path('run.py', None, '__main__')"
    )
    output = run_command(sys.executable, "-c", code, "book", cwd=clone, status=1)
    assert "needs Python 3.15 or later" in output and not (clone / ".venv").exists()


def test_a_directory_that_run_py_did_not_create_is_not_cleared(clone):
    (clone / ".venv").mkdir()
    (clone / ".venv" / "mine.txt").touch()
    assert "Move or delete it" in run_command(sys.executable, "run.py", "list", cwd=clone, status=1)
    assert (clone / ".venv" / "mine.txt").exists()


def test_a_large_download_is_announced_with_the_size_of_this_platforms_wheels(capsys):
    def create_package(name, **sizes):
        return {"name": name, "wheels": [{"url": url, "size": n} for url, n in sizes.items()]}

    machine = os.uname().machine if os.name == "posix" else ""
    own = dict.fromkeys([f"manylinux_{machine}", "macosx_14_0_arm64", "win_amd64"], 2.5e9)
    packages = [
        create_package("torch", **own, android_24_x86_64=9e9),
        create_package("nvidia-cublas", **{"py3-none-any": 0.5e9}),
        create_package("installed", **own),
    ]
    runpy.run_path(str(CHECKOUT / "run.py"))["announce_download"](
        ["torch", "nvidia-cublas"], packages
    )
    message = capsys.readouterr().err
    assert "up to 3.0 GB" in message and "UV_TORCH_BACKEND=cpu" in message


@pytest.mark.slow
def test_run_py_installs_only_what_each_command_needs(clone, workbook, package_index):
    def run_py(*arguments, **options):
        return run_command(
            sys.executable, clone / "run.py", *arguments, cwd=clone.parent, **options
        )

    for name in chapters.names():  # `book` would run a stale chapter, which takes minutes
        assert find_stale_reasons(chapters.read(chapters.locate(name))) == [], name
    # An environment that run.py made, whose Python is gone.
    (clone / ".venv").mkdir()
    (clone / ".venv" / "choicebook-dependencies").write_text("0" * 64)
    output = run_py("book", "--strict")
    assert re.search(r"Recreating .venv.*up to \d+ MB to download", output, re.DOTALL)
    assert (clone / "_build/html/notebooks/logit.html").exists()
    installed = list_installed(clone / ".venv")
    assert not {"torch", "jupyterlab", "distributed", "python-calamine", "pytest"} & set(installed)
    locked = {package["name"]: package["version"] for package in PACKAGES}
    assert installed.items() - locked.items() == {(n, installed[n]) for n in ("choicebook", "pip")}

    output = run_py("card", workbook, "--out", "my.yml")
    assert "Adding the `formats` extra" in output and "Households: 60" in output
    output = run_py("run", "leakage_audit", "-p", "dataset", "my.yml")
    assert "2,262 trips" in output and "Installing" not in output
    assert "Report:" in run_py("run", "logit", "--preset", "quick")
    assert "torch" not in list_installed(clone / ".venv")
    assert (clone / "uv.lock").read_bytes() == (CHECKOUT / "uv.lock").read_bytes()

    # A dependency that has only a source distribution is refused, and its build never starts.
    (source := clone.parent / "sources" / "choicebook_probe-1.0").mkdir(parents=True)
    (source / "setup.py").write_text(f"open({str(clone / 'built')!r}, 'w')")
    with tarfile.open(f"{source}.tar.gz", "w:gz") as archive:
        archive.add(source, source.name)
    project = (clone / "pyproject.toml").read_text("utf-8")
    (clone / "pyproject.toml").write_text(project.replace('"joblib', '"choicebook-probe", "joblib'))
    output = run_py("list", status=1, UV_FIND_LINKS=source.parent.as_uri(), UV_OFFLINE="1")
    assert "no usable wheels" in " ".join(output.split()) and not (clone / "built").exists()


def check_survey_to_report(program, workbook):
    (directory := workbook.parents[1] / "some work").mkdir()

    def choicebook(*arguments):
        return run_command(program, *arguments, cwd=directory)

    assert choicebook("list").count("up to date") == len(chapters.names())
    card = "../my survey/my.yml"
    assert "Households: 60" in choicebook("card", workbook, "--out", card)
    assert "2,262 trips" in choicebook("run", "leakage_audit", "-p", "dataset", card)
    choicebook("fork", "leakage_audit", "my fork", "--data", card)
    assert "Do not split this survey by trip" in choicebook("run", "my fork/leakage_audit.ipynb")


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["wheel, with pip", "git URL, with uv"])
def test_a_survey_goes_from_file_to_report_outside_a_clone(
    tmp_path, clone, workbook, package_index, origin
):
    venv.create(environment := tmp_path / "new environment", with_pip=True)
    export = ["export", "--frozen", "--all-extras", "--no-emit-project", "--no-hashes"]
    run_command(*UV, *export, "-o", tmp_path / "constraints.txt", cwd=CHECKOUT)
    if origin.startswith("wheel"):
        run_command(sys.executable, "-m", "hatchling", "build", "-t", "wheel", cwd=clone)
        installer = [environment / SCRIPTS / "pip", "install"]
        url = next(clone.glob("dist/*.whl")).as_uri()
    else:
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "Test"]):
            run_command("git", *arguments, cwd=clone)
        installer = [*UV, "pip", "install", "--compile-bytecode", f"--python={environment}"]
        url = f"git+{clone.as_uri()}"
    requirement = f"choicebook[formats] @ {url}"
    run_command(*installer, "-c", "constraints.txt", requirement, cwd=tmp_path)
    shutil.rmtree(clone)
    program = environment / SCRIPTS / "choicebook"
    assert "needs the book's sources" in run_command(program, "build", cwd=tmp_path, status=1)
    check_survey_to_report(program, workbook)
    output = run_command(program, "run", "integrated_gradients", cwd=tmp_path, status=1)
    assert "Install the `neural` extra" in output and "Traceback" not in output


@pytest.mark.slow
def test_a_survey_goes_from_file_to_report_in_the_conda_environment(
    tmp_path, clone, workbook, package_index
):
    conda = next(filter(shutil.which, ["micromamba", "mamba", "conda"]), None)
    if conda is None:
        pytest.skip("none of micromamba, mamba and conda is on the path")
    environment = tmp_path / "conda"  # conda does not support a space here
    create = ["env", "create", "--yes", "--prefix", environment, "--file", "environment.yml"]
    run_command(conda, *create, cwd=clone)
    assert "torch" not in list_installed(environment)
    check_survey_to_report(environment / SCRIPTS / "choicebook", workbook)
