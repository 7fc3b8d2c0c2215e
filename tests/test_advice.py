"""Provoke each error that suggests code or an option, follow its advice, and check that the answer is then right.

The options and the code are taken from the message itself wherever it spells them out. Expected values come from
scikit-learn, statsmodels or a direct count.
"""

import io
import json
import re
import shlex

import numpy as np
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner
from pytest import approx
from scipy import stats
from scipy.special import expit, logit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import balanced_accuracy_score, make_scorer, roc_auc_score
from sklearn.model_selection import GroupKFold, StratifiedKFold
from sklearn.svm import SVC
from statsmodels.duration.survfunc import CumIncidenceRight

import rocshape as rs
from rocshape.app.cli import app
from rocshape.base.errors import Argument

N = 600
RNG = np.random.default_rng(0)
P = expit(-0.5 + 1.5 * RNG.normal(size=N))  # Calibrated risks
Y = (RNG.random(N) < P).astype(int)
OTHER = P + 0.3 * RNG.normal(size=N)  # A worse model
AUC = roc_auc_score(Y, P)
ROW = np.arange(N)
WORDS = np.where(Y, "fraud", "ok")
DAYS = pd.Series(pd.date_range("2024-01-01", periods=N, freq="3h"))

CLASS = RNG.integers(0, 3, N)
LOGITS = 1.5 * np.eye(3)[CLASS] + RNG.normal(size=(N, 3)) + 3 * RNG.normal(size=(N, 1))
PROBA = softmax(LOGITS, axis=1)
MACRO_AUC = roc_auc_score(CLASS, PROBA, multi_class="ovr")
PETS = np.array(["dog", "cat", "fish"])

# Censoring, the event of interest and a competing event. The second site is followed for less time.
SITE = ROW % 2
ENDS = np.array([RNG.exponential(np.where(SITE, 5, 30)), RNG.exponential(3 / P), RNG.exponential(15, N)])
TIME = ENDS.min(axis=0)
EVENT = ENDS.argmin(axis=0)


def refusal(function, *arguments, **options):
    with pytest.raises(rs.InputError) as caught:
        function(*arguments, **options)
    return caught.value


def suggested(error, *names):
    """The value that the message first suggests for each of the named arguments."""
    parts = [part for part in reversed(error.args) if isinstance(part, Argument) and part.value is not ...]
    return {name: dict(parts)[name] for name in names}


def mentions(error, *words):
    return all(word in str(error) for word in words)


def code_in(error, fragment):
    """The first piece of code in the message that contains `fragment`."""
    return next(code for code in re.findall("`([^`]+)`", str(error)) if fragment in code)


def run_code(error, fragment, **variables):
    public = {name: getattr(rs, name) for name in rs.__all__ if not name.startswith(("plot", "explore"))}
    return eval(code_in(error, fragment), {"np": np, "rs": rs, "stats": stats, **public, **variables})


def follow(names, function, *arguments, **options):
    """Call a function that must fail, then call it again with the values that its message suggests for `names`."""
    error = refusal(function, *arguments, **options)
    return function(*arguments, **options | suggested(error, *names.split()))


def risk_by_5(rows=slice(None), event=EVENT):
    """The Aalen-Johansen estimate, which is one minus Kaplan-Meier's if no event competes."""
    with np.errstate(all="ignore"):  # Its standard error divides by zero at the last time.
        fit = CumIncidenceRight(TIME[rows], event[rows])
    return fit.cinc[0][fit.times <= 5][-1]


def weighted_risk(y, weight):
    return np.average(y, weights=np.asarray(weight))


class TestLabels:
    @pytest.mark.parametrize("labels", [WORDS, Y + 1])
    def test_naming_the_positive_label(self, labels):
        assert follow("pos_label", rs.roc_auc, labels, P) == approx(AUC)

    @pytest.mark.parametrize("wrong", ["theft", ["fraud", "ok"]])
    def test_a_positive_label_that_does_not_occur(self, wrong):
        assert mentions(refusal(rs.roc_auc, WORDS, P, pos_label=wrong), "'fraud', 'ok'")
        assert rs.roc_auc(WORDS, P, pos_label="fraud") == approx(AUC)

    def test_missing_values(self):
        auc = follow("nan_policy", rs.roc_auc, Y, np.where(ROW < 50, np.nan, P))
        assert auc == approx(roc_auc_score(Y[50:], P[50:]))

    def test_a_code_for_missing(self):
        coded = np.where(ROW < 9, -9, Y)
        error = refusal(rs.roc_auc, coded, P)
        assert mentions(error, "rarest is -9", "null")
        auc = rs.roc_auc(np.where(coded == -9, np.nan, coded), P, **suggested(error, "nan_policy"))
        assert auc == approx(roc_auc_score(Y[9:], P[9:]))

    def test_three_classes(self):
        assert mentions(refusal(rs.roc_auc, CLASS, PROBA[:, 0]), "`roc_classes`")
        assert rs.roc_classes(CLASS, PROBA).auc() == approx(MACRO_AUC)

    def test_swapped_labels_and_scores(self):
        assert mentions(refusal(rs.roc_auc, P, Y), "swapped")
        assert rs.roc_auc(Y, P) == approx(AUC)


class TestScores:
    def test_both_columns_of_predict_proba(self):
        both = np.c_[1 - P, P]
        assert rs.roc_auc(Y, run_code(refusal(rs.roc_auc, Y, both), "[:, 1]", score=both)) == approx(AUC)

    def test_two_logits(self):
        shift = 5 * np.sin(ROW)  # A softmax ignores it, but it would spoil either column alone.
        both = np.c_[shift, shift + logit(P)]
        assert rs.roc_auc(Y, run_code(refusal(rs.roc_auc, Y, both), "[:, 1]", score=both)) == approx(AUC)

    def test_many_logits(self):
        assert mentions(refusal(rs.roc_auc, CLASS == 1, LOGITS), "softmax")
        assert rs.roc_auc(CLASS == 1, softmax(LOGITS, axis=1)[:, 1]) == approx(roc_auc_score(CLASS == 1, PROBA[:, 1]))

    def test_images(self):
        error = refusal(rs.roc_auc, Y.reshape(20, 30), P.reshape(20, 30))
        assert rs.roc_auc(run_code(error, "ravel", y=Y.reshape(20, 30)), P) == approx(AUC)

    def test_two_models_as_rows(self):
        comparison = run_code(refusal(rs.roc_auc, Y, np.array([P, OTHER])), "compare(", y=Y, a=P, b=OTHER)
        assert comparison.curves["new"].auc == approx(roc_auc_score(Y, OTHER))

    def test_ratings_as_text(self):
        ratings = np.array(["low", "mid", "high"])[np.digitize(P, [0.3, 0.6])]
        assert mentions(refusal(rs.roc_auc, Y, ratings), "ordered categorical")
        assert mentions(refusal(rs.roc_auc, Y, pd.Categorical(ratings)), "an order")
        ordered = pd.Categorical(ratings, ["low", "mid", "high"], ordered=True)
        assert rs.roc_auc(Y, ordered) == approx(roc_auc_score(Y, np.digitize(P, [0.3, 0.6])))

    def test_categorical_weights(self):
        weight = pd.Series(ROW % 3 + 1, dtype="category")
        converted = eval("weight" + code_in(refusal(rs.roc_auc, Y, P, sample_weight=weight), "astype"))
        assert rs.roc_auc(Y, P, sample_weight=converted) == approx(roc_auc_score(Y, P, sample_weight=ROW % 3 + 1))

    @pytest.mark.parametrize("cause", ["fresh index", "sorted scores", "test rows"])
    def test_the_first_remedy_for_misaligned_indexes(self, cause):
        y = pd.Series(Y, index=np.random.default_rng(0).permutation(N) + 1000 * (cause == "test rows"))
        score = pd.Series(P, index=y.index).sort_values() if cause == "sorted scores" else pd.Series(P)
        assert rs.roc_auc(y, run_code(refusal(rs.roc_auc, y, score), "score.", y=y, score=score)) == approx(AUC)

    def test_weights_too_far_apart(self):
        assert mentions(refusal(rs.roc, Y, P, sample_weight=np.where(Y, 1e150, 1) * (1 + SITE)), "Scale")
        expected = roc_auc_score(Y, P, sample_weight=np.where(Y, 1e150, 1) * (1 + SITE))
        assert rs.roc(Y, P, sample_weight=1 + SITE).auc == approx(expected)

    def test_counts_that_are_weights(self):
        error = refusal(rs.roc_from_counts, [1, 2], n_pos=[0.5, 1.5], n_neg=[3, 1])
        assert mentions(error, "sample_weight")
        assert rs.roc([1, 1, 0, 0], [1, 2, 1, 2], sample_weight=[0.5, 1.5, 3, 1]).auc == approx(0.75)


class TestCensoring:
    def test_competing_events(self):
        assert weighted_risk(*follow("pos_label", rs.at_horizon, TIME, EVENT, 5)) == approx(risk_by_5())

    def test_competing_events_in_words(self):
        names = np.array(["left", "relapse", "death"])[EVENT]
        assert mentions(refusal(rs.at_horizon, TIME, names, 5), "as 0", "pos_label")
        recoded = np.where(names == "left", "0", names)
        assert weighted_risk(*rs.at_horizon(TIME, recoded, 5, pos_label="relapse")) == approx(risk_by_5())

    def test_durations(self):
        end = DAYS + pd.to_timedelta(np.ceil(TIME * 1e3), unit="D")
        days = run_code(refusal(rs.at_horizon, end - DAYS, EVENT, 5000, pos_label=1), ".days", end=end, start=DAYS)
        assert weighted_risk(*rs.at_horizon(days, EVENT, 5000, pos_label=1)) == approx(risk_by_5(), abs=1 / N)

    def test_a_horizon_beyond_the_follow_up(self):
        stopped = np.minimum(TIME, 5), np.where(TIME <= 5, EVENT, 0)
        longest = re.search(r"longest time is (\d+)", str(refusal(rs.at_horizon, *stopped, 6, pos_label=1)))
        assert weighted_risk(*rs.at_horizon(*stopped, int(longest[1]), pos_label=1)) == approx(risk_by_5())

    def test_events_and_times_as_labels(self):
        records = np.rec.fromarrays([EVENT == 1, TIME], names="event,time")
        assert mentions(refusal(rs.roc_auc, records, P), "`at_horizon`")
        assert mentions(refusal(rs.roc_auc, np.c_[EVENT == 1, TIME], P), "`at_horizon`")
        assert weighted_risk(*rs.at_horizon(TIME, EVENT == 1, 5)) == approx(risk_by_5(event=(EVENT == 1) * 1))

    @pytest.mark.parametrize("mistake", ["lost times", "censored rows dropped", "other labels"])
    def test_weights_that_no_longer_fit(self, mistake):
        y, weight = rs.at_horizon(TIME, EVENT == 1, 5)
        rows = np.asarray(weight) > 0 if mistake == "censored rows dropped" else ROW

        def misuse():
            labels = EVENT == 1 if mistake == "other labels" else y[rows]
            passed = pd.DataFrame({"w": weight}).to_numpy()[:, 0] if mistake == "lost times" else weight[rows]
            rs.diagnose(labels, P[rows], sample_weight=passed, by=SITE[rows])

        names = {"at_horizon": rs.at_horizon, "time": TIME, "event": EVENT == 1, "horizon": 5}
        exec(code_in(refusal(misuse), "at_horizon("), names)
        table = rs.diagnose(names["y"], P, sample_weight=names["weight"], by=SITE).to_frame()
        expected = [risk_by_5(site == SITE, (EVENT == 1) * 1) for site in (0, 1)]
        assert table["prevalence"][1:].tolist() == approx(expected)

    def test_sampling_weights_multiplied_in_afterwards(self):
        y, weight = rs.at_horizon(TIME, EVENT, 5, pos_label=1)
        weight[SITE == 1] *= 2
        assert mentions(refusal(rs.roc, y, P, sample_weight=weight), "sample_weight=...")
        risk = weighted_risk(*rs.at_horizon(TIME, EVENT, 5, pos_label=1, sample_weight=1 + SITE))
        assert risk == approx(risk_by_5(ROW.repeat(1 + SITE)))


class TestGroups:
    MONTHLY = [roc_auc_score(Y[rows], P[rows]) for rows in DAYS.groupby(DAYS.dt.month).indices.values()]

    def aucs(self, diagnosis):
        return [group.auc for group in diagnosis.groups.values()]

    @pytest.mark.parametrize("by", [DAYS, pd.Grouper(freq="MS")])
    def test_timestamps_as_groups(self, by):
        error = refusal(rs.diagnose, Y, P, by=by)
        assert self.aucs(rs.diagnose(Y, P, date=DAYS, **suggested(error, "period"))) == approx(self.MONTHLY)

    def test_periods_that_are_not_dates(self):
        names = DAYS.dt.strftime("%b %Y")
        assert mentions(refusal(rs.diagnose, Y, P, date=names, period="month"), "`by`")
        assert self.aucs(rs.diagnose(Y, P, by=names)) == approx(self.MONTHLY)

    def test_too_many_periods(self):
        years = pd.Series(pd.date_range("2024-01-01", periods=N))
        assert mentions(refusal(rs.diagnose, Y, P, date=years, period="day"), "longer")
        expected = [roc_auc_score(Y[rows], P[rows]) for rows in years.groupby(years.dt.year).indices.values()]
        assert self.aucs(rs.diagnose(Y, P, date=years, period="year")) == approx(expected)

    def test_missing_dates(self):
        diagnosis = follow("nan_policy", rs.diagnose, Y, P, date=DAYS.mask(DAYS.dt.month == 3), period="month")
        assert self.aucs(diagnosis) == approx(self.MONTHLY[:2])

    def test_an_unknown_reference(self):
        assert mentions(refusal(rs.diagnose, Y, P, date=DAYS, period="month", reference="Feb"), "2024-02")
        assert rs.diagnose(Y, P, date=DAYS, period="month", reference="2024-02").to_dict()["psi_reference"] == "2024-02"

    def test_groups_of_a_curve(self):
        assert mentions(refusal(rs.diagnose, rs.roc(Y, P), by=SITE), "mapping")
        curves = {month: rs.roc(Y[rows], P[rows]) for month, rows in DAYS.groupby(DAYS.dt.month).indices.items()}
        assert self.aucs(rs.diagnose(rs.roc(Y, P), by=curves)) == approx(self.MONTHLY)

    @pytest.mark.parametrize("function", [rs.diagnose, rs.within_auc])
    def test_patients_as_groups(self, function):
        """Each patient's row is there twice, so the standard error must stay that of one copy."""
        y, score, patient = np.repeat([Y, P, ROW], 2, axis=1)
        assert mentions(refusal(function, y, score, by=patient), "`cluster`")
        assert rs.roc(y, score, cluster=patient).auc_se == approx(rs.roc(Y, P).auc_se, rel=2 / N)

    @pytest.mark.parametrize("fold", [ROW, ROW // 2, np.where(Y, 0, SITE)])
    def test_folds_with_no_curve(self, fold):
        assert run_code(refusal(rs.roc_folds, Y, P, by=fold), "roc(", y=Y, score=P).auc == approx(AUC)

    @pytest.mark.parametrize("splitter", [GroupKFold, StratifiedKFold])
    def test_folds_made_again(self, splitter):
        cluster = ROW // 2 if splitter is GroupKFold else None
        bad_folds = SITE if splitter is GroupKFold else np.where(Y, 0, SITE)
        assert mentions(refusal(rs.roc_folds, Y, P, by=bad_folds, cluster=cluster), splitter.__name__)
        tests = [test for _, test in splitter(3).split(P, Y, cluster)]
        fold = sum(number * np.isin(ROW, test) for number, test in enumerate(tests))
        curves = rs.roc_folds(Y, P, by=fold, cluster=cluster).curves
        assert [curve.auc for curve in curves.values()] == approx([roc_auc_score(Y[it], P[it]) for it in tests])


class TestCalibration:
    @pytest.mark.parametrize(
        "score, hint, undo", [(100 * P, "divide them by 100", lambda x: x / 100), (logit(P), "expit", expit)]
    )
    def test_scores_on_another_scale(self, score, hint, undo):
        assert mentions(refusal(rs.roc(Y, score).calibration), hint)
        assert rs.roc(Y, undo(score)).calibration().observed_expected.estimate == approx(Y.sum() / P.sum())

    def test_the_probability_of_the_other_class(self):
        score = run_code(refusal(rs.roc(Y, 1 - P, direction="lower").calibration), "1 - ", score=1 - P)
        assert rs.roc(Y, score).calibration().observed_expected.estimate == approx(Y.sum() / P.sum())

    @pytest.mark.parametrize("direction", ["higher", "lower"])
    def test_points_get_no_advice_that_is_meant_for_probabilities(self, direction):
        error = refusal(rs.roc(Y, 600 + 40 * logit(P), direction=direction).calibration)
        assert mentions(error, "logistic regression") and not re.search("1 - |divide|expit", str(error))


class TestCurves:
    def test_an_empty_range(self):
        curve = rs.roc(Y, P)
        ends = run_code(refusal(curve.partial_auc_over, specificity=(0.9, 0.9)), "(")
        partial = curve.partial_auc_over(specificity=ends, standardized=True)
        assert partial.estimate == approx(roc_auc_score(Y, P, max_fpr=1 - ends[0]))

    def test_a_standardized_partial_auc_below_chance(self):
        options = {"specificity": (0.5, 0.9), "standardized": True}
        assert mentions(refusal(rs.roc(Y, -P).partial_auc_over, **options), "`direction`")
        # McClish's scale, undone, gives the raw partial AUC up to each false positive rate.
        raw = [x**2 / 2 + (2 * roc_auc_score(Y, P, max_fpr=x) - 1) * (x - x**2 / 2) for x in (0.1, 0.5)]
        partial = rs.roc(Y, -P, direction="lower").partial_auc_over(specificity=(0.5, 0.9))
        assert partial.estimate == approx(raw[1] - raw[0])

    def test_thresholds_that_are_not_probabilities(self):
        example = json.loads(re.search(r"\[.*\]", str(refusal(rs.roc(Y, P).decision_curve, [1])))[0])
        expected = [np.mean((cut <= P) * (Y - (1 - Y) * cut / (1 - cut))) for cut in example]
        assert rs.roc(Y, P).decision_curve(example).to_frame()["net_benefit"].tolist() == approx(expected)

    def test_plotting_arrays(self):
        curve = run_code(refusal(rs.plot_roc, P), "roc(", y=Y, score=P)
        assert f"{AUC:.3f}" in rs.plot_roc(curve).get_legend().get_texts()[0].get_text()

    def test_curves_without_names(self):
        curves = run_code(refusal(rs.plot_overlay, 7), "old", a=rs.roc(Y, P), b=rs.roc(Y, OTHER))
        assert any(f"{AUC:.3f}" in text.get_text() for text in rs.plot_overlay(curves).get_legend().get_texts())


class TestComparisons:
    def test_scores_without_names(self):
        models = run_code(refusal(rs.compare, Y, [P, OTHER]), "'old'", a=P, b=OTHER)
        assert rs.compare(Y, models).curves["old"].auc == approx(AUC)

    def test_curves_of_the_same_cases(self):
        error = refusal(rs.compare, Y, {"a": rs.roc(Y, P), "b": rs.roc(Y, OTHER)})
        (pair,) = run_code(error, "compare(y", y=Y, a=P, b=OTHER).pairs
        assert abs(pair.difference) == approx(AUC - roc_auc_score(Y, OTHER))

    def test_curves_of_separate_samples(self):
        halves = {"y1": Y[:300], "a": P[:300], "y2": Y[300:], "b": P[300:]}
        comparison = run_code(refusal(rs.compare, [rs.roc(Y, P)] * 2), "'here'", **halves)
        assert comparison.curves["there"].auc == approx(roc_auc_score(Y[300:], P[300:]))

    def test_too_many_models(self):
        models = {f"m{number}": P + 0.1 * number * np.sin(ROW) for number in range(21)}
        assert mentions(refusal(rs.compare, Y, models), "`marker_table`")
        table = rs.marker_table(Y, models)
        assert table.curves["m20"].auc == approx(roc_auc_score(Y, models["m20"]))

    def test_pairs_that_were_not_compared(self):
        markers = {"a": P, "b": OTHER}
        options = suggested(refusal(rs.marker_table(Y, markers).pairs_frame), "all_pairs")
        difference = rs.marker_table(Y, markers, **options).pairs_frame()["difference"][0]
        assert abs(difference) == approx(AUC - roc_auc_score(Y, OTHER))

    def test_a_target_for_the_report_of_a_table(self):
        assert mentions(refusal(rs.marker_table(Y, {"a": P}).to_html, sensitivity=0.9), "`marker_table`")
        assert rs.marker_table(Y, {"a": P}, sensitivity=0.9).to_frame()["tp"][0] >= np.ceil(0.9 * Y.sum())


class TestClasses:
    @pytest.mark.parametrize("names", [None, ["a", "b", "c"]])
    def test_columns_that_are_not_in_the_order_of_the_labels(self, names):
        scores = PROBA if names is None else pd.DataFrame(PROBA, columns=names)
        assert mentions(refusal(lambda: rs.roc_classes(PETS[CLASS], scores).auc()), "`labels`")
        assert rs.roc_classes(PETS[CLASS], scores, labels=PETS).auc() == approx(MACRO_AUC)

    def test_logits(self):
        assert follow("logits", rs.roc_classes, CLASS, LOGITS).auc() == approx(MACRO_AUC)

    def test_a_code_for_rows_to_ignore(self):
        y = np.where(ROW < 50, -100, CLASS)
        keep = run_code(refusal(rs.roc_classes, y, PROBA), "!=", y=y)
        expected = roc_auc_score(CLASS[50:], PROBA[50:], multi_class="ovr")
        assert rs.roc_classes(y[keep], PROBA[keep]).auc() == approx(expected)

    def test_unknown_cells_among_many_labels(self):
        truth = np.c_[Y, np.where(ROW < 50, 9, CLASS == 1)]
        scores = np.c_[P, PROBA[:, 1]]
        options = suggested(refusal(rs.roc_classes, truth, scores), "nan_policy")
        expected = (AUC + roc_auc_score(CLASS[50:] == 1, PROBA[50:, 1])) / 2
        assert rs.roc_classes(np.where(truth == 9, np.nan, truth), scores, **options).auc() == approx(expected)

    def test_pairs_of_classes_among_many_labels(self):
        curves = rs.roc_classes(np.c_[Y, CLASS == 1], np.c_[P, PROBA[:, 1]])
        error = refusal(curves.auc, multi_class="ovo")
        advised = [part.value for part in error.args if isinstance(part, Argument)][-1]
        assert curves.auc(multi_class=advised) == approx((AUC + roc_auc_score(CLASS == 1, PROBA[:, 1])) / 2)

    def test_one_column(self):
        assert run_code(refusal(rs.roc_classes, Y, P), "roc(", y=Y, score=P).auc == approx(AUC)

    def test_an_estimator_with_no_score(self):
        class Rule(ClassifierMixin, BaseEstimator):
            classes_ = np.array([0, 1])

            def predict(self, X):
                return (X[:, 0] > 0.5).astype(int)

        scorer = run_code(refusal(rs.scorer(), Rule(), P[:, None], Y), "make_scorer", make_scorer=make_scorer)
        assert scorer(Rule(), P[:, None], Y) == approx(balanced_accuracy_score(Y, P > 0.5))

    def test_margins_for_pairs_of_classes(self):
        four = np.where(ROW % 5, CLASS, 3)
        error = refusal(rs.scorer(), SVC(decision_function_shape="ovo").fit(PROBA, four), PROBA, four)
        model = eval(f"SVC({code_in(error, 'shape=')})").fit(PROBA, four)
        assert rs.scorer()(model, PROBA, four) == approx(roc_auc_score(np.eye(4)[four], model.decision_function(PROBA)))


class TestTheory:
    def test_a_discrete_distribution(self):
        assert mentions(refusal(rs.DistributionCurve, stats.binom(1, 0.75), stats.binom(1, 0.25)), "`roc_from_counts`")
        assert rs.roc_from_counts([0, 1], n_pos=[1, 3], n_neg=[3, 1]).auc == approx(0.75)

    def test_something_that_is_not_a_distribution(self):
        positive = run_code(refusal(rs.simulate, "beta", stats.uniform()), "stats.beta")
        sample = rs.simulate(positive, stats.uniform(), n=4000, rng=0)
        assert roc_auc_score(*sample) == approx(positive.mean(), abs=4 * 0.5 / 2000**0.5)


class TestFrames:
    FRAME = pd.DataFrame({"y": Y, "p": P, "day": DAYS})

    def test_too_many_scores(self):
        low, high = follow("bins", rs.roc_from_frame, self.FRAME, "y", "p", max_scores=500).auc_bounds
        assert low <= AUC <= high < low + 0.01

    def test_arrays_in_place_of_a_frame(self):
        assert run_code(refusal(rs.roc_from_frame, Y, "y", "p"), "roc(", y=Y, score=P).auc == approx(AUC)

    def test_timestamps_as_groups(self):
        options = suggested(refusal(rs.rocs_by_group, self.FRAME, "y", "p", "day"), "period")
        assert TestGroups().aucs(rs.diagnose(Y, P, date=DAYS, **options)) == approx(TestGroups.MONTHLY)


def two_sheets():
    book = openpyxl.Workbook()
    for name in ("first", "second"):
        sheet = book.create_sheet(name)
        for row in [("y", "p"), (0, 1), (0, 3), (1, 2), (1, 4)]:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def lost_order():
    ratings = pd.Categorical([4, 2, 3, 1], [4, 3, 2, 1], ordered=True)
    return pd.DataFrame({"y": [0, 0, 1, 1], "p": ratings}).to_parquet()


# A file whose AUC is 0.75; the first options; and for each error in turn, the options to take from it. An option
# with no value gets the one in the message.
FILES = {
    "positive label": ("y,p\na,1\na,3\nb,2\nb,4\n", "", ["--positive"]),
    "missing cell": ("y,p\n0,1\n0,3\n1,2\n1,4\n1,\n", "", ["--drop-missing"]),
    "code among labels": ("y,p\n0,1\n0,3\n1,2\n1,4\n9,0\n", "", ["--missing, --drop-missing"]),
    "word among scores": ("y,p\n0,1\n0,3\n1,2\n1,4\n1,not done\n", "", ["--missing", "--drop-missing"]),
    "ratings": ("y,p\n0,D\n0,B\n1,C\n1,A\n1,?!\n", "", ["--levels D,C,B,A", "--missing", "--drop-missing"]),
    "lost order": (lost_order(), "", ["--levels 4,3,2,1"]),
    "decimal comma": ('y,p\n0,"1,100"\n0,"3,100"\n1,2\n1,4\n', "", ["--decimal"]),
    "no header": ("0,1\n0,3\n1,2\n1,4\n", "--label 1 --score 2", ["--no-header"]),
    "numbers as names": ("0,1\n0,1\n0,3\n1,2\n1,4\n", "--label 0 --score 1", ["--header"]),
    "other separator": ("y:p\n0:1\n0:3\n1:2\n1:4\n", "", ["--delimiter :"]),
    "short row": ("y,p,note\n0,1,a\n0,3\n1,2,b\n1,4,c\n", "", ["--ragged"]),
    "stray quote": ('y,p,note\n0,1,"a\n0,3,b\n1,2,c\n1,4,d\n', "", ["--no-quotes"]),
    "two stray quotes": ('y,p,note\n0,1,"a\n0,3,b"\n1,2,c\n1,4,d\n', "", ["--no-quotes"]),
    "cell of two lines": ('y,p,note\n0,1,"a\n1,0,b"\n0,3,b\n1,2,c\n1,4,d\n', "", ["--quotes"]),
    "two sheets": (two_sheets(), "", ["--sheet"]),
    "no byte order mark": ("y,p\n0,1\n0,3\n1,2\n1,4\n".encode("utf-16-le"), "", ["--encoding"]),
    "late accent": (
        ("y,p,g\n" + f"0,1,{'a' * 999}\n0,3,a\n1,2,a\n1,4,a\n" * 1100 + "0,1,é\n0,3,é\n1,2,é\n1,4,é\n").encode(
            "cp1252"
        ),
        "--label y --score p --by g",
        ["--encoding"],
    ),
    "too many scores": ("y,p\n0,1\n0,3\n1,2\n1,4\n", "--label y --score p --max-scores 3", ["--max-scores 4"]),
    "title alone": ("y,p\n0,1\n0,3\n1,2\n1,4\n", "--label y --score p --title Fraud", ["--report"]),
}


class TestCommandLine:
    @pytest.fixture(autouse=True)
    def folder(self, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)

    def run(self, words, piped, status=0):
        result = CliRunner().invoke(app, [*shlex.split(words), "-", "--json"], input=piped, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.stderr if status == 2 else json.loads(result.stdout)

    def pasted(self, message, option):
        """The option as the message spells it, with its value if it takes one."""
        name = option.split()[0]
        assert name in message
        if " " in option or any(name in each.opts + each.secondary_opts and each.is_flag for each in self.OPTIONS):
            return option
        return re.search(rf'{name} ("[^"]*"|\'[^\']*\'|\S*[^\s.,])', message)[0]

    OPTIONS = app.commands["diagnose"].params

    @pytest.mark.parametrize("case", FILES)
    def test_reading(self, case):
        file, options, steps = FILES[case]
        words = f"diagnose {options or '--label y --score p'}"
        for step in steps:
            message = self.run(words, file, status=2)
            words = words.replace("--max-scores 3", "")
            words += "".join(f" {self.pasted(message, option)}" for option in step.split(", "))
        assert self.run(words, file)["auc"] == approx(0.75)

    @pytest.mark.parametrize("orient", ["split", "index"])
    def test_json_saved_another_way(self, orient):
        frame = pd.DataFrame({"y": Y, "p": P})
        message = self.run("diagnose --label y --score p", frame.to_json(orient=orient), status=2)
        saved = frame.to_json(orient=re.findall(r'orient="(\w+)"', message)[-1])
        assert self.run("diagnose --label y --score p", saved)["auc"] == approx(AUC)

    def test_timestamps_as_groups(self):
        saved = pd.DataFrame({"y": Y, "p": P, "at": DAYS.dt.tz_localize("Asia/Tokyo")}).to_csv()
        period = self.pasted(self.run("diagnose --label y --score p --by at", saved, status=2), "--period")
        groups = self.run(f"diagnose --label y --score p --date at {period}", saved)["groups"]
        assert [group["auc"] for group in groups] == approx(TestGroups.MONTHLY)

    def test_competing_events(self):
        saved = pd.DataFrame({"t": TIME, "event": EVENT, "p": P}).to_csv()
        words = "diagnose --label event --time t --horizon 5 --score p"
        positive = self.pasted(self.run(words, saved, status=2), "--positive")
        assert self.run(f"{words} {positive}", saved)["metrics"]["observed_expected"] == approx(risk_by_5() / P.mean())

    def test_censoring_weights_saved_in_a_file(self):
        y, weight = rs.at_horizon(TIME, EVENT, 5, pos_label=1)
        saved = pd.DataFrame({"y": y, "w": weight, "t": TIME, "event": EVENT, "p": P, "site": SITE}).to_csv()
        assert mentions(self.run("diagnose --label y --score p --weight w --by site", saved, 2), "--time", "--horizon")
        groups = self.run("diagnose --label event --positive 1 --score p --time t --horizon 5 --by site", saved)[
            "groups"
        ]
        assert [group["prevalence"] for group in groups] == approx([risk_by_5(site == SITE) for site in (0, 1)])

    def test_the_wrong_command(self):
        saved = pd.DataFrame({"y": Y, "p": P, "q": OTHER, "pet": PETS[CLASS]} | dict(zip("abc", PROBA.T, strict=True)))
        saved = saved.to_csv()
        assert "rocshape compare" in self.run("diagnose --label y --score p --score q", saved, status=2)
        assert self.run("compare --label y --score p --score q", saved)["leader"] == "p"
        assert "rocshape diagnose" in self.run("compare --label y --score p", saved, status=2)
        assert "rocshape classes" in self.run("diagnose --label pet --score a", saved, status=2)
        words = "classes --label pet --score a --score b --score c"
        assert "--class" in self.run(words, saved, status=2)
        assert self.run(f"{words} --class dog --class cat --class fish", saved)["auc"] == approx(MACRO_AUC)

    def test_a_baseline_with_no_margin(self):
        saved = pd.DataFrame({"y": Y, "p": P, "q": OTHER}).to_csv()
        words = "compare --label y --score p --baseline q"
        margin = self.pasted(self.run(words, saved, status=2), "--margin")
        assert roc_auc_score(Y, OTHER) < AUC and self.run(f"{words} {margin}", saved)["gate"]["passed"]
