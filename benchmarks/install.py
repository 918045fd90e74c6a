"""From a fresh clone to the site with empty caches, beside pip installing the same versions."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from processes import measured
from timing import markdown_table, write_results

ROOT = Path(__file__).parents[1]


def measure_gigabytes(directory):
    """Return the disk space of the files in `directory`. A hard link counts once."""
    stats = (path.lstat() for path in Path(directory).rglob("*"))
    return sum({stat.st_ino: stat.st_blocks * 512 for stat in stats}.values()) / 1e9


def measure_route(steps):
    with TemporaryDirectory() as directory:
        os.environ.update(UV_CACHE_DIR=f"{directory}/uv", PIP_CACHE_DIR=f"{directory}/pip")
        subprocess.run(["git", "clone", "-q", ROOT, clone := Path(directory, "clone")], check=True)
        export = "-m uv export -q --frozen --all-extras --no-emit-project --no-hashes -o pins.txt"
        subprocess.run([sys.executable, *export.split()], cwd=clone, check=True)
        runs = [measured(clone, *step) for step in steps]
        peak = max(run.gigabytes for run in runs)
        return sum(run.seconds for run in runs), measure_gigabytes(directory), peak


if __name__ == "__main__":
    start_build = "import os; os.execv(p := '.venv/bin/choicebook', [p, 'build'])"
    routes = {
        "`python run.py book`": [["run.py", "book"]],
        "venv, pip and `choicebook build`": [
            ["-m", "venv", "--without-pip", ".venv"],
            ["-m", "pip", "--python", ".venv", "install", "-c", "pins.txt", "-e", ".[book]"],
            ["-c", start_build],
        ],
        "`python run.py install`, enough for the audit and the logit": [["run.py", "install"]],
        "`python run.py install neural`": [["run.py", "install", "neural"]],
    }
    results = {name: measure_route(steps) for name, steps in routes.items()}
    rows = [
        [name, f"{seconds:.0f} s", f"{disk:.2f} GB", f"{memory:.2f} GB"]
        for name, (seconds, disk, memory) in results.items()
    ]
    ours, pip, *_ = (seconds for seconds, *_ in results.values())
    write_results(
        "install",
        f"""
Each row starts from a fresh clone and an empty package cache. Disk space includes that cache and
the site. The packages came from a nearby mirror, so add the time that your connection needs for
the size that `run.py` prints. To the site, `run.py` is {pip / ours:.1f}× as fast as pip.

{markdown_table(["route", "time", "disk", "peak memory"], rows)}
""",
    )
