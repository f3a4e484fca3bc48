"""Each case of a table as people have it, put to every estimator.

A method for numbers cannot use text, so for the cases of text it must name the column.
"""

import datetime as dt
import pickle
import unicodedata
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.utils import get_tags

import bosket
from catalog import ESTIMATORS, build, target_for
from samples import blobs

N = 180
POINTS, GROUP = blobs(N)
NUMBERS = pd.DataFrame(POINTS.round(1), columns=["east", "north"])
# The level tells the group, which "noise" does not.
PLAN = np.array(["basic", "café", "team"], object)[GROUP]
TABLE = pd.DataFrame({"noise": np.random.default_rng(1).integers(0, 4, N) / 10, "plan": PLAN})
STRAY = np.arange(N) % 7 == 0


def takes(model, metric):
    return "metric" in model._rules and model._rules["metric"].allows(metric)


def with_metric(model, metric):
    settings = {"metric": metric, "linkage": "average", "eps": 0.05}
    if isinstance(model, bosket.SpectralClustering):
        settings |= {"affinity": "rbf", "gamma": 10}
    if not isinstance(model, bosket.DBSCAN):
        del settings["eps"]
    return model.set_params(**{key: settings[key] for key in settings.keys() & model._rules})


def for_levels(name, **gower):
    """The estimator set up for mixed tables; None if it takes only numbers."""
    model = build(name)
    if takes(model, "gower"):
        return with_metric(model, bosket.Gower(**gower))
    return model.set_params(**gower) if get_tags(model).input_tags.categorical else None


def fitted(model, X, **params):
    return clone(model).fit(X, target_for(model, GROUP), **params)


def answers(model, X):
    return (model.predict_proba if hasattr(model, "classes_") else model.predict)(X)


def assert_same_fit(model, X, clean):
    assert_array_equal(answers(fitted(model, X), X), answers(fitted(model, clean), clean))


def with_plan(values):
    return TABLE.assign(plan=pd.Series(values, dtype=object))


def spellings(model):
    decomposed = np.array([unicodedata.normalize("NFD", each) for each in PLAN], object)
    encoded = np.array([each.encode() for each in PLAN], object)
    clean = fitted(model, TABLE)
    for other in (" " + PLAN, PLAN + "\N{NO-BREAK SPACE}", decomposed, encoded):
        for untidy in (with_plan(other), with_plan(np.where(STRAY, other, PLAN))):
            assert fitted(model, untidy).schema_[1]["levels"] == ["basic", "café", "team"]
            assert_array_equal(answers(fitted(model, untidy), TABLE), answers(clean, TABLE))
            assert_array_equal(answers(clean, untidy), answers(clean, TABLE))


def blank_text(model):
    gaps = with_plan(np.where(STRAY, None, PLAN))
    for blank in ("", "  "):
        assert_same_fit(model, with_plan(np.where(STRAY, blank, PLAN)), gaps)


def case(model):
    shouted = np.array([each.upper() for each in PLAN], object)
    clean = fitted(model, TABLE)
    assert_array_equal(answers(clean, with_plan(shouted)), answers(clean, TABLE))
    with pytest.warns(UserWarning, match="'plan' .* 'BASIC' and 'basic'"):
        both = fitted(model, with_plan(np.where(STRAY, shouted, PLAN)))
    assert len(both.schema_[1]["levels"]) == 6
    ambiguous, missing = (with_plan([each] * N)[:5] for each in ("Basic", None))
    assert_array_equal(answers(both, ambiguous), answers(both, missing))


def unseen_levels(model):
    clean = fitted(model, TABLE)
    strays, gaps = (with_plan(np.where(STRAY, each, PLAN)) for each in ("new", None))
    assert_array_equal(answers(clean, strays), answers(clean, gaps))
    recoded, missing = with_plan([each[0] for each in PLAN]), with_plan([None] * N)
    assert_array_equal(answers(clean, recoded[:19]), answers(clean, missing[:19]))
    with pytest.raises(ValueError, match=r"'plan' has unseen categories.*handle_unknown"):
        clean.predict(recoded[:20])
    lenient = fitted(for_levels(type(model).__name__, handle_unknown="missing"), TABLE)
    assert_array_equal(answers(lenient, recoded), answers(clean, missing))


def amounts_and_dates_as_text(model):
    for spell in ("{},250.00", "€ {}", "{} kg", "2024-03-{:02}", "{} March 2024"):
        with pytest.raises(ValueError, match="'plan' seems to hold"):
            fitted(model, with_plan([spell.format(1 + at % 28) for at in range(N)]))


def codes(model):
    for spell in ("{}A", "1.{}.0", "10.0.0.{}", "0{}"):
        table = with_plan([spell.format(at % 15) for at in range(N)])
        assert len(fitted(model, table).schema_[1]["levels"]) == 15


def identifiers(model):
    table = TABLE.copy()
    table.insert(1, "mail", [f"user{at}@example.org" for at in range(N)])
    found = fitted(model, table)
    assert found.schema_[1]["kind"] == "identifier"
    assert b"example.org" not in pickle.dumps(found)
    for new in (table, TABLE):
        assert_array_equal(answers(found, new), answers(fitted(model, TABLE), TABLE))
    with pytest.raises(ValueError, match=r"'mail' .* identifier"):
        fitted(model, table[["mail"]])


def digits_in_a_frame(model):
    assert fitted(model, with_plan(GROUP.astype(str))).schema_[1]["levels"] == ["0", "1", "2"]
    with pytest.raises(ValueError, match="'plan' seems to hold numbers"):
        fitted(model, with_plan([str(55000 + 7 * at) for at in range(N)]))


def declared_levels(model):
    amounts = [f"{at % 30}.5" for at in range(N)]
    marked = for_levels(type(model).__name__, categorical_features="plan")
    polars = pl.DataFrame(
        {"noise": TABLE["noise"], "plan": pl.Series(amounts, dtype=pl.Categorical)}
    )
    for found in (
        fitted(model, with_plan(amounts).astype({"plan": "category"})),
        fitted(model, polars),
        fitted(marked, with_plan(amounts)),
    ):
        assert len(found.schema_[1]["levels"]) == 30


def what_a_service_sends(model):
    days = [dt.date(2024, 1, 1 + 9 * group + at % 3) for at, group in enumerate(GROUP.tolist())]
    table = TABLE.assign(day=days)
    model = fitted(model, table)
    expected = answers(model, table)
    records = table.assign(day=[day.isoformat() for day in days]).to_dict("records")
    assert_array_equal(answers(model, records), expected)
    assert_array_equal(answers(model, records[4]), expected[4:5])
    assert_array_equal(answers(model, table.to_dict("list")), expected)
    assert_array_equal(answers(model, table.to_records(index=False)), expected)
    with pytest.raises(TypeError, match=r"'day' .* not ISO 8601"):
        model.predict(records[0] | {"day": "01/02/2024"})


TEXT_CASES = [
    *(spellings, blank_text, case, unseen_levels, amounts_and_dates_as_text, codes, identifiers),
    *(digits_in_a_frame, declared_levels, what_a_service_sends),
]
REFUSED_TEXT = {
    amounts_and_dates_as_text: [f"{at},250" for at in range(N)],
    identifiers: [f"user{at}" for at in range(N)],
    digits_in_a_frame: GROUP.astype(str),
    blank_text: np.where(STRAY, " ", GROUP.astype(object)),
}


def duplicate_names(model):
    twice = NUMBERS.set_axis(["a", "a"], axis=1)
    assert_same_fit(model, twice, NUMBERS)
    with pytest.raises(ValueError, match="several columns named 'a'"):
        fitted(model, twice).predict(twice.assign(b=0))


def digits_in_an_array(model):
    assert_same_fit(model, NUMBERS.to_numpy().astype(str), NUMBERS.to_numpy())


def containers(model):
    model = fitted(model, NUMBERS)
    expected, moved = answers(model, NUMBERS), NUMBERS[["north", "east"]]
    (batch,) = pa.table(moved).to_batches()
    for table in (batch, moved.to_records(index=False), moved.to_dict("records")):
        assert_array_equal(answers(model, table), expected)
    assert_array_equal(answers(model, moved.to_dict("records")[7]), expected[7:8])
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.predict(NUMBERS.to_numpy())
    with pytest.raises(ValueError, match=r"lacks columns .* It has \['East'\]"):
        model.predict(NUMBERS.rename(columns={"east": "East"}))


def values_on_thresholds(model):
    decimals = NUMBERS.map(lambda value: Decimal(str(value)))
    forms = [NUMBERS, decimals, pa.table(decimals), pl.from_arrow(pa.table(decimals))]
    if hasattr(model, "categorical_features") and not isinstance(model, bosket.CLASSIT):
        forms += [NUMBERS.astype(np.float32), NUMBERS.astype({"east": np.float32})]
    for training in forms:
        found = fitted(model, training)
        for table in forms:
            assert_array_equal(answers(found, table), answers(found, training))


def rows_without_a_distance(model):
    rays = np.eye(4)[GROUP] + np.random.default_rng(3).random((N, 4)) / 4
    for metric, empty in [
        ("gower", np.nan),
        ("cosine", 0),
        ("correlation", 7),
        ("jensenshannon", 0),
    ]:
        if not takes(model, metric):
            continue
        model, X = with_metric(model, metric), np.insert(rays, [3, 40], empty, axis=0)
        clean = fitted(model, rays)
        expected = np.insert(clean.labels_, [3, 40], -1)
        assert_array_equal(clean.predict(X), expected)
        assert_array_equal(clean.predict(X[3:4]), [-1])
        if hasattr(clean, "linkage_matrix_") and not isinstance(clean, bosket.HDBSCAN):
            with pytest.raises(ValueError, match=r"rows \[3, 41\]"):
                model.fit(X)
        else:
            assert_array_equal(model.fit_predict(X), expected)
            assert_array_equal(model.predict(X), expected)
            assert bosket.crosscheck(model, X, max_rows=N + 2).agree


def distances_off_by_rounding(model):
    model = with_metric(model, "precomputed")
    distances = cdist(POINTS, POINTS) / 30
    distances[0, 3] = distances[3, 0] = 0
    expected = fitted(model, distances).labels_
    rounded = distances + np.eye(N) * 2e-7
    rounded[0, 3], rounded[5, 5] = -2e-16, -2e-16
    blank = np.where(np.tri(N, dtype=bool), distances, np.nan)
    for matrix in (rounded, np.triu(distances), np.tril(distances), blank):
        found = fitted(model, matrix)
        assert_array_equal(found.labels_, expected)
        assert_array_equal(found.predict(matrix), fitted(model, distances).predict(distances))


def relative_weights(model):
    weights = np.random.default_rng(2).uniform(0.5, 2, N)
    expected = answers(fitted(model, NUMBERS, sample_weight=weights), NUMBERS)
    for scale in (2.0**-9, 2.0**12):
        found = fitted(model, NUMBERS, sample_weight=weights * scale)
        assert_allclose(answers(found, NUMBERS), expected, atol=1e-12)


def applies(check, model):
    if check is rows_without_a_distance:
        return takes(model, "cosine")
    if check is distances_off_by_rounding:
        return takes(model, "precomputed")
    if check is relative_weights:  # these compare them with min_samples, as in scikit-learn
        has_weights = "sample_weight" in model.fit.__wrapped__.__code__.co_varnames
        return has_weights and not isinstance(model, bosket.DBSCAN | bosket.HDBSCAN)
    return True


OTHER_CASES = [
    *(duplicate_names, digits_in_an_array, containers, values_on_thresholds),
    *(rows_without_a_distance, distances_off_by_rounding, relative_weights),
]


@pytest.mark.parametrize(
    ("name", "check"),
    [
        pytest.param(name, check, id=f"{name}-{check.__name__}")
        for name in ESTIMATORS
        for check in TEXT_CASES + OTHER_CASES
        if applies(check, build(name))
    ],
)
def test_a_real_table(name, check):
    if check in OTHER_CASES:
        check(build(name))
    elif (model := for_levels(name)) is not None:
        check(model)
    elif check is blank_text and name == "GaussianMixture":  # its blanks are missing cells
        blanks = NUMBERS.assign(plan=pd.Series(REFUSED_TEXT[check], dtype=object))
        assert_same_fit(build(name), blanks, NUMBERS.assign(plan=np.where(STRAY, np.nan, GROUP)))
    else:
        table = NUMBERS.assign(plan=pd.Series(REFUSED_TEXT.get(check, PLAN), dtype=object))
        with pytest.raises(ValueError, match="olumn 'plan'"):
            fitted(build(name), table)
