import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import assume, given, settings
from numpy.testing import assert_array_equal, assert_equal
from sklearn.datasets import load_iris

from bosket import CLASSIT, COBWEB, crosscheck, reference
from bosket.metrics import adjusted_rand_score, category_utility
from bosket.model._concepts import Concepts
from samples import awkward_tables, blobs, haze, mixed_problems, options, survey

both = pytest.mark.parametrize("method", [COBWEB, CLASSIT])


def words(n, gaps=0.0):
    """Eight nominal columns, each of which names the row's group nine times in ten."""
    random, group = np.random.default_rng(0), np.arange(n) % 3
    codes = np.where(random.random((n, 8)) < 0.85, group[:, None], random.integers(0, 3, (n, 8)))
    frame = pd.DataFrame(np.array(["ash", "elm", "oak"], object)[codes]).add_prefix("w")
    return frame.mask(random.random(frame.shape) < gaps), group


@settings(max_examples=30)
@given(problem=mixed_problems(rows=(2, 60)), params=options(shuffle=[False]))
@both
def test_the_twin_agrees_on_mixed_tables(method, problem, params):
    report = crosscheck(method(**params).fit(problem[0]), problem[0])
    assume(report.agree is not None)  # an inconclusive example is replaced by another
    assert report.agree, report


@settings(max_examples=30)
@given(awkward_tables(rows=(1, 60), columns=(1, 2, 5)), options(cutoff=[0, 1]))
def test_the_twin_agrees_on_awkward_numbers(table, params):
    report = crosscheck(CLASSIT(**params).fit(table[0]), table[0])
    assume(report.agree is not None)  # an inconclusive example is replaced by another
    assert report.agree, report


def test_the_twin_makes_all_four_moves_on_the_way_to_the_same_tree(monkeypatch):
    best_move, moves = reference._concepts.best_move, set()

    def spy(node, row):
        children, host = best_move(node, row)
        moves.add("split" if host is None else len(children) - len(node.children))
        return children, host

    monkeypatch.setattr(reference._concepts, "best_move", spy)
    assert crosscheck(COBWEB(), words(150, gaps=0.2)[0]).agree
    assert moves == {"split", -1, 0, 1}


@both
def test_every_concept_is_the_sum_of_its_children(method):
    frame, _ = survey(2000)
    tree = Concepts(*method().fit(frame)._tree)
    inner = np.flatnonzero(tree.children)
    for field in (tree.sizes, tree.counts, tree.moments[..., 0]):
        assert_array_equal(np.add.reduceat(field, tree.first_children[inner]), field[inner])
    assert tree.sizes[0] == 2000
    assert tree.counts[0].sum() + tree.moments[0, :, 0].sum() == frame.notna().sum().sum()


@pytest.mark.parametrize("gaps", [0, 0.2])
@both
def test_groups_are_found_in_sorted_nominal_rows(method, gaps):
    frame, group = words(900, gaps)
    frame, group = frame.iloc[np.argsort(group)], np.sort(group)
    labels = method().fit_predict(frame)
    assert adjusted_rand_score(group, labels) > 0.95
    assert category_utility(frame, labels) > 0.99 * category_utility(frame, group)


@pytest.mark.parametrize("units", [[1, 1], [1e-200, 1e200]])
def test_groups_are_found_in_any_unit_and_beside_an_outlier(units):
    X, group = blobs(900)
    X[0] = 1e6
    assert adjusted_rand_score(group[1:], CLASSIT().fit_predict(X * units)[1:]) == 1


def test_many_noisy_columns_do_not_make_each_row_a_cluster():
    X, _ = haze(300, columns=256)
    assert CLASSIT().fit(X).n_clusters_ < 20


def test_a_large_concept_within_the_acuity_attracts_no_distant_row():
    X, group = blobs(6000)
    assert adjusted_rand_score(group, CLASSIT(acuity=3).fit_predict(X)) == 1


def test_acuity_by_column_and_cutoff():
    frame, _ = survey(500, gaps=0)
    frame["same"] = 3.0
    acuity = CLASSIT(acuity={"age": 2}).fit(frame).acuity_
    assert_array_equal(acuity[[0, 2, 6]], [2, np.nan, 0])
    assert acuity[1] == pytest.approx(frame["income"].std() / 4, rel=0.2)
    with pytest.raises(ValueError, match="acuity lists 'height'"):
        CLASSIT(acuity={"height": 2}).fit(frame)
    sizes = [CLASSIT(cutoff=cutoff).fit(blobs(500)[0]).n_concepts_ for cutoff in (0, 0.1, 1)]
    assert sizes[0] > 500 > sizes[1] > sizes[2] >= 4


@both
def test_cuts_nest_and_end_at_the_leaves(method):
    frame, _ = words(300)
    model = method().fit(frame)
    cuts = [model.cut(level) for level in range(model.depth_ + 2)]
    assert not cuts[0].any()
    assert_array_equal(cuts[1], model.labels_)
    assert_array_equal(cuts[-1], cuts[-2])
    for level in range(1, len(cuts)):
        assert len(set(zip(cuts[level - 1], cuts[level], strict=True))) == len(set(cuts[level]))
        assert_array_equal(model.predict(frame, level=level), cuts[level])


@pytest.mark.parametrize("method", [COBWEB, CLASSIT, reference.CLASSIT])
def test_a_stream_with_new_levels_and_late_columns_gives_the_fit(method):
    frame, _ = survey(120)
    frame = frame.drop(columns=["age", "income"]).assign(floor=np.arange(120) // 20 % 4.0)
    frame = frame.astype({"rank": object})
    frame.loc[:19, ["floor", "town"]] = None
    params = {"shuffle": False} | ({} if method is COBWEB else {"acuity": 0.5})
    whole, stream = method(**params).fit(frame), method(**params)
    for first, last in [(0, 1), (1, 3), (3, 20), (20, 30), (30, 120)]:
        stream = pickle.loads(pickle.dumps(stream))
        stream.partial_fit(frame[first:last][frame.columns[:: -1 if first else 1]])
    assert_equal(stream._tree[:2], whole._tree[:2])
    assert_array_equal(stream.predict(frame, level=3), whole.cut(3))
    assert_array_equal(stream.labels_, whole.labels_[30:])
    assert crosscheck(stream, frame[30:]).agree


@pytest.mark.parametrize("method", [CLASSIT, reference.CLASSIT])
def test_a_sorted_stream_raises_the_default_acuity(method):
    X, group = blobs(300)
    model = method()
    for part in np.array_split(np.argsort(X[:, 0]), 15):
        model.partial_fit(X[part])
    assert model.acuity_ == pytest.approx(CLASSIT().fit(X).acuity_, rel=0.2)
    assert adjusted_rand_score(group, model.predict(X)) == 1
    assert_array_equal(model.labels_, model.predict(X[part]))


def test_a_tree_that_is_grown_again_keeps_every_count_and_moment():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": np.arange(200.0), "y": random.normal(size=200)})
    frame = frame.assign(kind=random.choice(["ash", "elm"], 200)).mask(
        random.random((200, 3)) < 0.1
    )
    model = CLASSIT(acuity={"y": 0.5}, cutoff=1.5)
    for first in range(0, 200, 20):
        model.partial_fit(frame[first : first + 20])
    _, sizes, counts, moments = (each[0] for each in model._tree)
    assert model.acuity_[0] > 10
    assert model.acuity_[1] == 0.5
    assert (sizes, counts.tolist()) == (200, frame.kind.value_counts().sort_index().tolist())
    for (count, mean, squares), name, attribute in zip(
        moments, "xy", model._attributes, strict=False
    ):
        center, acuity = attribute["points"]
        found = count, center + acuity * mean, acuity**2 * squares / (count - 1)
        assert found == pytest.approx(tuple(frame[name].agg(["count", "mean", "var"])))


def test_a_first_batch_too_small_for_bins_is_refused_later():
    X, _ = blobs(100)
    model = COBWEB().partial_fit(X[:3])
    with pytest.raises(ValueError, match="Column 0 had too few values"):
        model.partial_fit(X[3:])
    assert model.to_text().startswith("all rows (3)")


@both
def test_every_library_and_spelling_of_missing_gives_the_same_tree(method):
    frame = survey(300)[0].drop(columns="rank")
    plain = frame.astype(object).where(frame.notna(), None).to_dict("list")
    expected = method().fit(frame)
    for other in (pl.DataFrame(plain), pa.table(plain), frame.convert_dtypes()):
        assert method().fit(other).to_text(None) == expected.to_text(None)


@both
def test_an_unseen_level_counts_as_missing(method):
    frame, _ = words(300)
    model = method(handle_unknown="missing").fit(frame)
    unseen, missing = (model.predict(frame.assign(w0=value), level=3) for value in ("yew", None))
    assert_array_equal(unseen, missing)


@both
def test_a_column_is_predicted_from_the_others(method):
    iris = load_iris(as_frame=True)
    frame = iris.data.assign(species=iris.target_names[iris.target])
    model, held = method().fit(frame[::2]), frame[1::2]
    guessed = model.predict_column(held.drop(columns="species"), "species")
    assert np.mean(guessed == held["species"]) > 0.85
    assert_array_equal(model.predict_column(held.assign(species="setosa"), "species"), guessed)
    errors = model.predict_column(held, "petal length (cm)") - held["petal length (cm)"]
    assert errors.abs().mean() < 0.45


@both
def test_times_are_predicted_and_printed_as_times(method):
    days = [dt.datetime(2020 + at % 2 * 4, 1, 1 + at // 2) for at in range(40)]
    frame = pd.DataFrame({"day": days, "kind": ["old", "new"] * 20, "paid": [True, False] * 20})
    model = method().fit(frame)
    assert [day.year for day in model.predict_column(frame[:2], "day")] == [2020, 2024]
    assert model.predict_column(frame[:2], "paid").tolist() == [True, False]
    assert "2024-01-" in model.to_text()


def test_the_taxonomy_keeps_a_concept_on_one_line():
    model = COBWEB(shuffle=False).fit(pd.DataFrame({"a\nb": ["x\ny", "z", "z"]}))
    assert model.to_text().splitlines() == [
        "all rows (3)",
        r"0 (1): 'a\nb' = 'x\ny' (100%)",
        r"1 (2): 'a\nb' = z (100%)",
    ]


@both
def test_too_many_levels_are_refused_by_name(method):
    with pytest.raises(ValueError, match="'key' has 1,001 categories"):
        method().fit(pd.DataFrame({"key": [f"k{at}" for at in range(1001)] * 2}))


@pytest.mark.parametrize(
    ("field", "damage"),
    [
        (0, lambda children: children + 2),
        (0, lambda children: children[::-1]),
        (0, lambda children: -children),
        (1, lambda sizes: sizes[1:]),
        (2, lambda counts: counts[:, 1:]),
        (3, lambda moments: moments[1:]),
    ],
)
def test_the_core_refuses_a_damaged_tree(field, damage):
    frame, _ = survey(50)
    model = CLASSIT().fit(frame)
    model._tree = tuple(damage(a) if at == field else a for at, a in enumerate(model._tree))
    for call in (lambda X: model.predict(X, level=2), model.partial_fit):
        with pytest.raises(ValueError, match=r"Expected"):
            call(frame)
