"""Install choicebook in .venv, and run it. Each command installs only what it needs.

python run.py book [OPTIONS]      build the site (choicebook build)
python run.py lab [DIR]           open the notebooks, or another directory, in JupyterLab
python run.py test [--all]        lint, check types and test; --all adds the slow checks
python run.py install [EXTRA...]  install ahead of use: neural, formats, book, lab, cluster, bench
python run.py COMMAND ...         any other choicebook command: card, run, fork, list
"""

from __future__ import annotations

import hashlib
import json
import os
import platform
import re
import subprocess
import sys
import venv
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NoReturn

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
STAMP = VENV / "choicebook-dependencies"  # a digest of the dependencies, then the installed extras
MANUAL = "book/reference/installing.md"
MINIMUM_PYTHON = (3, 15)
# Any other extra is installed when choicebook reports that it is missing.
EXTRAS_BY_COMMAND = {
    "book": ["book"],
    "lab": ["formats", "lab"],
    "test": ["book", "cluster", "dev", "formats", "lab", "neural"],
}
WHEEL_PLATFORMS = {
    "Linux": f"manylinux.*{platform.machine()}",
    "Darwin": "macosx.*(arm64|universal2)",
    "Windows": "win_amd64",
}


def run_module(*arguments: str | Path, cwd: Path | None = None) -> None:
    """Run a module in .venv, and exit with its status if it fails."""
    process = subprocess.Popen([PYTHON, "-m", *arguments], cwd=cwd)
    while process.returncode is None:
        try:
            process.wait()
        except KeyboardInterrupt:  # the child receives the signal too, and decides when to exit
            continue
    if process.returncode:
        sys.exit(process.returncode)


def exec_module(*arguments: str | Path) -> NoReturn:
    """Replace this process with a module in .venv, so that a signal to it reaches that module."""
    if os.name == "posix":
        os.execv(PYTHON, (PYTHON, "-m", *arguments))
    run_module(*arguments)
    sys.exit(0)


def run_installer(*arguments: str | Path) -> str:
    """Run ensurepip, pip or uv in .venv, and return its standard output."""
    result = subprocess.run([PYTHON, "-m", *arguments], cwd=ROOT, capture_output=True, text=True)
    if result.returncode:
        sys.exit(
            f"{result.stderr or result.stdout}\nThe installation failed in {arguments[0]}. "
            f"{MANUAL} lists the supported platforms and the usual causes."
        )
    return result.stdout


def read_toml(name: str) -> dict[str, Any]:
    import tomllib  # after the version check, since older Pythons lack it

    return tomllib.loads((ROOT / name).read_text(encoding="utf-8"))


def create_environment() -> None:
    """Create .venv, unless it already runs this minor version of Python."""
    code = "import sys; print(sys.version_info[:2])"
    if PYTHON.exists():
        result = subprocess.run([PYTHON, "-c", code], capture_output=True, text=True)
        if result.stdout.strip() == str(sys.version_info[:2]):
            return
    if any(VENV.glob("*")):
        if not STAMP.exists():
            sys.exit(f"{VENV} is not an environment of this Python version. Move or delete it.")
        print(f"Recreating .venv for Python {platform.python_version()}.", file=sys.stderr)
    venv.create(VENV, clear=True, symlinks=os.name == "posix")


def compute_download_size(names: Iterable[str], packages: list[dict[str, Any]]) -> int:
    """Return the bytes in the locked wheels of the packages `names`, for this platform."""
    pattern = re.compile(f"none-any|{WHEEL_PLATFORMS.get(platform.system())}")
    sizes = {
        package["name"]: max(
            (wheel.get("size", 0) for wheel in package["wheels"] if pattern.search(wheel["url"])),
            default=0,
        )
        for package in packages
        if "wheels" in package
    }
    return sum(sizes.get(name, 0) for name in names)


def announce_download(names: list[str], packages: list[dict[str, Any]]) -> None:
    megabytes = compute_download_size(names, packages) / 1e6
    size = f"{megabytes / 1000:.1f} GB" if megabytes >= 1000 else f"{megabytes:.0f} MB"
    if megabytes >= 1:
        print(f"Installing {len(names)} packages: up to {size} to download.", file=sys.stderr)
    if "torch" in names and any(name.startswith("nvidia-") for name in names):
        print(
            "Most of that is torch's CUDA libraries, which choicebook does not need. For the "
            f"CPU-only torch, press Ctrl-C and set UV_TORCH_BACKEND=cpu; see {MANUAL}.",
            file=sys.stderr,
        )


def install_extras(required_extras: Iterable[str], force: bool) -> None:
    """Install the project with `required_extras`, at the versions in uv.lock, from wheels only.

    Without `force`, the stamp is trusted to say what is installed.
    """
    project = read_toml("pyproject.toml")["project"]
    known_extras = project["optional-dependencies"]
    for extra in set(required_extras) - set(known_extras):
        sys.exit(f"There is no extra '{extra}'. Choose from: {', '.join(known_extras)}.")
    inputs = [project, (ROOT / "uv.lock").read_bytes(), str(ROOT), sys.version_info[:2]]
    digest = hashlib.sha256(repr(inputs).encode()).hexdigest()
    stamp = STAMP.read_text().split() if STAMP.exists() else []
    extras = sorted({*required_extras, *stamp[1:]} & set(known_extras))
    if PYTHON.exists() and stamp == [digest, *extras] and not force:
        return

    packages = read_toml("uv.lock")["package"]
    if not PYTHON.exists() or stamp[:1] != [digest]:
        create_environment()
        print("Preparing .venv.", file=sys.stderr)
        uv_version = next(package["version"] for package in packages if package["name"] == "uv")
        run_installer("ensurepip", "--default-pip")
        run_installer("pip", "install", "--only-binary=:all:", f"uv=={uv_version}")
    with TemporaryDirectory() as directory:
        # The lock acts as constraints, where `uv sync` would replace a CPU-only torch, ignore a
        # configured mirror, and remove the user's own packages.
        constraints = Path(directory, "constraints.txt")
        export = ["export", "--frozen", "--all-extras", "--no-emit-project", f"--python={PYTHON}"]
        if os.environ.get("UV_TORCH_BACKEND"):
            export.append("--no-hashes")  # the lock has the hashes of PyPI's torch only
        run_installer("uv", *export, "--output-file", constraints)
        # uv splits the value of --constraints at spaces, and a URL has none.
        install = ["pip", "install", f"--python={PYTHON}", "--constraints", constraints.as_uri()]
        install += ["--only-binary=:all:", "--editable", f".[{','.join(extras)}]"]
        if any(VENV.glob("[Ll]ib/**/xgboost-*.dist-info")):  # xgboost-cpu would overwrite it
            (excludes := Path(directory, "excludes.txt")).write_text("xgboost-cpu")
            install += ["--excludes", excludes.as_uri()]
        plan = json.loads(run_installer("uv", *install, "--dry-run", "--output-format=json"))
        added = [change["name"] for change in plan["changes"] if change["action"] == "installed"]
        announce_download(added, packages)
        run_installer("uv", *install, "--compile-bytecode")
    STAMP.write_text("\n".join([digest, *extras]))


def main() -> None:
    if sys.version_info < MINIMUM_PYTHON:
        required = "{}.{}".format(*MINIMUM_PYTHON)
        sys.exit(
            f"choicebook needs Python {required} or later; this is {platform.python_version()}."
        )
    command, *arguments = sys.argv[1:] or ["--help"]
    if command in ("-h", "--help"):
        print(__doc__)
        return
    if command == "install":
        install_extras(arguments, force=True)
        return
    install_extras(EXTRAS_BY_COMMAND.get(command, []), force=False)
    if command == "test":
        run_module("ruff", "check", cwd=ROOT)
        run_module("ruff", "format", "--check", cwd=ROOT)
        run_module("mypy", cwd=ROOT)
        run_module("pytest", "-n", "2", "--dist", "loadfile", *arguments, cwd=ROOT)
    elif command == "lab":
        if "neural" not in STAMP.read_text().split():
            print("The neural chapters need torch: python run.py install neural", file=sys.stderr)
        # First on the search path, so that no other kernelspec named python3 shadows this one.
        search_path = [str(VENV / "share" / "jupyter"), os.environ.get("JUPYTER_PATH")]
        os.environ["JUPYTER_PATH"] = os.pathsep.join(filter(None, search_path))
        has_directory = arguments and not arguments[0].startswith("-")
        exec_module("jupyterlab", *([] if has_directory else [ROOT / "notebooks"]), *arguments)
    else:
        os.environ["CHOICEBOOK_INSTALLER"] = str(ROOT / "run.py")
        exec_module("choicebook", "build" if command == "book" else command, *arguments)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        print("choicebook: interrupted. Run the same command to resume.", file=sys.stderr)
        sys.exit(130)
