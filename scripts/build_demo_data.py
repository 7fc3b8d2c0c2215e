"""Rebuild the demo's scores in rocshape/data/: python scripts/build_demo_data.py

Every score is out of fold: it comes from a model that never saw that row. The credit is in demo_credits.toml.
"""

from pathlib import Path

import pandas as pd
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.datasets import anes96

DATA = Path(__file__).resolve().parents[1] / "rocshape" / "data"


def score_models(features: pd.DataFrame, y: pd.Series) -> pd.DataFrame:
    """The label, then each model's scores, over the same ten folds."""
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    models = {
        "logistic regression": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
        "gradient boosting": GradientBoostingClassifier(random_state=0),
        "naive Bayes": GaussianNB(),
    }
    table = pd.DataFrame({"y": y.astype(int)})
    for name, model in models.items():
        table[name] = cross_val_predict(model, features, y, cv=folds, method="predict_proba")[:, 1]
    hard = cross_val_predict(models["logistic regression"], features, y, cv=folds, method="predict")
    return table.assign(**{"logistic regression, predict()": hard.astype(int)})


def main() -> None:
    cancer, election = load_breast_cancer(as_frame=True), anes96.load_pandas().data
    malignant = cancer.target == list(cancer.target_names).index("malignant")
    # Party identification predicts the vote almost perfectly, so the models do without it.
    answers = election[["logpopul", "TVnews", "selfLR", "ClinLR", "DoleLR", "age", "educ", "income"]]
    kept = {"age": "age", "educ": "education", "income": "income", "TVnews": "tv_news", "popul": "population"}
    for name, features, y, columns in [
        ("breast_cancer", cancer.data, malignant, {}),
        ("election", answers, election["vote"] == 1, {new: election[old].astype(int) for old, new in kept.items()}),
    ]:
        path = DATA / f"demo_{name}.csv"
        score_models(features, y).assign(**columns).to_csv(path, index=False, lineterminator="\n")
        print(f"Wrote {path.name}: {len(y)} rows, {y.sum()} positive")


if __name__ == "__main__":
    main()
