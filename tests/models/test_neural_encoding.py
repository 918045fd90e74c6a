import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch

import choicebook as cb
from choicebook.models.neural.encoding import Encoding

WIDE = pd.DataFrame(
    {
        "mode": ["car", "walk", "walk", "car"],
        "car_ok": [1, 1, 0, 1],
        "car_time": [10, 20, np.nan, 30],
        "car_cost": [2, 2, 99, 2],
        "walk_time": [40, 50, 60, 70],
        "age": [20, np.nan, 40, 90],
        "job": ["nurse", "cook", None, "pilot"],
        "w": [1, 3, 1, 3],
    }
)
ALTERNATIVES = {
    "car": {"available": "car_ok", "time": "car_time", "cost": "car_cost"},
    "walk": {"time": "walk_time"},
}


def wide(frame=WIDE, **keys):
    card = {"choice": "mode", "independent": True, "features": ["age", "job"]}
    return cb.load(frame, alternatives=ALTERNATIVES, **card | keys)


def test_everything_is_learnt_from_the_training_trips():
    encoding = Encoding.fit(wide().take([0, 1, 2]))
    assert encoding.names == [
        *("time:car", "cost:car", "time:walk"),
        *("age", "age missing", "job=cook", "job=nurse", "job missing"),
    ]
    assert (encoding.positions("car"), encoding.positions(None)) == ([0, 1], [3, 4, 5, 6, 7])
    values = encoding.values(wide())
    assert values["age"].tolist() == [20, 30, 40, 90]
    assert values.iloc[3, 5:].tolist() == [0, 0, 0]  # no pilot was seen in training
    assert encoding.tensors(wide()).x[:, 0].tolist() == [-1, 1, 0, 3]


def test_weights_count_and_an_unavailable_alternative_does_not():
    trips = wide(weight="w")
    encoding = Encoding.fit(trips)
    assert encoding.inputs[0].mean == pytest.approx((10 + 3 * 20 + 3 * 30) / 7)
    data = encoding.tensors(trips)
    assert data.x[:, 1].tolist() == pytest.approx([0, 0, 0, 0])
    assert data.available[:, 0].tolist() == [True, True, False, True]
    assert (data.chosen.tolist(), data.weights.tolist()) == ([0, 1, 1, 0], [0.5, 1.5, 0.5, 1.5])


def test_long_data_gives_the_same_tensors_as_wide():
    trips = wide()
    keys = {"situation": "situation", "alternative": "alternative", "features": ["age", "job"]}
    long = cb.load(trips.to_long(), choice="chosen", attributes=["time"], **keys)
    tensors = (Encoding.fit(each, ["time"]).tensors(each) for each in (trips, long))
    assert all(torch.equal(ours, theirs) for ours, theirs in zip(*tensors, strict=True))


def test_what_a_network_cannot_take_is_named():
    with pytest.raises(cb.InputError, match=r"'car_time' is missing in 1 trips where car is"):
        Encoding.fit(wide(WIDE.assign(car_ok=1)))
    with pytest.raises(cb.InputError, match="Did you mean 'time'"):
        Encoding.fit(wide(), ["tme"])
    with pytest.raises(cb.InputError, match="`alternatives`"):
        Encoding.fit(cb.load(WIDE, choice="mode"))
    with pytest.raises(cb.InputError, match="job, which these trips lack"):
        Encoding.fit(wide()).values(wide(features=["age"]))


def test_without_torch_the_extra_is_named():
    code = "import sys; sys.modules['torch'] = None; import choicebook.models.neural"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "need torch. Install the `neural` extra" in run.stderr
