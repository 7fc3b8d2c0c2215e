"""The rules that a task must pass before pipelines.py holds it out and calls its pipelines healthy.

Run `python benchmarks/pipeline_screen.py` to check the held-out tables. The rules were fixed before any task was
screened, and none of them uses rocshape. They apply to the scored half of a table, with no fault planted:

1. It has at least 10 distinct dates.
2. Every family of model has an AUC of at least 0.6, since nobody would deploy a worse model.
3. No input's share of missing values, or of any one category, changes by more than 0.3 between neighbouring tenths of
   the rows, since such a jump would be a real fault.

Seasons, trends and drift are no reason to reject a task. The tuning tables were not screened.
"""

from itertools import islice

import numpy as np
import pandas as pd
from pipeline_faults import FAMILIES
from pipeline_tables import HELD_OUT_TABLES
from pipelines import make_trials
from sklearn.metrics import roc_auc_score


def largest_jump(inputs: pd.DataFrame) -> float:
    """The largest change between neighbouring tenths of the rows, in a share of missing values or of a category."""
    indicators = pd.concat([inputs.isna(), pd.get_dummies(inputs.select_dtypes(exclude=float))], axis=1)
    tenth = 10 * np.arange(len(inputs)) // len(inputs)
    return indicators.groupby(tenth).mean().diff().abs().max(axis=None)


def screen(table: str) -> dict[str, float | bool]:
    """A table's three measures, and whether it passes."""
    healthy = (trial.log for trial in make_trials(table) if trial.kind == "Healthy")
    logs = list(islice(healthy, len(FAMILIES)))
    scored = logs[0].frame
    dates = scored.date.nunique()
    auc = min(roc_auc_score(scored.y, log.score) for log in logs)
    jump = largest_jump(scored.drop(columns=["date", "y"]))
    passes = dates >= 10 and auc >= 0.6 and jump <= 0.3
    return {"dates": dates, "lowest_auc": auc, "largest_jump": jump, "passes": passes}


if __name__ == "__main__":
    print(pd.DataFrame.from_dict({table: screen(table) for table in sorted(HELD_OUT_TABLES)}, orient="index"))
