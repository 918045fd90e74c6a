"""What the benchmarks share: a stopwatch, and the file that the manual includes."""

import os
import platform
import time
import tracemalloc
from pathlib import Path

RESULTS = Path(__file__).with_name("results")

# A cached result would time the disk, not the method.
os.environ["CHOICEBOOK_RECOMPUTE"] = "1"


def best_time(function, repeats=3):
    """The shortest of several runs, in seconds."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        function()
        times.append(time.perf_counter() - started)
    return min(times)


def peak_megabytes(function):
    """The most that Python and numpy hold at once, of what a call allocates."""
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def markdown_table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def write_results(name, text):
    """Print the results and store them, with the machine that they were measured on."""
    machine = (
        f"Measured by `python benchmarks/{name}.py` on {os.cpu_count()} {platform.machine()} "
        f"cores, {platform.system()}, Python {platform.python_version()}."
    )
    RESULTS.mkdir(exist_ok=True)
    (RESULTS / f"{name}.md").write_text(f"{text.strip()}\n\n{machine}\n", encoding="utf-8")
    print(text)
