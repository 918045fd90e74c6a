import os
import re
import subprocess
import sys
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier

import choicebook as cb
from choicebook.models import classifier, encoder
from choicebook.paths import PACKAGE
from choicebook.validation.fitting import fit_fold
from choicebook.validation.task_keys import compute_task_keys


def compute_digest(task):
    [key] = compute_task_keys([task])
    assert key.digest is not None, key.reason
    return key.digest


def digest_fold(trips, model=None):
    model = DecisionTreeClassifier() if model is None else model
    return compute_digest(partial(fit_fold, model, trips, np.arange(5), np.arange(5, 9), False))


def define_in_notebook(source, name="task"):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return namespace[name]


def test_the_key_follows_data_card_settings_library_and_versions(diary, monkeypatch):
    keys = [digest_fold(diary)]
    assert digest_fold(cb.load("simulated_diary", households=60, days=5)) == keys[0]
    keys.append(digest_fold(diary.assign(age=lambda t: t.age.mask(t.index == 700, 1))))
    keys.append(digest_fold(cb.load("simulated_diary", households=60, days=5, features=["age"])))
    keys.append(digest_fold(diary, DecisionTreeClassifier(max_depth=3)))
    monkeypatch.setattr(classifier, "STOPPING_FOLDS", 3)
    keys.append(digest_fold(diary))
    monkeypatch.setattr(encoder, "_plain", lambda features: features)
    keys.append(digest_fold(diary))
    for package in ("sklearn", "scipy"):
        monkeypatch.setattr(f"{package}.__version__", "another")
        keys.append(digest_fold(diary))
    assert len(set(keys)) == len(keys)


MODEL = """
from contextlib import contextmanager
from dataclasses import dataclass, field
from sklearn.base import BaseEstimator, TransformerMixin
RATE = 1
def helper(scale=2): return scale * RATE
@contextmanager
def scope(): yield 3
@dataclass
class Settings:
    sizes: list = field(default_factory=lambda: [4])
class Model(TransformerMixin, BaseEstimator):
    depth = 5
    def fit(self, X, y=None, weights=None): return helper() + 6, scope, Settings
    def transform(self, X): return 7
    @property
    def size(self): return self._size
    @size.setter
    def size(self, value): self._size = value + 8
"""


def test_the_key_follows_a_model_defined_in_a_notebook(diary):
    def digest(source):
        return digest_fold(diary, define_in_notebook(source, "Model")())

    keys = [digest(MODEL), *(digest(MODEL.replace(digit, "9")) for digit in "12345678")]
    assert len(set(keys)) == 9
    assert digest(f"\n\nsize = object()\n{MODEL}") == keys[0]


def test_the_key_follows_the_order_of_parameters():
    sources = ["def task(a, b): return a", "def task(b, a): return b"]
    assert len({compute_digest(define_in_notebook(source)) for source in sources}) == 2


def test_the_key_follows_a_lazy_import():
    source = "lazy from choicebook.errors import {} as f\ndef task(): return f"
    tasks = [define_in_notebook(source.format(name)) for name in ("listing", "suggestion")]
    assert len(set(map(compute_digest, tasks))) == 2


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("def task(): return open('a')", "uses `_io.open`"),
        ("import pandas as pd\ndef task(): return pd.read_parquet('a')", "pandas.read_parquet"),
        ("from pandas import read_csv as task", "pandas.read_csv"),
        ("from numpy import load as f\ndef task(): return f('a')", "numpy.load"),
        ("def task():\n  from numpy import load\n  return load('a')", "imports from `numpy`"),
        ("def task():\n  import features", "imports from `features`"),
        ("def task(model): model.load_model('a')", "uses `load_model`"),
        ("def task():\n  import pandas as pd\n  return pd.read_parquet('a')", "read_parquet"),
        ("def task(x): return x.query('age > @LIMIT')", "calls `query`"),
        ("def task(x, rule): return x.eval(rule)", "calls `eval`"),
        ("from formulaic import model_matrix as task", "model_matrix"),
        ("from statsmodels.formula.api import logit as task", "from_formula"),
        ("import statsmodels.formula.api as smf\ndef task(): return smf.logit", "logit"),
        ("import sqlite3\ndef task(): return sqlite3.connect('a')", "sqlite3.connect"),
        ("from pathlib import Path\ntask = Path('a')", "pathlib"),
        ("def task(): return globals()['RATE']", "builtins.globals"),
        ("import choicebook as cb\ndef task(n): return getattr(cb, n)", "module `choicebook`"),
        ("task = (n for n in [1])", "no digest"),
        ("import choicebook as cb\ndef task(): return cb.cross_validate", "starts other tasks"),
    ],
)
def test_a_task_with_an_unknown_input_has_a_reason_and_no_key(source, reason):
    [key] = compute_task_keys([define_in_notebook(source)])
    assert key.digest is None and reason in key.reason


@pytest.mark.parametrize(
    "source",
    [
        "def task(x): return x.query('age > {}')",
        "def task(network): return network.eval()({})",
        "import torch\ntask = torch.tensor([{}.0])",
        "import torch\ntask = torch.nn.PReLU(init={})",
        "exec('class A: size = {}', namespace := dict())\ntask = namespace['A']",
        "import enum\nclass task(enum.Enum):\n  CAR = {}",
        "from scipy.stats import norm\ndef task(): return norm.cdf({})",
        "from sklearn.utils.metaestimators import available_if\n"
        "class task:\n  @available_if(lambda self: True)\n  def predict(self): return {}",
    ],
)
def test_ordinary_notebook_code_has_a_stable_key(source):
    tasks = [define_in_notebook(source.format(value)) for value in (1, 1, 2)]
    first, same, other = map(compute_digest, tasks)
    assert first == same != other


def test_an_installed_estimator_counts_by_its_files(tmp_path):
    (site := tmp_path / "site-packages").mkdir()
    (tmp_path / "weights.bin").touch()
    code = """
import boost
from choicebook.validation.task_keys import compute_task_keys
for key in compute_task_keys([lambda: boost.Model("fast"), boost.Model("weights.bin")]):
    print(key.digest or key.reason)
__import__("os").utime(boost.__file__, (0, 0))
print(compute_task_keys([boost.Model("fast")])[0].reason)
"""
    module = """
class Model:
    def __init__(self, start): self.start = start
    def get_params(self, deep): return vars(self)
    def fit(self): return {}
"""
    outputs = []
    for value in (1, 1, 2):
        (site / "boost.py").write_text(module.format(value))
        environment = os.environ | {"PYTHONPATH": str(site)}
        command = [sys.executable, "-B", "-c", code]
        outputs.append(subprocess.check_output(command, cwd=tmp_path, env=environment, text=True))
    assert outputs[0] == outputs[1] != outputs[2]
    assert outputs[0].splitlines()[1:] == [
        "the task has a file as its parameter `start`",
        "the package `boost` changed since Python started",
    ]


def test_tables_that_differ_in_any_way_have_different_keys():
    numbers, text = pd.Series([1, 2]), pd.Series(["1", "2"])
    tables = [
        *(numbers.astype(dtype) for dtype in (int, float, object, "Int64", "category", "M8[s]")),
        *(text.astype(dtype) for dtype in (str, object, "category")),
        numbers.astype("M8[s]").dt.tz_localize("UTC"),
        numbers.astype(pd.CategoricalDtype([1, 2], ordered=True)),
        numbers.rename("a"),
        numbers.rename_axis("a"),
        numbers.set_axis([1, 0]),
        numbers.to_frame(),
        pd.Series([1, "2"]),
        pd.Series(["1", None]),
        numbers.to_numpy(),
        numbers.to_numpy().reshape(2, 1),
        np.ma.masked_array([1, 2], [0, 1]),
        np.ma.masked_array([1, 2], [1, 0]),
    ]
    assert len(set(map(compute_digest, tables))) == len(tables)


ROWS = st.lists(st.tuples(st.integers(0, 2), st.sampled_from(["a", "b", "ab"])), max_size=3)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(ROWS, ROWS)
def test_two_frames_share_a_key_exactly_if_they_are_equal(first, second):
    whole = pd.DataFrame([*second, *first], columns=["n", "s"]).astype({"n": int, "s": str})
    views = whole.iloc[len(second) :], whole.iloc[: len(second)]
    keys = [compute_digest(view.reset_index(drop=True)) for view in views]
    assert (keys[0] == keys[1]) == (first == second)


def test_a_named_tuple_has_a_key_that_follows_its_fields():
    def digest(*fields):
        return compute_digest(NamedTuple("Pair", [(name, int) for name in fields])(1, 2))

    assert digest("a", "b") == digest("a", "b") != digest("b", "a")


@pytest.mark.parametrize("kind", ["Logit", "NestedLogit", "MixedLogit", "CardLogit"])
def test_a_task_that_fits_a_logit_has_a_key(kind):
    assert compute_digest(getattr(cb, kind)) != compute_digest(cb.Classifier)


def test_a_task_that_fits_a_logit_has_one_key_in_every_process():
    code = """
from functools import partial
import choicebook as cb
from choicebook.validation.task_keys import compute_task_keys
trips = cb.load("dutch_rail")
models = [cb.Logit(formula) for formula in ("time | 0", "cost | 0")]
print(*(key.digest for key in compute_task_keys([partial(m.fit, trips) for m in models])))
"""
    first, second = (
        subprocess.check_output([sys.executable, "-c", code], env=os.environ | salt).split()
        for salt in ({"PYTHONHASHSEED": "1"}, {"PYTHONHASHSEED": "2"})
    )
    assert first == second and len(set(first) - {b"None"}) == 2


def test_no_library_function_that_a_task_can_reach_hides_an_import():
    """A key does not follow an import inside a function. A task that reads a file has no key."""
    pattern = re.compile(r"^ +(from|import) choicebook", re.MULTILINE)
    sources = {
        p.relative_to(PACKAGE).as_posix(): p.read_text("utf-8") for p in PACKAGE.rglob("*.py")
    }
    names = {name for name, source in sources.items() if pattern.search(source)}
    assert names == {"cli.py", "data/readers/__init__.py", "publish/fork.py"}
