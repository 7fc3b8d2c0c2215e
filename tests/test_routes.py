"""One table of awkward and bad inputs, through arrays, each frame engine and each file format.

Every route must give the same answer, or the same error. test_cluster.py adds Dask and Spark.
"""

import csv
import gzip
import json
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import rocshape as rs
from rocshape.dataframes import engines, frames
from rocshape.io.files import hold_or_count
from rocshape.io.scans import Request, Scan

NAN, INF = np.nan, np.inf
Y, P = [0, 0, 1, 1], np.array([0.1, 0.4, 0.35, 0.8])
WORDS = ["ok", "ok", "fraud", "fraud"]
RANKS = np.array([0, 2, 1, 3])  # In the same order as P
RATINGS = pa.DictionaryArray.from_arrays(pa.array([0, 1, 1, 2], pa.int8()), ["low", "mid", "high"], ordered=True)

# The columns that differ from Y and P, the options, and the AUC, worked out by counting pairs
ANSWERS = {
    "plain": ({}, {}, 0.75),
    "ties": ({"p": [0.2, 0.5, 0.5, 0.9]}, {}, 0.875),
    "constant": ({"p": [3, 3, 3, 3]}, {}, 0.5),
    "boolean scores": ({"p": [False, True, True, True]}, {}, 0.75),
    "tiny scores": ({"p": P * 1e-300}, {}, 0.75),
    "huge scores": ({"p": P * 1e300}, {}, 0.75),
    "neighbouring floats": ({"y": [0, 1], "p": [1.0, np.nextafter(1.0, 2)]}, {}, 1),
    "float16": ({"p": P.astype(np.float16)}, {}, 0.75),
    "float32": ({"p": P.astype(np.float32)}, {}, 0.75),
    "uint8": ({"p": np.array([0, 200, 100, 255], np.uint8)}, {}, 0.75),
    "int64 beyond 2**53": ({"p": 2**62 + RANKS}, {}, 0.75),
    "all of int64": ({"p": [-(2**63), 5, -5, 2**63 - 1]}, {}, 0.75),
    "uint64": ({"p": RANKS.astype(np.uint64) + np.uint64(2**63)}, {}, 0.75),
    "decimals": ({"p": [Decimal(text) for text in ("10.10", "10.40", "10.35", "10.80")]}, {}, 0.75),
    "infinities": ({"p": [-INF, 0.4, 0.35, INF]}, {}, 0.75),
    "signed zeros": ({"y": [0, 1], "p": [-0.0, 0.0]}, {}, 0.5),
    "backwards": ({"p": -P}, {}, 0.25),
    "labels -1 and 1": ({"y": [-1, -1, 1, 1]}, {}, 0.75),
    "boolean labels": ({"y": [False, False, True, True]}, {}, 0.75),
    "float labels": ({"y": [-0.0, 0.0, 1.0, 1.0]}, {}, 0.75),
    "named labels": ({"y": WORDS}, {"pos_label": "fraud"}, 0.75),
    "quoted labels": ({"y": ['"', '"', "it's \\", "it's \\"]}, {"pos_label": "it's \\"}, 0.75),
    "categorical labels": ({"y": pa.array(WORDS).dictionary_encode()}, {"pos_label": "fraud"}, 0.75),
    "yes and no": ({"y": ["No", "no", "YES", "yes"]}, {}, 0.75),
    "true and false": ({"y": ["false", "false", "true", "true"]}, {}, 0.75),
    "plus and minus": ({"y": ["-", "-", "+", "+"]}, {}, 0.75),
    "1 and 0 as text": ({"y": [".00", "0", "1.00", "1"]}, {}, 0.75),
    "positive in another case": ({"y": WORDS}, {"pos_label": "Fraud"}, 0.75),
    "positive as text": ({"y": [1, 1, 2, 2]}, {"pos_label": "2"}, 0.75),
    "a low score": ({"p": np.array([255, 100, 200, 0], np.uint8)}, {"direction": "lower"}, 0.75),
    "a low weighted score": ({"p": -P, "w": [1, 3, 1, 1]}, {"direction": "lower"}, 0.625),
    "ordered words": ({"p": RATINGS}, {}, 0.875),
    "low ordered words": ({"p": RATINGS}, {"direction": "lower"}, 0.125),
    "falsy positive": ({}, {"pos_label": 0}, 0.25),
    "weights": ({"w": [1, 3, 1, 1]}, {}, 0.625),
    "huge weights": ({"w": np.array([1, 3, 1, 1]) * 5e307}, {}, 0.625),
    "huge whole weights": ({"w": np.array([1, 3, 1, 1]) * 10**18}, {}, 0.625),
    "tiny weights": ({"w": np.array([1, 3, 1, 1]) * 1e-320}, {}, 0.625),
    "float32 weights": ({"w": np.array([1, 3, 1, 1], np.float32)}, {}, 0.625),
    "zero weight": ({"w": [1, 0, 1, 1]}, {}, 1),
    "boolean weights": ({"w": [True, False, True, True]}, {}, 1),
}
MISSING = {
    "NaN score": ({"y": [*Y, 0], "p": [*P, NAN]}, "score"),
    "null score": ({"y": [*Y, 0], "p": [*P, None]}, "score"),
    "null whole score": ({"y": [*Y, 0], "p": [*RANKS, None]}, "score"),
    "null boolean score": ({"y": [*Y, 0], "p": [False, True, True, True, None]}, "score"),
    "null score of a third class": ({"y": [*Y, 7], "p": [*P, None]}, "score"),
    "NaN label": ({"y": [0.0, 0, 1, 1, NAN], "p": [*P, 0.9]}, "y"),
    "null label": ({"y": [*Y, None], "p": [*P, 0.9]}, "y"),
    "null boolean label": ({"y": [False, False, True, True, None], "p": [*P, 0.9]}, "y"),
    "NaN weight": ({"y": [*Y, 0], "p": [*P, 0.9], "w": [1, 1, 1, 1, NAN]}, "sample_weight"),
    "null score of a huge weight": ({"y": [*Y, 0], "p": [*P, None], "w": [1, 1, 1, 1, 1e300]}, "score"),
    "null weight": ({"y": [*Y, 0], "p": [*P, 0.9], "w": [1, 1, 1, 1, None]}, "sample_weight"),
}
FIFTH = r"(, the first (at position 4|in \w+ [56]))?"  # Files count from 1, and may have a header.
SECOND = r"( at position 1| in \w+ [23])?"
REFUSALS = {
    "no rows": ({"y": pa.array([], pa.int64()), "p": pa.array([], pa.float64())}, {}, "no rows|is empty"),
    "no positives": ({"y": [0, 0, 0, 0]}, {}, "`y` has one class only, .*: the positive class is missing"),
    "no negatives": ({"y": [True] * 4}, {}, "`y` has one class only, .*: the negative class is missing"),
    "one class spelt two ways": ({"y": ["yes", "yes", "Yes", "Yes"]}, {}, "`y` has one class only"),
    "no negatives left": ({"p": [NAN, NAN, 1, 2]}, {"nan_policy": "omit"}, "the negative class is missing"),
    "weightless class": ({"w": [0, 0, 1, 1]}, {}, "`sample_weight` is zero for every negative"),
    "no weight at all": ({"w": [0, 0, 0, 0]}, {}, "`sample_weight` is zero for every positive"),
    "three classes": ({"y": [0, 1, 2, 0]}, {}, "'?0'?, '?1'?, '?2'?. The rarest is '?2.* against the rest"),
    "a code for missing": (
        {"y": [1, -9, 1, 2, 2], "p": [*P, 0.5]},
        {"pos_label": 2},
        f"The rarest is '?-9'?(, first)?{SECOND}\\. .* code for missing",
    ),
    "labels 1 and 2": ({"y": [1, 1, 2, 2]}, {}, "`y` has the labels '?1'?, '?2'?. Say which is positive"),
    "unnamed positive": ({"y": WORDS}, {}, "`y` has the labels 'fraud', 'ok'. Say which is positive"),
    "absent positive": ({"y": WORDS}, {"pos_label": "theft"}, "theft.* does not occur in `y`.*'fraud', 'ok'"),
    "two positives": ({}, {"pos_label": [0, 1]}, r"`pos_label` is \[0, 1\]"),
    "swapped": ({"y": P, "p": Y}, {}, "`y` has more than two classes.*swapped"),
    "swapped, and long": ({"y": np.arange(99), "p": np.arange(99) % 2}, {}, "`y` has more than two classes.*swapped"),
    "negative weight": ({"w": [1, -2, 1, 1]}, {}, f"`sample_weight` is -2{SECOND}\\. Weights must be finite"),
    "infinite weight": ({"w": [1, INF, 1, 1]}, {}, f"`sample_weight` is inf{SECOND}\\. Weights must be finite"),
    "bad and null weight": ({"w": [None, -2, 1, 1]}, {"nan_policy": "omit"}, f"`sample_weight` is -2{SECOND}\\."),
    "all missing": ({"p": [NAN] * 4}, {"nan_policy": "omit"}, "Every row has a missing value, most often in `score`"),
    "all null": ({"p": pa.nulls(4)}, {}, "`score` has 4 missing values"),
    "unknown policy": ({}, {"nan_policy": "drop"}, "`nan_policy` is 'drop'"),
    "unknown direction": ({}, {"direction": "down"}, "`direction` is 'down'"),
}
# A file's reader parses text into numbers, so it has its own words for what is not a number.
WRONG_TYPES = {
    "two probabilities": ({"p": [[1 - p, p] for p in P]}, "predict_proba"),
    "text scores": ({"p": ["10", "9", "8", "7"]}, "holds text, such as '(10|9|8|7)'"),
    "categorical scores": ({"p": pa.array(list("abcd")).dictionary_encode()}, "unordered categorical|text"),
    "dates": ({"p": [date(2020, 1, day) for day in (1, 2, 3, 4)]}, "holds (date|text)"),
    "text weights": ({"w": list("1111")}, "`sample_weight` holds text"),
}
GROUP_ORDERS = [(2, 10), (False, True), (-1.5, 2.5), ("site2", "site10"), ("a", "B")]
# Rising functions of a normal score, each of which defeats bins of equal width
SKEWS = {
    "normal": lambda z: z,
    "lognormal": lambda z: np.exp(8 * z),
    "both tails": lambda z: np.sinh(20 * z),
    "saturated probabilities": lambda z: expit(25 * z),
    "outliers": lambda z: np.where(abs(z) > 3, z * 1e300, z),
    "infinities": lambda z: np.where(abs(z) > 2, z * INF, z),
    "mostly zero": lambda z: np.maximum(z - 1, 0),
    "far from zero": lambda z: 1e9 + np.exp(2 * z) / 1000,
    "tight clusters": lambda z: np.round(z * 5) + z * 1e-9,
    "nanoseconds": lambda z: 2**62 + (z * 1e5).astype(np.int64),
    "hashes": lambda z: (z * 1e18).astype(np.int64),
}


def sample(rows, prevalence=0.3):
    rng = np.random.default_rng(0)
    y = rng.random(rows) < prevalence
    return y, rng.normal(size=rows) + y, rng


def table_of(columns):
    """The four rows, with some columns changed. They are named as the arguments of `roc` are, so messages agree."""
    names = {"p": "score", "w": "sample_weight"}
    return pa.table({names.get(name, name): values for name, values in ({"y": Y, "p": P} | columns).items()})


def weight_of(table):
    return "sample_weight" if "sample_weight" in table.column_names else None


def curve_of(make, columns, **options):
    table = table_of(columns)
    return rs.roc_from_frame(make(table), "y", "score", weight=weight_of(table), **options)


def assert_same(curve, expected):
    assert (curve.n_pos, curve.n_neg) == (expected.n_pos, expected.n_neg)
    assert_array_equal(curve.thresholds, expected.thresholds)
    for name in ("fpr", "tpr", "auc", "auc_se"):
        assert_allclose(getattr(curve, name), getattr(expected, name), rtol=1e-10, atol=1e-13)


def assert_bins(curve, exact, bins):
    """The corners lie on the exact curve, and the bounds hold its AUC and are close."""
    low, high = curve.auc_bounds
    assert len(curve.table) <= bins
    assert low <= exact.auc + 1e-13 and exact.auc - 1e-13 <= high
    assert high - low <= 2 / bins
    at = np.flatnonzero(np.isin(exact.table.score, curve.table.score)) + 1
    assert_array_equal(curve.table.score, exact.table.score[at - 1])
    assert_allclose([curve.fpr[1:], curve.tpr[1:]], [exact.fpr[at], exact.tpr[at]], atol=1e-12)


def assert_unlabelled_rows_count(count, labels):
    """Month 1 is partly labelled, month 2 has only negatives so far, and month 3 has no labels and higher scores."""
    y, z, rng = sample(2000)
    month = np.arange(2000) % 4
    p = (z + 2 * (month == 3)).round(1)
    w = rng.exponential(size=2000)
    unknown = (month == 3) | ((month == 2) & y) | ((month == 1) & (rng.random(2000) < 0.5))
    whole, groups = count(pa.table({"y": pa.array(y, mask=unknown).cast(labels), "p": p, "w": w, "month": month}))
    assert whole.auc == pytest.approx(roc_auc_score(y[~unknown], p[~unknown], sample_weight=w[~unknown]))
    assert whole.n_dropped == unknown.sum()
    table = rs.diagnose(whole, by=groups, reference=0).to_frame(threshold=1)
    parts = [month >= 0, *(month == number for number in range(4))]
    assert_allclose(table["flag_rate"], [np.average(p[rows] >= 1, weights=w[rows]) for rows in parts])
    known = np.where(unknown, NAN, y)
    from_arrays = rs.diagnose(known, p, by=month, date=month, sample_weight=w, nan_policy="omit").to_frame()
    assert_allclose(table[["psi", "psi_p_value"]], from_arrays[["psi", "psi_p_value"]])


class RouteChecks:
    """A subclass gives the fixtures `curve(columns, **options)` and `groups(columns)`."""

    @pytest.mark.parametrize("case", ANSWERS)
    def test_answer(self, curve, case):
        columns, options, auc = ANSWERS[case]
        assert curve(columns, **options).auc == pytest.approx(auc, abs=1e-15)

    @pytest.mark.parametrize("case", MISSING)
    def test_missing_value(self, curve, case):
        columns, name = MISSING[case]
        with pytest.raises(rs.InputError, match=f'`{name}` has 1 missing value(, written .*?)?{FIFTH}\\. .*"omit"'):
            curve(columns)
        found = curve(columns, nan_policy="omit")
        assert (found.auc, found.n_dropped, found.n_pos, found.n_neg) == (0.75, 1, 2, 2)

    @pytest.mark.parametrize("case", REFUSALS)
    def test_refusal(self, curve, case):
        columns, options, message = REFUSALS[case]
        with pytest.raises(rs.InputError, match=message):
            curve(columns, **options)

    @pytest.mark.parametrize("first, second", GROUP_ORDERS)
    def test_order_of_groups(self, groups, first, second):
        found = groups({"y": Y * 2, "p": np.r_[P, -P], "by": [second] * 4 + [first] * 4})
        expected = [(str(first), 0.25), (str(second), 0.75)]
        assert [(str(value), curve.auc) for value, curve in found.items()] == expected

    def test_too_many_groups(self, groups):
        y, z, _ = sample(402)
        with pytest.raises(rs.InputError, match="`by` has more than 200 groups"):
            groups({"y": y, "p": z, "by": np.arange(402) // 2})


class TypedChecks(RouteChecks):
    @pytest.mark.parametrize("case", WRONG_TYPES)
    def test_wrong_type(self, curve, case):
        columns, message = WRONG_TYPES[case]
        with pytest.raises(rs.InputError, match=message):
            curve(columns)


class EngineChecks(TypedChecks):
    """A subclass gives the fixture `make`, which turns a PyArrow table into the engine's own frame."""

    @pytest.fixture
    def curve(self, make):
        return lambda columns, **options: curve_of(make, columns, **options)

    @pytest.fixture
    def groups(self, make):
        return lambda columns: rs.rocs_by_group(make(table_of(columns)), "y", "score", "by")[1]

    @pytest.fixture
    def fetched(self, monkeypatch):
        """The length of each table that the engine sends back."""
        lengths, fetch = [], frames.fetch

        def record(query, limit):
            table = fetch(query, limit)
            lengths.append(len(table))
            return table

        monkeypatch.setattr(frames, "fetch", record)
        monkeypatch.setattr(engines, "fetch", record)
        return lengths

    @pytest.mark.parametrize("case", [case for case, (columns, *_) in ANSWERS.items() if "p" in columns])
    def test_bounds_hold_the_answer(self, curve, case):
        columns, options, auc = ANSWERS[case]
        low, high = curve(columns, bins=2, **options).auc_bounds
        assert low <= auc <= high

    def test_ordered_categorical(self, make):
        # Neither the alphabet nor the order of appearance gives the levels' order.
        ratings = pa.DictionaryArray.from_arrays(
            pa.array([2, 1, 1, 0, None], pa.int8()), ["low", "mid", "high"], ordered=True
        )
        curve = curve_of(make, {"y": [1, 1, 0, 0, 0], "p": ratings}, nan_policy="omit", bins=10)
        assert (curve.auc, curve.table.levels) == (0.875, ("low", "mid", "high"))

    @pytest.mark.parametrize(
        "names", [('the "truth"', "model.v2"), ("it's `y`", "^p.*$"), ("score", "label"), ("é %s", "*")]
    )
    def test_odd_names(self, make, names):
        frame = make(pa.table({"an.other": WORDS, names[0]: Y, names[1]: P}))
        assert rs.roc_from_frame(frame, *names).auc == 0.75

    def test_misspelt_column(self, make):
        with pytest.raises(rs.InputError, match="probabilty.* is not a column. Did you mean 'probability'"):
            rs.roc_from_frame(make(pa.table({"y": Y, "probability": P})), "y", "probabilty")

    def test_one_column_twice(self, make):
        assert rs.roc_from_frame(make(pa.table({"y": Y})), "y", "y").auc == 1

    def test_faults_in_the_last_row(self, make):
        y, z, _ = sample(5000)
        with pytest.raises(rs.InputError, match="more than two classes: 0, 1, 9"):
            curve_of(make, {"y": np.r_[y, 9], "p": np.r_[z, 0]})
        with pytest.raises(rs.InputError, match="1 missing value"):
            curve_of(make, {"y": np.r_[y, 1], "p": np.r_[z, NAN]})

    @pytest.mark.parametrize("weighted", [False, True])
    def test_same_as_arrays(self, make, weighted, fetched):
        y, z, rng = sample(20_000)
        p = z.round(2)
        w = rng.exponential(size=len(y)) * (rng.random(len(y)) < 0.9) if weighted else None
        curve = curve_of(make, {"y": y, "p": p} | ({"w": w} if weighted else {}))
        assert curve.auc == pytest.approx(roc_auc_score(y, p, sample_weight=w), abs=1e-12)
        assert_same(curve, rs.roc(y, p, sample_weight=w))
        assert len(fetched) == 3 and max(fetched) <= len(np.unique(p)) + 1  # Arrow keeps -0.0 apart from 0.0.

    def test_groups(self, make):
        y, z, rng = sample(6000)
        site = rng.choice(np.array(["north", "south", "it's new", None]), len(y))
        y[site == "it's new"] = False
        w = rng.exponential(size=len(y))
        frame = make(pa.table({"y": y, "p": z, "w": w, "site": site}))
        with pytest.raises(rs.InputError, match=r"`site` has [\d,]+ missing values"):
            rs.rocs_by_group(frame, "y", "p", "site")
        overall, groups = rs.rocs_by_group(frame, "y", "p", "site", weight="w", nan_policy="omit")
        _, binned = rs.rocs_by_group(frame, "y", "p", "site", weight="w", nan_policy="omit", bins=50)
        known = site.astype(bool)
        assert_same(overall, rs.roc(y[known], z[known], sample_weight=w[known]))
        assert overall.n_dropped == np.sum(~known)
        assert list(groups) == ["it's new", "north", "south"] and groups["it's new"] is None
        for name in ("north", "south"):
            exact = rs.roc(y[site == name], z[site == name], sample_weight=w[site == name])
            assert_same(groups[name], exact)
            assert_bins(binned[name], exact, 50)

    @pytest.mark.parametrize("bins", [None, 500])
    @pytest.mark.parametrize("labels", [pa.float64(), pa.int64(), pa.bool_(), pa.string()])
    def test_rows_with_no_label_yet_count_in_flag_rates(self, make, labels, bins):
        assert_unlabelled_rows_count(
            lambda table: rs.rocs_by_group(make(table), "y", "p", "month", weight="w", nan_policy="omit", bins=bins),
            labels,
        )

    def test_limit(self, make, fetched):
        y, z, _ = sample(3000)
        assert len(curve_of(make, {"y": y, "p": np.arange(3000) % 100}, max_scores=100).table) == 100
        with pytest.raises(frames.TooManyScores, match="more than 100 distinct scores.*`bins="):
            curve_of(make, {"y": y, "p": np.r_[np.arange(2999) % 100, 100]}, max_scores=100)
        assert max(fetched) == 100
        fetched.clear()
        with pytest.raises(frames.TooManyScores):
            curve_of(make, {"y": y, "p": z}, max_scores=100)
        assert max(fetched) <= 2

    @pytest.mark.parametrize("skew", SKEWS)
    def test_bins(self, make, skew, fetched):
        y, z, _ = sample(30_000, prevalence=0.05)
        p = SKEWS[skew](z)
        curve = curve_of(make, {"y": y, "p": p}, bins=200)
        assert curve.table.binned
        assert_bins(curve, rs.roc(y, p), 200)
        passes = len(fetched) - 2  # The first two are the checks.
        assert passes == 1 if skew == "normal" else passes <= 3

    def test_bins_that_lose_nothing(self, make):
        y, z, _ = sample(3000)
        curve = curve_of(make, {"y": y, "p": z.round()}, bins=100)
        assert not curve.table.binned
        assert_same(curve, rs.roc(y, z.round()))

    def test_bins_keep_a_perfect_separation(self, make):
        _, z, _ = sample(30_000)
        assert curve_of(make, {"y": z > 0.123, "p": z}, bins=10).auc == 1

    def test_bins_of_a_low_score(self, make):
        y, z, _ = sample(3000)
        assert_bins(curve_of(make, {"y": y, "p": -z}, bins=50, direction="lower"), rs.roc(y, -z, direction="lower"), 50)

    @pytest.mark.parametrize("weighted", [False, True])
    def test_counts_are_the_rows_written_out(self, make, weighted):
        y, z, rng = sample(300)
        p, n, w = z.round(1), rng.integers(0, 5, 300), rng.exponential(size=300) if weighted else np.ones(300)
        expected = rs.roc(y.repeat(n), p.repeat(n), sample_weight=w.repeat(n))
        assert_same(curve_of(make, {"y": y, "p": p, "n": n} | ({"w": w} if weighted else {}), count="n"), expected)

    def test_a_dropped_count_drops_its_cases(self, make):
        columns = {"y": [*Y, 0, 0], "p": [*P, None, 0.5], "n": [1, 1, 1, 1, 7, None]}
        assert curve_of(make, columns, count="n", nan_policy="omit").n_dropped == 7 + 1

    @pytest.mark.parametrize(
        "columns, options, message",
        [
            ({"n": [1, 2.5, 1, 1]}, {"count": "n"}, "`n` is 2.5.* Counts must be whole"),
            ({"n": [1, -1, 1, 1]}, {"count": "n"}, "`n` is -1.* Counts must be whole"),
            ({"n": [1, 1, 0, 0]}, {"count": "n"}, "`n` is zero for every positive"),
            ({}, {"bins": 2.5}, "`bins` is 2.5"),
            ({}, {"max_scores": None}, "`max_scores` is None"),
        ],
    )
    def test_refused_option(self, make, columns, options, message):
        with pytest.raises(rs.InputError, match=message):
            curve_of(make, columns, **options)


def ordered_levels(table):
    ordered = [field.name for field in table.schema if pa.types.is_dictionary(field.type) and field.type.ordered]
    return {name: table[name].chunk(0).dictionary.to_pylist() for name in ordered}


def to_polars(table):
    enums = {name: pl.Enum(levels) for name, levels in ordered_levels(table).items()}
    return pl.DataFrame(
        [
            pl.Series(name, table[name]).cast(enums[name]) if name in enums else pl.Series(name, table[name])
            for name in table.column_names
        ]
    )


def to_duckdb(table):
    if pa.float16() in table.schema.types:
        pytest.skip("DuckDB has no float16")
    relation = duckdb.from_arrow(table)
    for name, levels in ordered_levels(table).items():
        relation = relation.project(f"* REPLACE ({name}::ENUM{tuple(levels)} AS {name})")
    return relation


ENGINES = {
    "pandas": lambda table: table.to_pandas().set_axis([7] * len(table)),  # An index may repeat.
    "pandas on Arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "Polars": to_polars,
    "lazy Polars": lambda table: to_polars(table).lazy(),
    "PyArrow": lambda table: pa.concat_tables([table[:3], table[3:]]),
    "DuckDB": to_duckdb,
}


class TestEngines(EngineChecks):
    @pytest.fixture(params=ENGINES)
    def make(self, request):
        return ENGINES[request.param]


@pytest.mark.parametrize("engine", ["pandas", "Polars", "PyArrow"])  # DuckDB keeps one time zone for the connection.
def test_groups_of_dates_keep_their_local_day(engine):
    months = pd.Series(pd.to_datetime(["2024-01-01", "2024-02-01"] * 2)).dt.tz_localize("Europe/Berlin")
    _, groups = rs.rocs_by_group(ENGINES[engine](table_of({"month": months})), "y", "score", "month")
    assert list(groups) == [datetime(2024, 1, 1), datetime(2024, 2, 1)]


@pytest.mark.parametrize("scan", [duckdb.read_parquet, pl.scan_parquet])
@pytest.mark.parametrize("kind", [pl.Float32, pl.Float64])
@pytest.mark.parametrize("case", [case for case in MISSING if "NaN" in case])
def test_a_nan_that_parquets_statistics_leave_out(scan, kind, case, tmp_path):
    columns, name = MISSING[case]

    def make(table):
        pl.from_arrow(table).cast({pl.Float64: kind}).write_parquet(tmp_path / "rows.parquet")
        return scan(str(tmp_path / "rows.parquet"))

    with pytest.raises(rs.InputError, match=f"`{name}` has 1 missing value"):
        curve_of(make, columns)
    assert curve_of(make, columns, nan_policy="omit").auc == 0.75
    assert curve_of(make, columns, nan_policy="omit", bins=10).auc == 0.75


def to_numpy(column):
    if pa.types.is_dictionary(column.type):
        return column.to_pandas().array
    missing = column.is_null().to_numpy()
    return np.ma.array(column.to_numpy(), mask=missing) if missing.any() else column.to_numpy()


CONTAINERS = {
    "list": lambda column: column if pa.types.is_dictionary(column.type) else column.to_pylist(),
    "NumPy": to_numpy,
    "pandas": lambda column: column.to_pandas(),
    "pandas on Arrow": lambda column: column.to_pandas(types_mapper=pd.ArrowDtype),
    "Polars": lambda column: to_polars(pa.table({"it": column}))["it"],
    "PyArrow": lambda column: column,
}


def arguments(container, columns):
    table = table_of(columns)
    return {name: container(table[name]) for name in table.column_names}


class TestArrays(TypedChecks):
    @pytest.fixture(params=CONTAINERS)
    def container(self, request):
        return CONTAINERS[request.param]

    @pytest.fixture
    def curve(self, container):
        return lambda columns, **options: rs.roc(**arguments(container, columns), **options)

    @pytest.fixture
    def groups(self, container):
        return lambda columns: rs.diagnose(**arguments(container, columns)).groups


ENTRY_POINTS = {
    "roc_auc": rs.roc_auc,
    "diagnose": lambda y, score, **options: rs.diagnose(y, score, **options).auc,
    "compare": lambda y, score, **options: rs.compare(y, {"score": score, "b": score}, **options).curves["b"].auc,
    "within_auc": lambda y, score, **options: rs.within_auc(y, score, np.zeros(len(y)), **options).estimate,
}


@pytest.mark.parametrize("function", ENTRY_POINTS)
def test_every_function_reads_arrays_alike(function):
    for case, (columns, options, auc) in ANSWERS.items():
        assert ENTRY_POINTS[function](**arguments(to_numpy, columns), **options) == pytest.approx(auc, abs=1e-15), case
    for case, (columns, _) in MISSING.items():
        with pytest.raises(rs.InputError, match="has 1 missing value"):
            ENTRY_POINTS[function](**arguments(to_numpy, columns))
        assert ENTRY_POINTS[function](**arguments(to_numpy, columns), nan_policy="omit") == 0.75, case
    for columns, options, message in REFUSALS.values():
        with pytest.raises(rs.InputError, match=message.replace("`score`", "`score.*`")):
            ENTRY_POINTS[function](**arguments(to_numpy, columns), **options)


def write_text(table, path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "wt", newline="", encoding="utf-8") as file:
        if path.suffix == ".jsonl":
            file.writelines(json.dumps(row, default=float) + "\n" for row in table.to_pylist())
        else:
            rows = [table.column_names, *(row.values() for row in table.to_pylist())]
            csv.writer(file, delimiter="\t" if ".tsv" in path.name else ",").writerows(rows)


def write_sheet(table, path):
    book = openpyxl.Workbook()
    for row in [table.column_names, *(row.values() for row in table.to_pylist())]:
        # A cell's number has 15 digits and is finite, so any other goes in as text.
        exact = [
            not isinstance(cell, int | float) or (abs(cell) < 1e15 and float(f"{cell:.15g}") == cell) for cell in row
        ]
        book.active.append([cell if fits else repr(cell) for cell, fits in zip(row, exact, strict=True)])
    book.save(path)


WRITERS = dict.fromkeys(["csv", "tsv.gz", "jsonl"], write_text) | {"parquet": pq.write_table, "xlsx": write_sheet}


class TestFiles(RouteChecks):
    @pytest.fixture(params=WRITERS)
    def read(self, request, tmp_path):
        def read(columns, **options):
            table, path = table_of(columns), tmp_path / f"rows.{request.param}"
            if ordered_levels(table) and request.param != "parquet":
                pytest.skip("Only Parquet holds the order of categories")
            WRITERS[request.param](table, path)
            return rs.read_predictions(path, "y", "score", weight=weight_of(table), **options)

        return read

    @pytest.fixture
    def curve(self, read):
        def curve(columns, direction="higher", **options):
            file = read(columns, **options)
            found = rs.roc(file.y, file.score, sample_weight=file.weight, direction=direction)
            return replace(found, n_dropped=file.n_dropped)

        return curve

    @pytest.fixture
    def groups(self, read):
        def groups(columns):
            file = read(columns, by="by")
            return rs.diagnose(file.y, file.score, by=file.by).groups

        return groups


@pytest.mark.parametrize("bins", [None, 500])
def test_rows_with_no_label_yet_count_in_a_large_file(bins, tmp_path):
    def count(table):
        write_text(table, tmp_path / "rows.csv")
        scan = Scan(tmp_path / "rows.csv", Request("y", "p", weight="w", by="month", nan_policy="omit"))
        return hold_or_count(scan, scan, "higher", bins, limit=1999)[:2]

    assert_unlabelled_rows_count(count, pa.int64())
