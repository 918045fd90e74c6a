"""The whole book from cold, with its defaults and with `quick`. It stores the outputs afresh."""

import re

from processes import measured
from timing import markdown_table, write_results

if __name__ == "__main__":
    build = [".", "-m", "choicebook", "build", "--force"]
    runs = {"default": measured(*build), "quick": measured(*build, "--preset", "quick")}
    print(runs["default"].printed)
    took = [dict(re.findall(r"(\w+) took (\d+) s", run.printed)) for run in runs.values()]
    rows = [[f"`{name}`", *(f"{each[name]} s" for each in took)] for name in sorted(took[0])]
    whole = [f"**{run.seconds / 60:.1f} min**, {run.gigabytes:.1f} GB" for run in runs.values()]
    write_results(
        "book",
        f"""
`choicebook build --force` reuses no result. It runs two chapters at a time, so each takes up to
twice as long here as it does alone. Memory is the peak of all the processes together.

{markdown_table(["chapter", *runs], [*rows, ["the whole book, with its site", *whole]])}
""",
    )
