"""Each tree against its twin, node for node."""

import numpy as np
import pytest
import threadpoolctl
from hypothesis import currently_in_test_context, given, reject, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import bosket
from samples import grades, mixed_problems, options, survey, weights_for

FEWER = settings(max_examples=settings.default.max_examples * 2 // 5)


def assert_agrees(model, X, y, weights=None):
    report = bosket.crosscheck(
        model.fit(X, y, weights), X, y, sample_weight=weights, max_rows=10**6
    )
    assert report.facts, report
    if currently_in_test_context() and report.agree is None:
        reject()  # a lone leaf does not count as an example
    assert report.agree, report


def classes_and_weights(data, score):
    return grades(score, data.draw(st.sampled_from([2, 3, 6]))), data.draw(weights_for(len(score)))


@FEWER
@given(mixed_problems(), options(max_depth=[2], n_bins=[2, 5]), st.data())
def test_id3(problem, params, data):
    X, score = problem
    assert_agrees(bosket.ID3Classifier(**params), X, *classes_and_weights(data, score))


@FEWER
@given(
    mixed_problems((2, 250)),
    options(
        confidence=[0.01, 0.5],
        min_samples_leaf=[1, 5],
        prune=[False],
        subtree_raising=[False],
        max_depth=[3],
    ),
    st.data(),
)
def test_c45(problem, params, data):
    X, score = problem
    assert_agrees(bosket.C45Classifier(**params), X, *classes_and_weights(data, score))


CHAID = options(
    alpha_merge=[0.001, 0.5, 1],
    alpha_split=[0.5, 1],
    exhaustive=[True],
    n_bins=[3, 6],
    max_depth=[2],
)


@FEWER
@given(mixed_problems(), CHAID, st.sampled_from([1, 12]), st.data())
def test_chaid(problem, params, leaf, data):
    X, score = problem
    y, weights = classes_and_weights(data, score)
    params |= {"min_samples_split": 30, "min_samples_leaf": leaf}
    statistic = data.draw(st.sampled_from(["pearson", "likelihood_ratio", "ordinal", "f"]))
    if statistic == "f":
        assert_agrees(bosket.CHAIDRegressor(**params), X, score + 1e4, weights)
    else:
        assert_agrees(bosket.CHAIDClassifier(**params, statistic=statistic), X, y, weights)


@pytest.mark.parametrize("name", ["CHAIDClassifier", "CHAIDRegressor"])
def test_chaid_with_case_weights(name):
    X, score = survey(500)
    y = grades(score) if name == "CHAIDClassifier" else score
    weights = np.random.default_rng(0).gamma(2, 1, len(X)) * (np.arange(len(X)) % 9 > 0)
    ours, twin = (
        getattr(module, name)(max_depth=2, min_samples_leaf=20).fit(X, y, case_weight=weights)
        for module in (bosket, bosket.reference)
    )
    assert ours.get_n_leaves() > 3
    assert ours.to_text() == twin.to_text()
    assert_allclose(ours.tree_["statistics"][0], twin.tree_["statistics"][0], rtol=1e-9)


CART = options(
    splitter=["random"],
    max_depth=[3],
    min_samples_split=[10, 0.2],
    min_samples_leaf=[4, 0.05],
    min_weight_fraction_leaf=[0.1],
    max_features=[1, "sqrt", 1.0],
    max_leaf_nodes=[7],
    min_impurity_decrease=[0.003],
    ccp_alpha=[0.01],
    category_penalty=[0.0],
)
FOR_NUMBERS = ["squared_error", "absolute_error", "poisson"]


@FEWER
@given(mixed_problems((2, 80)), CART, st.sampled_from(["gini", "entropy"]), st.data())
def test_cart_classifier(problem, params, criterion, data):
    X, score = problem
    y, weights = classes_and_weights(data, score)
    y = data.draw(st.sampled_from([y, y, np.column_stack([y, y.max() - np.roll(y, 1)])]))
    model = bosket.DecisionTreeClassifier(criterion=criterion, random_state=0, **params)
    assert_agrees(model, X, y, weights)


@FEWER
@given(mixed_problems((2, 80)), CART, st.sampled_from(FOR_NUMBERS), st.data())
def test_cart_regressor(problem, params, criterion, data):
    X, score = problem
    y = np.maximum(score - score.min() - 1, np.arange(len(X)) == 0)
    y = data.draw(st.sampled_from([y, y, np.column_stack([y, np.roll(y, 1)])]))
    model = bosket.DecisionTreeRegressor(criterion=criterion, random_state=0, **params)
    assert_agrees(model, X, y, data.draw(weights_for(len(X))))


@FEWER
@given(mixed_problems((2, 80)), CART, st.sampled_from(["gini", "entropy", *FOR_NUMBERS]), st.data())
def test_cart_under_monotonic_constraints(problem, params, criterion, data):
    X, score = problem
    signs = st.sampled_from([1, -1, 0])
    params |= {"monotonic_cst": {name: data.draw(signs) for name in X.select_dtypes("number")}}
    if criterion in FOR_NUMBERS:
        method, y = bosket.DecisionTreeRegressor, score - score.min() + 1
    else:
        method, y = bosket.DecisionTreeClassifier, grades(score, 2)
    assert_agrees(
        method(criterion=criterion, random_state=0, **params), X, y, data.draw(weights_for(len(X)))
    )


@pytest.mark.parametrize("distinct", [200, 3000, 70_000])
def test_every_width_of_rank_and_every_tally(distinct):
    """Each split of a large tree is the best for its rows, in nodes of all sizes."""
    random = np.random.default_rng(0)
    X = random.permuted(np.tile(np.arange(70_000) % distinct, (3, 1)), axis=1).T / 7
    y = (np.sin(X * 40 / X.max()).sum(axis=1) + random.normal(0, 0.5, len(X)) > 0).astype(int)
    model = bosket.DecisionTreeClassifier().fit(X, y)
    nodes, sizes = model.tree_["nodes"], model.tree_["weights"][model.tree_["summary"]]
    paths = model.decision_path(X).tocsc()
    assert_array_equal(paths.sum(axis=0).A1, sizes)

    def best_gain(x, y):
        order = np.argsort(x)
        left, count = np.cumsum(y[order])[:-1], np.arange(1, len(x))
        gains = 2 * (left - count * y.mean()) ** 2 / count / (len(x) - count)
        return gains[np.diff(x[order]) > 0].max(initial=0)

    splits = np.flatnonzero(nodes["column"] >= 0)
    gains = model._split_statistics()["gain"]
    for node in splits[np.unique(np.log(sizes[splits]).round(1), return_index=True)[1]]:
        rows = paths[:, node].indices
        assert gains[node] == pytest.approx(max(best_gain(x, y[rows]) for x in X[rows].T))


@pytest.mark.parametrize("density", [0.02, 0.1, 0.6])
def test_sparse_columns_of_any_density_give_the_dense_tree(density):
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 12)).round(1) * (random.random((3000, 12)) < density)
    y = X.sum(axis=1) + random.normal(0, 0.1, len(X))
    X[::97, 3] = np.nan
    dense = bosket.DecisionTreeRegressor().fit(X, y)
    model = bosket.DecisionTreeRegressor().fit(sparse.csr_array(X), y)
    assert model.to_text() == dense.to_text()
    assert_array_equal(model.predict(sparse.csr_array(X)), dense.predict(X))


def test_a_spoilt_tree_disagrees(monkeypatch):
    X, score = survey(150)
    grow = bosket.C45Classifier._engine.grow

    def spoilt(*arguments):
        tree = grow(*arguments)
        tree["statistics"][0] *= 1.001
        return tree

    monkeypatch.setattr(bosket.C45Classifier._engine, "grow", spoilt)
    assert bosket.crosscheck(bosket.C45Classifier(), X, grades(score)).agree is False


def test_a_lone_leaf_is_inconclusive():
    assert bosket.crosscheck(bosket.C45Classifier(), [[1], [2]], [0, 0]).agree is None


def test_many_levels_with_many_classes():
    X, score = survey(150)
    assert_agrees(bosket.DecisionTreeClassifier(max_depth=3), X[["trade"]], grades(score, 14))


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("least", [1, 3])
def test_very_sparse_columns_give_the_dense_classifier(criterion, least):
    random = np.random.default_rng(0)
    X = random.normal(size=(800, 60)) * (random.random((800, 60)) < 0.02)
    y, weights = random.integers(0, 3, (800, 1 + least // 3)), random.uniform(0.1, 2, 800)
    model = bosket.DecisionTreeClassifier(criterion=criterion, min_samples_leaf=least)
    expected = model.fit(X, y, weights).to_text()
    assert model.fit(sparse.csr_array(X), y, weights).to_text() == expected


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize(
    "params", [{}, {"min_samples_leaf": 900}, {"min_weight_fraction_leaf": 0.3}]
)
def test_a_glance_at_large_nodes_drops_no_winning_column(criterion, classes, params):
    """Columns that nearly tie, and rare heavy rows at their ends, where bins say least."""
    random = np.random.default_rng(classes)
    signal = random.normal(size=2500)
    X = signal[:, None] + random.normal(size=(2500, 6)) * [0.01, 0.01, 0.02, 1, 1, 9]
    X[:, 4] = -X[:, 0]
    y = grades(signal + random.normal(0, 3, 2500), classes)
    weights = np.r_[0, random.pareto(1.5, 2499)]
    model = bosket.DecisionTreeClassifier(criterion=criterion, max_depth=4, **params)
    glanced = model.fit(X, y, weights).tree_["nodes"]
    X[0] = np.nan  # a column with a gap is always searched in full
    assert glanced.tobytes() == model.fit(X, y, weights).tree_["nodes"].tobytes()


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("shape", ["noise", "edges", "steps", "symmetric"])
@pytest.mark.parametrize("floor", [0, 30_000])
def test_bins_hide_no_best_cut(criterion, shape, floor):
    """Cuts that barely gain, that lie in the outer bins, or that tie far apart."""
    random = np.random.default_rng(0)
    x = random.permutation(40_000)
    y = {
        "noise": random.integers(3, size=len(x)),
        "edges": (x < 3) | (x > 39_990) | (random.random(len(x)) < 1e-3),
        "steps": x // 777 % 3,
        "symmetric": abs(x - 19_999.5) < 5003,
    }[shape]
    X, weights = np.c_[x.clip(floor), x // 3].astype(float), np.r_[0, np.ones(len(x) - 1)]
    X, y, weights = np.vstack([X, X[:1]]), np.r_[y, y[0]], np.r_[weights, 1]
    model = bosket.DecisionTreeClassifier(criterion=criterion, max_depth=7)
    binned = model.fit(X, y, weights).tree_["nodes"]
    X[0] = np.nan  # a column with a gap has no bins
    assert binned.tobytes() == model.fit(X, y, weights).tree_["nodes"].tobytes()


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("noise", [0.3, 3])
def test_c45_passes_over_no_best_cut(classes, noise):
    random = np.random.default_rng(0)
    X = random.normal(size=(1500, 2))
    y = grades(np.sin(3 * X[:, 0]) + X[:, 1] + random.normal(0, noise, 1500), classes)
    model = bosket.C45Classifier(max_depth=3, prune=False)
    assert_agrees(model, X, y, random.pareto(2, 1500) + 0.1)


@pytest.mark.parametrize("name", ["C45Classifier", "DecisionTreeRegressor"])
def test_rows_parted_by_several_threads_keep_their_order(name):
    """Sums of real weights would show any other order."""
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(150_000, 2)), random.random(150_000)
    y = (X.prod(axis=1) + X[:, 0] > random.normal(size=len(X))).astype(int)
    with threadpoolctl.threadpool_limits(3):
        alone, shared = (
            getattr(bosket, name)(max_depth=3, n_jobs=threads).fit(X, y, weights).tree_
            for threads in (1, 3)
        )
    assert shared["nodes"].tobytes() == alone["nodes"].tobytes()
    assert_array_equal(shared["values"], alone["values"])


@pytest.mark.parametrize("params", [{}, {"ccp_alpha": 1e-3}, {"min_weight_fraction_leaf": 0.004}])
@pytest.mark.parametrize("name", ["DecisionTreeClassifier", "DecisionTreeRegressor"])
def test_subtrees_grown_on_other_threads_give_the_same_tree(name, params):
    X, score = survey(3000)
    y = grades(score) if name == "DecisionTreeClassifier" else score
    with threadpoolctl.threadpool_limits(4):
        alone, shared = (
            getattr(bosket, name)(n_jobs=threads, max_features=4, random_state=0, **params)
            .fit(X, y)
            .tree_
            for threads in (1, 4)
        )
    assert len(alone["nodes"]) > 50
    for part in ("missing", "summary", "weights", "values", "statistics", "step_starts"):
        assert_array_equal(shared[part], alone[part])
    assert shared["nodes"].tobytes() == alone["nodes"].tobytes()
    assert shared["steps"].tobytes() == alone["steps"].tobytes()
    assert not shared["steps"].view(np.int32)[3::4].any()


@pytest.mark.parametrize("unit", [1, -1, 1e-44, 1e38])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("gap", [False, True])
def test_a_large_batch_reaches_the_leaves_that_single_rows_do(unit, dtype, gap):
    """Among the rows are the thresholds themselves and their neighbours in float32."""
    random = np.random.default_rng(0)
    X = random.random((300, 2)) * unit
    X[::9, 1] = np.nan
    model = bosket.DecisionTreeRegressor().fit(X, random.random(300))
    thresholds = model.tree_["nodes"]["threshold"]
    near = thresholds[np.isfinite(thresholds)].astype(dtype)
    values = np.r_[near, np.nextafter(near, dtype(np.inf)), np.nextafter(near, dtype(-np.inf))]
    rows = random.choice(values, (3000, 2))
    rows[-1] = np.nan if gap else 0
    singly = np.concatenate([model.apply(part) for part in np.split(rows, 30)])
    assert_array_equal(model.apply(rows), singly)


@pytest.mark.parametrize(
    "name", ["ID3Classifier", "C45Classifier", "CHAIDClassifier", "DecisionTreeClassifier"]
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_large_batch_takes_the_steps_that_single_rows_do(name, dtype):
    random = np.random.default_rng(0)
    X = np.c_[random.integers(0, [30, 3], (1500, 2)), random.normal(size=1500).round(1)]
    y = X[:, 0] % 3 + X[:, 1] + X[:, 2] + random.normal(size=1500) > 2
    model = getattr(bosket, name)(categorical_features=[0, 1], max_depth=3).fit(X, y)
    assert len(model.tree_["steps"])
    singly = np.concatenate([model.apply(part.astype(dtype)) for part in np.split(X, 10)])
    assert_array_equal(model.apply(X.astype(dtype)), singly)


@pytest.mark.parametrize("name", ["ID3Classifier", "C45Classifier", "CHAIDClassifier"])
def test_subtrees_of_many_branches_grown_apart_are_the_twins(name):
    X, score = survey(2600, gaps=0.03)
    params = {"min_samples_split": 20, "min_samples_leaf": 5, "alpha_split": 1, "max_depth": 6}
    model = getattr(bosket, name)(**params if name == "CHAIDClassifier" else {})
    assert_agrees(model, X[["town", "trade", "rank", "owner"]], grades(score))


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_many_classes(criterion, container):
    random = np.random.default_rng(0)
    X = np.maximum(random.normal(size=(400, 4)).round(1), 0)
    y = grades(X @ [1, 2, 3, 4] + random.normal(size=400), 60)
    model = bosket.DecisionTreeClassifier(criterion=criterion, min_samples_leaf=2)
    assert_agrees(model, container(X), y, random.integers(1, 4, 400))


@pytest.mark.parametrize("name", ["DecisionTreeClassifier", "C45Classifier"])
def test_sparse_class_shares_answer_as_dense_ones(name, tmp_path):
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 3))
    y = grades(X @ [1, 2, 3], 80)
    model, twin = (getattr(lib, name)().fit(X, y) for lib in (bosket, bosket.reference))
    assert sparse.issparse(model.tree_["values"])
    bosket.save(model, tmp_path / "tree")
    model = bosket.load(tmp_path / "tree")
    assert_allclose(model.predict_proba(X), twin.predict_proba(X), atol=1e-12)
    assert_allclose(model.feature_importances_, twin.feature_importances_)
    assert_allclose(model.shap_values(X[:2]), twin.shap_values(X[:2]), atol=1e-12)
    assert model.to_text() == twin.to_text()


@pytest.mark.parametrize("name", ["DecisionTreeClassifier", "RandomForestClassifier"])
def test_sparse_rows_take_the_paths_of_dense_ones(name):
    X = sparse.random(700, 300, 0.02, "csr", random_state=0)
    model = getattr(bosket, name)(random_state=0).fit(X, np.arange(700) % 3)
    assert_array_equal(model.apply(X), model.apply(X.toarray()))
    assert_array_equal(model.predict_proba(X), model.predict_proba(X.toarray()))
    for tree in getattr(model, "estimators_", [model])[:2]:
        expected = tree.to_sklearn().decision_path(X.astype(np.float32))
        assert (tree.decision_path(X) != expected).nnz == 0


@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize("seed", range(6))
def test_c45_raises_subtrees_into_branches_that_were_empty(seed, gaps):
    random = np.random.default_rng(seed)
    X = np.c_[(60 ** random.random((300, 2))).astype(int), random.normal(size=(300, 2)).round(1)]
    y = X[:, 2] + (X[:, 0] % 2) + random.normal(0, 0.7, 300) > 0.5
    X[random.random(X.shape) < gaps] = np.nan
    assert_agrees(bosket.C45Classifier(confidence=0.5, categorical_features=[0, 1]), X, y)


@pytest.mark.parametrize("criterion", [*FOR_NUMBERS, "gini", "entropy"])
def test_random_cuts_of_more_columns_and_values_than_one_step_takes(criterion):
    random = np.random.default_rng(0)
    X = random.lognormal(size=(150, 11))
    X[:, 1], X[:, 2], X[:, 3] = X[:, 1].round(), np.nan, 1
    y = np.floor(X[:, 0]).clip(max=3) + (X[:, 9] > 1)
    X[:, 3:5][random.random((150, 2)) < 0.3] = np.nan
    name = "DecisionTreeRegressor" if criterion in FOR_NUMBERS else "DecisionTreeClassifier"
    ours, twin = (
        getattr(module, name)(criterion=criterion, splitter="random", random_state=0).fit(X, y)
        for module in (bosket, bosket.reference)
    )
    assert ours.get_n_leaves() > 10
    assert ours.to_text() == twin.to_text()
