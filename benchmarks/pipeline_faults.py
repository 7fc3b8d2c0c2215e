"""Models that are trained on a table's past and score its future, and the faults that pipelines.py plants in them.

A fault is planted where it would really happen. An input breaks before the model sees it, so the scores change too.
"""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

FAMILIES = {
    "boosted": lambda: HistGradientBoostingClassifier(max_iter=60, max_leaf_nodes=12, random_state=0),
    "logistic": lambda: LogisticRegression(max_iter=500),
    "forest": lambda: RandomForestClassifier(40, min_samples_leaf=2, random_state=0),
    "network": lambda: MLPClassifier(16, learning_rate_init=0.01, early_stopping=True, random_state=0),
    "tree": lambda: DecisionTreeClassifier(max_depth=7, min_samples_leaf=30, random_state=0),
}


def train(family: str, rows: pd.DataFrame) -> Pipeline:
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), make_column_selector(dtype_include=float)),
        remainder=OneHotEncoder(max_categories=15, handle_unknown="ignore", sparse_output=False),
    )
    return make_pipeline(prepare, FAMILIES[family]()).fit(rows.drop(columns=["date", "y"]), rows.y)


def predict(model: Pipeline, rows: pd.DataFrame) -> np.ndarray:
    return model.predict_proba(rows[model.feature_names_in_])[:, 1]


class Log(NamedTuple):
    """What a pipeline's owner sees, and the truth about its fault."""

    frame: pd.DataFrame  # The date, the label `y`, and the inputs as they were logged
    score: np.ndarray
    faulty: np.ndarray | None = None  # The faulty rows; None for a healthy pipeline
    broken_inputs: tuple[str, ...] = ()  # Empty if the frame does not show a broken input


@dataclass
class Deployment:
    """One model in use. Each fault is a function of it."""

    family: str
    past: pd.DataFrame
    future: pd.DataFrame
    rng: np.random.Generator

    @cached_property
    def model(self) -> Pipeline:
        return train(self.family, self.past)

    @cached_property
    def score(self) -> np.ndarray:
        return predict(self.model, self.future)

    @cached_property
    def inputs(self) -> list[str]:
        """The inputs, starting with the one whose shuffling moves the scores most."""

        def importance(name: str) -> float:
            shuffled = self.future.assign(**{name: np.random.default_rng(0).permutation(self.future[name].to_numpy())})
            return np.abs(predict(self.model, shuffled) - self.score).mean()

        return sorted(self.future.columns.drop(["date", "y"]), key=importance, reverse=True)

    @property
    def numbers(self) -> list[str]:
        return [name for name in self.inputs if self.future[name].dtype == float]

    @property
    def categories(self) -> list[str]:
        return [name for name in self.inputs if name not in self.numbers]

    def between(self, start: float, end: float) -> np.ndarray:
        """The rows between two quantiles of the dates. Rows with one date stay together."""
        first, last = self.future.date.quantile([start, end], interpolation="nearest")
        return self.future.date.between(first, last).to_numpy()

    def from_a_date(self) -> np.ndarray:
        return self.between(self.rng.uniform(0.6, 0.8), 1)

    def for_a_period(self) -> np.ndarray:
        start = self.rng.uniform(0.3, 0.6)
        return self.between(start, start + 0.12)

    def in_a_segment(self) -> np.ndarray:
        """The rows of the category that is nearest to a fifth of all rows."""
        shares = pd.concat({name: self.future[name].value_counts(normalize=True) for name in self.categories})
        name, value = (shares - 0.2).abs().idxmin()
        return (self.future[name] == value).to_numpy()

    def changed(self, rows: np.ndarray, values: dict) -> pd.DataFrame:
        return self.future.assign(**{name: self.future[name].mask(rows, new) for name, new in values.items()})

    def break_inputs(self, rows: np.ndarray, values: dict) -> Log:
        frame = self.changed(rows, values)
        return Log(frame, predict(self.model, frame), rows, tuple(values))

    def break_scores(self, rows: np.ndarray, score: np.ndarray | float) -> Log:
        return Log(self.future, np.where(rows, score, self.score), rows)

    def break_labels(self, rows: np.ndarray, y: np.ndarray | pd.Series) -> Log:
        return Log(self.changed(rows, {"y": y}), self.score, rows)


FAULTS: dict[str, Callable[[Deployment], Log]] = {}
HELD_OUT_FAULTS: set[str] = set()
LINK_OF: dict[str, str] = {}


def fault(link: str, held_out: bool = False) -> Callable:
    """Register a kind of fault under its docstring, with the link of the chain that it breaks."""

    def register(plant: Callable[[Deployment], Log]) -> Callable[[Deployment], Log]:
        FAULTS[plant.__doc__] = plant
        LINK_OF[plant.__doc__] = link
        if held_out:
            HELD_OUT_FAULTS.add(plant.__doc__)
        return plant

    return register


@fault("inputs")
def null_input(run: Deployment) -> Log:
    """An input is missing from a date on"""
    return run.break_inputs(run.from_a_date(), {run.numbers[0]: np.nan})


@fault("inputs")
def imputed_input(run: Deployment) -> Log:
    """An input is replaced by its median from a date on"""
    name = run.numbers[0]
    return run.break_inputs(run.from_a_date(), {name: run.past[name].median()})


@fault("inputs")
def renamed_categories(run: Deployment) -> Log:
    """Categories are renamed from a date on"""
    name = run.categories[0]
    return run.break_inputs(run.from_a_date(), {name: run.future[name].str.upper() + "_"})


@fault("inputs")
def new_units(run: Deployment) -> Log:
    """An input has other units for a period"""
    name = run.numbers[0]
    return run.break_inputs(run.for_a_period(), {name: 100 * run.future[name]})


@fault("inputs")
def zero_in_segment(run: Deployment) -> Log:
    """An input is zero in a segment"""
    return run.break_inputs(run.in_a_segment(), {run.numbers[0]: 0.0})


@fault("inputs")
def swapped_inputs(run: Deployment) -> Log:
    """Two inputs are swapped from a date on"""
    first, second = run.numbers[:2]
    return run.break_inputs(run.from_a_date(), {first: run.future[second], second: run.future[first]})


@fault("model")
def swapped_in_server(run: Deployment) -> Log:
    """Two inputs are swapped after they are logged"""
    log = swapped_inputs(run)
    return run.break_scores(log.faulty, log.score)


@fault("model")
def refitted_codes(run: Deployment) -> Log:
    """Category codes are refitted after they are logged"""
    name = run.categories[0]
    values = run.future[name].unique()
    recoded = run.future[name].map(dict(zip(values, run.rng.permutation(values), strict=True)))
    return run.break_scores(run.from_a_date(), predict(run.model, run.future.assign(**{name: recoded})))


@fault("model")
def shifted_join(run: Deployment) -> Log:
    """A join gives rows the scores of other rows"""
    return run.break_scores(run.from_a_date(), np.roll(run.score, -301))


@fault("model")
def class_weights(run: Deployment) -> Log:
    """A new model version gives positives four times the weight"""
    oversampled = pd.concat([run.past, *[run.past[run.past.y]] * 3])
    return run.break_scores(run.from_a_date(), predict(train(run.family, oversampled), run.future))


@fault("model")
def log_odds(run: Deployment) -> Log:
    """A new model version gives log odds"""
    return run.break_scores(run.from_a_date(), logit(run.score.clip(1e-6, 1 - 1e-6)))


@fault("labels")
def overlapping_training(run: Deployment) -> Log:
    """A forest's training rows overlap the first rows that it scores"""
    rows = run.between(0, 0.25)
    return Log(run.future, predict(train("forest", pd.concat([run.past, run.future[rows]])), run.future), rows)


@fault("labels")
def thinned_negatives(run: Deployment) -> Log:
    """Only a fifth of the negatives are logged from a date on"""
    rows = run.from_a_date()
    kept = ~rows | run.future.y.to_numpy() | (run.rng.random(len(rows)) < 0.2)
    return Log(run.future[kept].reset_index(drop=True), run.score[kept], rows[kept])


@fault("labels")
def unrecorded_positives(run: Deployment) -> Log:
    """Most positives go unrecorded from a date on"""
    return run.break_labels(run.from_a_date(), run.future.y & (run.rng.random(len(run.future)) < 0.3))


@fault("inputs")
def capped_input(run: Deployment) -> Log:
    """An input is capped at its lowest third from a date on"""
    name = run.numbers[0]
    return run.break_inputs(run.from_a_date(), {name: run.future[name].clip(upper=run.past[name].quantile(1 / 3))})


@fault("inputs")
def partial_outage(run: Deployment) -> Log:
    """An input is missing in 60% of a period's rows"""
    rows = run.for_a_period() & (run.rng.random(len(run.future)) < 0.6)
    return run.break_inputs(rows, {run.numbers[0]: np.nan})


@fault("model")
def rolled_back(run: Deployment) -> Log:
    """An older model, without the main input, is served for a period"""
    older = train(run.family, run.past.drop(columns=run.inputs[0]))
    return run.break_scores(run.for_a_period(), predict(older, run.future))


@fault("model")
def leaking_version(run: Deployment) -> Log:
    """A new model version has an input that leaks the label"""

    def with_leak(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(leak=rows.y + run.rng.normal(0, 0.3, len(rows)))

    leaking = train(run.family, with_leak(run.past))
    return run.break_scores(run.from_a_date(), predict(leaking, with_leak(run.future)))


@fault("inputs")
def null_in_segment(run: Deployment) -> Log:
    """An input is missing in a segment"""
    return run.break_inputs(run.in_a_segment(), {run.numbers[0]: np.nan})


@fault("inputs")
def stale_input(run: Deployment) -> Log:
    """An input keeps its last value in each category, as from a stale cache"""
    name, rows = run.numbers[0], run.from_a_date()
    last = run.future[~rows].groupby(run.categories[0])[name].last()
    return run.break_inputs(rows, {name: run.future[run.categories[0]].map(last)})


@fault("inputs")
def offset_input(run: Deployment) -> Log:
    """An input is shifted by two standard deviations from a date on"""
    name = run.numbers[0]
    return run.break_inputs(run.from_a_date(), {name: run.future[name] + 2 * run.past[name].std()})


@fault("inputs")
def default_category(run: Deployment) -> Log:
    """A category takes its most common value for a period"""
    name = run.categories[0]
    return run.break_inputs(run.for_a_period(), {name: run.past[name].mode()[0]})


@fault("model")
def default_score(run: Deployment) -> Log:
    """A default score is served for a period"""
    return run.break_scores(run.for_a_period(), run.past.y.mean())


@fault("model")
def other_class(run: Deployment) -> Log:
    """The other class's probability is served for a period"""
    return run.break_scores(run.for_a_period(), 1 - run.score)


@fault("labels")
def flipped_labels(run: Deployment) -> Log:
    """Labels are coded the other way round in a segment"""
    return run.break_labels(run.in_a_segment(), ~run.future.y)


@fault("labels")
def misjoined_labels(run: Deployment) -> Log:
    """Labels are joined to the wrong rows for a period"""
    return run.break_labels(run.for_a_period(), run.rng.permutation(run.future.y.to_numpy()))


@fault("labels")
def loosened_label(run: Deployment) -> Log:
    """A wider definition makes 40% of the negatives positive from a date on"""
    return run.break_labels(run.from_a_date(), run.future.y | (run.rng.random(len(run.future)) < 0.4))


@fault("inputs")
def negated_input(run: Deployment) -> Log:
    """An input changes its sign from a date on"""
    name = run.numbers[0]
    return run.break_inputs(run.from_a_date(), {name: -run.future[name]})


@fault("inputs")
def missing_code(run: Deployment) -> Log:
    """The second most important number is -999 for a period"""
    return run.break_inputs(run.for_a_period(), {run.numbers[1]: -999.0})


@fault("inputs")
def not_backfilled(run: Deployment) -> Log:
    """Two inputs are missing in the earliest rows"""
    return run.break_inputs(run.between(0, 0.2), dict.fromkeys(run.numbers[:2], np.nan))


@fault("inputs")
def standardized_twice(run: Deployment) -> Log:
    """An input arrives already standardized from a date on"""
    name = run.numbers[0]
    standardized = (run.future[name] - run.past[name].mean()) / run.past[name].std()
    return run.break_inputs(run.from_a_date(), {name: standardized})


@fault("model")
def percentages(run: Deployment) -> Log:
    """Scores are logged as percentages for a period"""
    return run.break_scores(run.for_a_period(), 100 * run.score)


@fault("model")
def sorted_scores(run: Deployment) -> Log:
    """A period's scores are sorted apart from their rows"""
    rows = run.for_a_period()
    score = run.score.copy()
    score[rows] = np.sort(score[rows])
    return run.break_scores(rows, score)


@fault("model")
def lost_in_server(run: Deployment) -> Log:
    """An input is lost after it is logged"""
    log = null_input(run)
    return run.break_scores(log.faulty, log.score)


@fault("labels")
def no_positives(run: Deployment) -> Log:
    """No positives are recorded in a segment"""
    return run.break_labels(run.in_a_segment(), np.zeros(len(run.future), bool))


@fault("labels")
def flipped_for_a_period(run: Deployment) -> Log:
    """Labels are coded the other way round for a period"""
    return run.break_labels(run.for_a_period(), ~run.future.y)


# The held-out kinds. No rule of the search was chosen or changed after a look at these.


@fault("inputs", held_out=True)
def coarse_input(run: Deployment) -> Log:
    """An input loses its precision, and is rounded down to a coarse grid from a date on"""
    name = run.numbers[0]
    step = 2 * run.past[name].std()
    return run.break_inputs(run.from_a_date(), {name: step * np.floor(run.future[name] / step)})


@fault("inputs", held_out=True)
def misjoined_input(run: Deployment) -> Log:
    """An input is looked up under the wrong key for a period"""
    name = run.numbers[0]
    return run.break_inputs(run.for_a_period(), {name: run.rng.permutation(run.future[name].to_numpy())})


@fault("inputs", held_out=True)
def noisy_input(run: Deployment) -> Log:
    """An input comes from a noisy source in a segment"""
    name = run.numbers[0]
    noise = run.rng.normal(0, 2 * run.past[name].std(), len(run.future))
    return run.break_inputs(run.in_a_segment(), {name: run.future[name] + noise})


@fault("inputs", held_out=True)
def running_total(run: Deployment) -> Log:
    """An input is not reset between rows, and becomes a running total for a period"""
    name = run.numbers[0]
    rows = run.for_a_period()
    return run.break_inputs(rows, {name: run.future[name].where(rows).cumsum()})


@fault("inputs", held_out=True)
def overflowing_input(run: Deployment) -> Log:
    """An input's values above its median overflow, and wrap around to low values from a date on"""
    name = run.numbers[0]
    values = run.future[name]
    wrapped = values.mask(values > values.median(), values - (values.max() - values.min()))
    return run.break_inputs(run.from_a_date(), {name: wrapped})


@fault("inputs", held_out=True)
def merged_categories(run: Deployment) -> Log:
    """The most common category is merged into the second most common from a date on"""
    name = run.categories[0]
    first, second = run.future[name].value_counts().index[:2]
    return run.break_inputs(run.from_a_date(), {name: run.future[name].replace(first, second)})


@fault("model", held_out=True)
def truncated_training(run: Deployment) -> Log:
    """A new model version is trained on a truncated file, with only the first 30 rows of each class"""
    undertrained = train(run.family, run.past.dropna().groupby("y").head(30))
    return run.break_scores(run.from_a_date(), predict(undertrained, run.future))


@fault("model", held_out=True)
def hard_decisions(run: Deployment) -> Log:
    """Predicted classes are served in place of probabilities for a period"""
    return run.break_scores(run.for_a_period(), (run.score > 0.5).astype(float))


@fault("model", held_out=True)
def dropout_left_on(run: Deployment) -> Log:
    """Dropout stays on in the server from a date on, and hides each number half of the time"""
    numbers = run.future[run.numbers]
    thinned = numbers.mask(run.rng.random(numbers.shape) < 0.5)
    return run.break_scores(run.from_a_date(), predict(run.model, run.future.assign(**thinned)))


@fault("model", held_out=True)
def short_cache_key(run: Deployment) -> Log:
    """Scores are cached by one category alone for a period, so its rows all get its first score"""
    rows = run.for_a_period()
    cached = pd.Series(run.score).where(rows).groupby(run.future[run.categories[0]]).transform("first")
    return run.break_scores(rows, cached.to_numpy())


@fault("model", held_out=True)
def skipped_scaling(run: Deployment) -> Log:
    """The server skips the scaling of the numbers from a date on"""
    served = deepcopy(run.model)
    served[0].named_transformers_["pipeline"][-1].set_params(with_mean=False, with_std=False)
    return run.break_scores(run.from_a_date(), predict(served, run.future))


@fault("model", held_out=True)
def misrouted_segment(run: Deployment) -> Log:
    """A segment is routed to a model that predicts something else"""
    name = run.numbers[1]
    is_high = run.past[name] > run.past[name].mean()
    other = train(run.family, run.past.drop(columns=name).assign(y=is_high))
    return run.break_scores(run.in_a_segment(), predict(other, run.future))


@fault("labels", held_out=True)
def immature_labels(run: Deployment) -> Log:
    """Positives are reported late, so ever more of them count as negatives in the latest rows"""
    rows = run.from_a_date()
    age = 1 - run.future.date.where(rows).rank(pct=True)
    return run.break_labels(rows, run.future.y & (run.rng.random(len(rows)) < age))


@fault("labels", held_out=True)
def decisions_as_labels(run: Deployment) -> Log:
    """The model's own decisions are written back as labels for a period"""
    return run.break_labels(run.for_a_period(), run.score >= np.quantile(run.score, 1 - run.past.y.mean()))


@fault("labels", held_out=True)
def proxy_labels(run: Deployment) -> Log:
    """Labels are filled in by a rule on the second most important number from a date on"""
    values = run.future[run.numbers[1]]
    return run.break_labels(run.from_a_date(), values > values.quantile(1 - run.past.y.mean()))


@fault("labels", held_out=True)
def blocked_as_negative(run: Deployment) -> Log:
    """The highest fifth of the scores are blocked from a date on, and logged as negatives"""
    return run.break_labels(run.from_a_date(), run.future.y & (run.score < np.quantile(run.score, 0.8)))


@fault("labels", held_out=True)
def selective_labels(run: Deployment) -> Log:
    """Only the highest 40% of the scores are reviewed from a date on, and the other rows drop out of the log"""
    rows = run.between(0.55, 1)
    kept = ~rows | (run.score >= np.quantile(run.score[rows], 0.6))
    return Log(run.future[kept].reset_index(drop=True), run.score[kept], rows[kept])


@fault("labels", held_out=True)
def careless_labels(run: Deployment) -> Log:
    """A third of the labels are wrong in a segment"""
    return run.break_labels(run.in_a_segment(), run.future.y ^ (run.rng.random(len(run.future)) < 1 / 3))
