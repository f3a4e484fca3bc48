import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import bosket
from bosket import Prepare

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "serial": RANDOM.permutation(1000)[:300],
        "email": [f"user{at}@example.org" for at in range(300)],
        "country": "Narnia",
        "age": np.where(np.arange(300) % 9, RANDOM.integers(18, 80, 300), np.nan),
        "spend": RANDOM.lognormal(3, 1, 300).round(2),
        "joined": np.datetime64("2020-01-01") + RANDOM.integers(0, 900, 300).astype("m8[D]"),
        "plan": RANDOM.choice(["free", "pro", "team"], 300),
        "active": RANDOM.random(300) < 0.1,
    }
)


def test_what_it_does_to_each_column():
    prepare = Prepare().fit(TABLE)
    names = ["age", "log(spend)", "joined", "plan=free", "plan=pro", "plan=team", "active=True"]
    assert prepare.get_feature_names_out().tolist() == names
    rows = prepare.transform(TABLE.drop(columns=["serial", "email"]))
    assert_allclose(
        rows[:, 0], ((age := TABLE["age"]) - age.mean()).fillna(0) / age.std(ddof=0), atol=1e-9
    )
    assert_allclose(rows[:, 1:3].std(axis=0), 1)
    assert np.corrcoef(rows[:, 1], np.log(TABLE["spend"]))[0, 1] > 0.95
    assert_allclose(np.ptp(rows[:, 3:], axis=0), [1, 1, 1, 2**0.5])
    assert "serial   left out: an identifier" in str(prepare)


@pytest.mark.parametrize("scale", ["standard", "range", "local"])
def test_no_unit_matters(scale):
    other = TABLE.assign(
        spend=TABLE["spend"] * 100, age=TABLE["age"] * 12 + 5, active=TABLE["active"] * 7
    )
    assert_allclose(
        Prepare(scale).fit_transform(other), Prepare(scale).fit_transform(TABLE), atol=1e-9
    )


def test_local_scaling_makes_a_row_of_clusters_rounder():
    X = RANDOM.normal(np.arange(900)[:, None] % 3 * [6, 0])
    local, standard = (
        np.divide(*Prepare(scale).fit_transform(X)[::3].std(axis=0))
        for scale in ("local", "standard")
    )
    assert 3 * standard < local < 1.5


def test_distinct_measurements_are_no_identifier():
    table = {
        "income": RANDOM.permutation(10**6)[:100],
        "paid": np.arange(100) % 7,
        "storeID": np.arange(100) % 30,
    }
    assert Prepare().fit(table).get_feature_names_out().tolist() == ["income", "paid"]


def test_codes_and_gaps_can_stay():
    rows = Prepare(None, encode=False, log=False).fit_transform(TABLE[["age", "plan"]])
    assert_array_equal(rows, np.c_[TABLE["age"], TABLE["plan"].astype("category").cat.codes])


def test_new_values_beyond_the_training_table():
    prepare = Prepare().fit(TABLE)
    rows = prepare.transform(TABLE[:2].assign(spend=[-50, 0], plan="gold"))
    assert rows[0, 1] < rows[1, 1] < 0
    assert_array_equal(rows[:, 3:6], 0)


def test_it_is_saved_with_the_model_and_keeps_no_unused_text():
    model = make_pipeline(Prepare("local"), bosket.KMeans(3, random_state=0)).fit(TABLE)
    bosket.save(model, file := io.BytesIO())
    loaded = bosket.load(io.BytesIO(file.getvalue()))
    assert_array_equal(loaded.predict(TABLE), model.predict(TABLE))
    assert [each["name"] for each in loaded[0].schema_ if each["levels"]] == ["plan", "active"]


def test_a_table_with_nothing_left_is_refused():
    with pytest.raises(ValueError, match="nothing is left"):
        Prepare().fit(TABLE[["serial", "country"]])


@pytest.mark.filterwarnings("ignore")
def test_check_estimator():
    outcomes = check_estimator(Prepare(), on_fail=None, on_skip=None)
    assert not {o["check_name"]: o["exception"] for o in outcomes if o["status"] == "failed"}


def test_a_file_holds_only_the_levels_that_are_encoded(tmp_path):
    names = [f"name{at}" for at in range(300)]
    table = {"name": names * 2 + names[-50:], "age": np.arange(650) / 7}
    prepare = Prepare().fit(table)
    bosket.save(prepare, tmp_path / "model")
    loaded = bosket.load(tmp_path / "model")
    assert sorted(loaded.schema_[0]["levels"]) == names[-50:]
    prepared = loaded.transform(table)
    assert prepared[:250, :50].tolist() == np.zeros((250, 50)).tolist()
    assert (prepared[-50:, :50] > 0).tolist() == np.eye(50, dtype=bool).tolist()
    assert "the 50 commonest categories" in str(prepare)


def test_a_few_distinct_names_are_identifiers():
    prepare = Prepare().fit({"name": [*"abcdefghijklmnopqrstuvwxyz"], "age": np.arange(26) / 7})
    assert prepare.get_feature_names_out().tolist() == ["age"]
    assert prepare.schema_[0]["levels"] == []
