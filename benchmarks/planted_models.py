"""The six families of model that planted.py diagnoses, and their scores on held-out rows."""

import pickle
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from real_models import MODELS, some_rows, train
from real_tasks import LARGE_TASKS, SMALL_TASKS, Task, load
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

FAMILIES = {
    "logistic": MODELS["logistic regression"],
    "boosted": MODELS["gradient boosting"],
    "forest": lambda: RandomForestClassifier(random_state=0),
    "tree": lambda: DecisionTreeClassifier(max_depth=8, min_samples_leaf=10, random_state=0),
    "neighbours": lambda: KNeighborsClassifier(25, weights="distance"),
    "calibrated": lambda: CalibratedClassifierCV(MODELS["naive Bayes"](), method="isotonic", cv=3),
}
BREAKS = {"multiplied by 100": 100, "zeroed": 0}  # Each fault in an input, and the factor that causes it


class Scored(NamedTuple):
    features: pd.DataFrame  # The held-out rows' variables
    y: np.ndarray
    inputs: list[str]  # The two numeric variables with the highest AUCs when used alone, on the training rows
    scores: dict[str, np.ndarray]  # Each family's probabilities
    broken: dict[
        tuple[str, str, str], np.ndarray
    ]  # The probabilities with one input broken, by family, input and fault


def main_inputs(features: pd.DataFrame, y: pd.Series) -> list[str]:
    def auc_alone(name: str) -> float:
        alone = features[[name]]
        return roc_auc_score(y, train(MODELS["small tree"], alone, y).predict_proba(alone)[:, 1])

    numbers = [name for name in features.select_dtypes("number") if features[name].nunique() > 5]
    return sorted(numbers, key=auc_alone, reverse=True)[:2]


def score_task(task: Task, large: bool) -> Scored:
    """Train on half of at most 20,000 rows and score the rest. A large task has at least 4,000 rows scored."""
    features, y = load(task)
    rows = some_rows(y, 20_000)
    size = max(len(rows) // 2, 4000 * large)
    training, held_out = train_test_split(rows, test_size=size, stratify=y[rows], random_state=0)
    test = features.loc[held_out].reset_index(drop=True)
    scored = Scored(
        test, y[held_out].to_numpy(), main_inputs(features.loc[training], y[training]) if large else [], {}, {}
    )
    for family, make in FAMILIES.items():
        model = train(make, features.loc[training], y[training])
        scored.scores[family] = model.predict_proba(test)[:, 1]
        for name in scored.inputs:
            for how, factor in BREAKS.items():
                changed = test.assign(**{name: test[name] * factor})
                scored.broken[family, name, how] = model.predict_proba(changed)[:, 1]
    return scored


def scores_of(name: str, cache: Path | None) -> Scored:
    """Return a task's scores, from the cache folder if they were saved in it."""
    saved = cache and cache / f"{name}.pkl"
    if saved and saved.exists():
        return Scored(**pickle.loads(saved.read_bytes()))
    scored = score_task((LARGE_TASKS | SMALL_TASKS)[name], name in LARGE_TASKS)
    if saved:
        saved.parent.mkdir(parents=True, exist_ok=True)
        saved.write_bytes(pickle.dumps(scored._asdict()))
    return scored
