"""A hyperopt search whose trials run in parallel and resume."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import hyperopt
import numpy as np
import pandas as pd

from choicebook.data.splits import Folds
from choicebook.data.survey import Survey
from choicebook.errors import InputError
from choicebook.models.classifier import with_rounds
from choicebook.progress import track_progress
from choicebook.validation.cross_validation import cross_validate

# Fixed, so that the trials are the same on any number of cores.
TRIALS_AT_ONCE = 4
RANDOM_SHARE, MOST_RANDOM_TRIALS = 1 / 3, 20


@dataclass(frozen=True, eq=False)
class Search:
    """What `search` found."""

    trials: pd.DataFrame  # a row a trial: its settings, `rounds` and `cross_entropy`
    best: dict[str, Any]  # the winning settings themselves, never hyperopt's indices
    rounds: int | None  # where early stopping ended the winner, averaged over the folds
    model: Any  # the winner, unfitted, and set to that many rounds


def search(
    make_model: Callable[..., Any],
    space: dict[str, Any],
    trips: Survey,
    folds: Folds,
    n_trials: int,
    seed: int = 0,
    scheduler: str = "",
) -> Search:
    """Minimise the cross-entropy of `make_model(**settings)` over a hyperopt space.

    The first third of the trials (20 at most) are random, and hyperopt's TPE proposes the rest.
    """
    if n_trials < 1:
        raise InputError(f"A search needs at least one trial, not {n_trials}.")
    domain, history = hyperopt.Domain(float, space), hyperopt.Trials()
    rng = np.random.default_rng(seed)
    n_random = min(int(np.ceil(n_trials * RANDOM_SHARE)), MOST_RANDOM_TRIALS)
    tried: list[dict[str, Any]] = []
    outcomes: list[dict[str, Any]] = []
    with track_progress("Search", n_trials * len(folds)):
        while len(tried) < n_trials:
            count = min(TRIALS_AT_ONCE, n_trials - len(tried)) if tried else n_random
            suggest = hyperopt.tpe.suggest if tried else hyperopt.rand.suggest
            options = {"n_startup_jobs": n_random} if tried else {}
            batch = [
                suggest([number], domain, history, rng.integers(2**31), **options)[0]
                for number in history.new_trial_ids(count)
            ]
            settings = [_settings(space, trial) for trial in batch]
            models = {str(number): make_model(**each) for number, each in enumerate(settings)}
            validation = cross_validate(models, trips, folds, scheduler)
            for name, trial in zip(models, batch, strict=True):
                loss = validation.scores.estimate["cross_entropy", name, folds.name]
                if np.isnan(loss):
                    raise InputError("A search compares cross-entropy, so it needs probabilities.")
                stops = [fold.rounds for fold in validation.folds[name, folds.name] if fold.rounds]
                outcomes.append(
                    {"rounds": round(np.mean(stops)) if stops else None, "cross_entropy": loss}
                )
                trial.update(state=hyperopt.JOB_STATE_DONE, result={"status": "ok", "loss": loss})
            history.insert_trial_docs(batch)
            history.refresh()
            tried += settings
    trials = pd.DataFrame(tried).join(pd.DataFrame(outcomes))
    winner = int(trials.cross_entropy.argmin())
    best, rounds = tried[winner], outcomes[winner]["rounds"]
    model = with_rounds(make_model(**best), rounds) if rounds else make_model(**best)
    return Search(
        trials.set_axis(pd.RangeIndex(1, n_trials + 1, name="trial")), best, rounds, model
    )


def _settings(space: dict[str, Any], trial: dict[str, Any]) -> dict[str, Any]:
    drawn = {name: values[0] for name, values in trial["misc"]["vals"].items() if values}
    return hyperopt.space_eval(space, drawn)
