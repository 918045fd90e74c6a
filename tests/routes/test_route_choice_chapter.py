"""What the chapter's stored run shows, and that it runs on a reader's own routes."""

import numpy as np
import pandas as pd
import pytest

import choicebook as cb
from choicebook.publish import chapters, claims
from choicebook.publish.execution import execute


def test_the_stored_run_shows_what_its_text_says():
    found = cb.claims("route_choice")
    ours = found.ours
    assert ours["maxent.max_gap"] < 1e-5
    assert ours["pooled.max_abs_z"] < 3.5
    assert ours["pooled.commuters"] >= 125_000 and ours["pooled.pairs"] >= 5900
    assert ours["routes.listed"] == 4 and ours["per_od.identified"] == 0
    assert abs(ours["variation.z"]) < 1.64 < ours["varied.variation.z"]
    assert found.low["held_out.alone"] > 0.01 > abs(ours["held_out.partial"])
    assert found.high["varied.held_out.partial"] < found.low["varied.held_out.alone"] < 0
    assert set(found.verdict) == {"new", "stand-in data"}


@pytest.mark.slow
def test_it_runs_on_a_readers_table_with_its_own_names(tmp_path):
    rng, trip = np.random.default_rng(0), np.arange(1500).repeat(3)
    frame = pd.DataFrame({"trip": trip, "rider": trip // 3, "w": 1.0 + trip // 3 % 2})
    frame["from"], frame["to"] = trip // 300, trip // 60 % 5
    frame["path"] = [f"p{t // 60}-{n % 3}" for n, t in enumerate(trip)]
    frame["ride (s)"], frame["fare $"] = rng.normal(1800, 300, 4500), rng.uniform(1, 4, 4500)
    utility = rng.gumbel(size=4500) - frame["ride (s)"] / 300 - frame["fare $"]
    frame["took"] = (utility == utility.groupby(trip).transform("max")).astype(int)
    frame.to_csv(tmp_path / "mine.csv", index=False)
    (tmp_path / "mine.yml").write_text(
        "{file: mine.csv, situation: trip, alternative: path, choice: took, person: rider, "
        "weight: w, origin: from, destination: to, attributes: [ride (s), fare $]}"
    )
    notebook = chapters.read(chapters.locate("route_choice"))
    executed, *_ = execute(notebook, "route_choice", {"dataset": str(tmp_path / "mine.yml")}, {})
    ours = {claim["id"]: claim["ours"] for claim in claims.stored_in(executed)}
    assert ours["maxent.max_gap"] < 1e-5 and ours["pooled.pairs"] == ours["per_od.identified"] == 25
    assert ours["pooled.beta"] == pytest.approx(1, abs=0.2) and abs(ours["variation.z"]) < 3
    assert "pooled.max_abs_z" not in ours and "held_out.partial" in ours
