"""What programs written for scikit-learn rely on, beyond the parameters and the results."""

import io
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.datasets import load_diabetes, load_wine
from sklearn.linear_model import LinearRegression

import bosket
from bosket import BaggingClassifier, BaggingRegressor, metrics
from bosket.files._packing import packs_of
from samples import blobs


class Recorder(RegressorMixin, BaseEstimator):
    """Its `fit` returns nothing."""

    def fit(self, X, y, tag=None):
        self.X_, self.y_, self.tag_ = X, y, tag

    def predict(self, X, offset=0):
        return np.full(X.shape[0], offset, float)


class Told(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None):
        self.classes_ = np.unique(y)

    def predict(self, X, answer=0):
        return np.full(X.shape[0], answer)


@pytest.mark.parametrize("cls", [BaggingRegressor, bosket.AdaBoostRegressor])
@pytest.mark.parametrize(
    "form", [sparse.csc_array, sparse.csr_matrix, lambda X: X.reshape(-1, 2, 3)]
)
def test_other_estimators_get_x_as_it_came(cls, form):
    X = form(np.arange(120.0).reshape(20, 6))
    model = cls(Recorder(), n_estimators=2, random_state=0).fit(X, np.arange(20))
    assert {(type(each.X_), each.X_.shape) for each in model} == {(type(X), X.shape)}
    assert_array_equal(model.predict(X), np.zeros(20))


def test_a_boosted_classifier_need_not_return_itself():
    model = bosket.AdaBoostClassifier(Told(), n_estimators=1).fit(np.eye(3), [0, 0, 1])
    assert model.predict(np.eye(3)).tolist() == [0, 0, 0]


def test_bagging_routes_metadata_to_its_members():
    X, y = np.eye(12), np.arange(12)
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        BaggingRegressor(Recorder()).fit(X, y, tag=y)
    with config_context(enable_metadata_routing=True):
        member = Recorder().set_fit_request(tag=True).set_predict_request(offset="shift")
        model = BaggingRegressor(member, 3).fit(X, y, tag=10 * y)
        assert all(np.array_equal(each.tag_, 10 * each.y_) for each in model)
        assert_array_equal(model.predict(X, shift=2), np.full(12, 2))

        voters = BaggingClassifier(Told().set_predict_request(answer=True)).fit(X, y % 3)
        assert voters.predict(X[:1], answer=2).tolist() == [2]
        assert voters.predict_log_proba(X[:1], answer=1).tolist() == [[-np.inf, 0, -np.inf]]
        with pytest.raises(TypeError, match="answer"):
            BaggingClassifier().fit(X, y % 3).predict(X, answer=2)


@pytest.mark.parametrize("member", [None, LinearRegression()])
def test_bagging_takes_several_numeric_outputs(member):
    X, y = load_diabetes(return_X_y=True)
    model = BaggingRegressor(member, 30, oob_score=True, random_state=0).fit(X, np.c_[y, -2 * y])
    assert_allclose(model.predict(X), np.mean([each.predict(X) for each in model], axis=0))
    assert_allclose(model.oob_prediction_[:, 1], -2 * model.oob_prediction_[:, 0])
    assert model.oob_score_ > 0.3


def test_bagged_chaid_still_takes_one_output():
    with pytest.raises(ValueError, match="1d array"):
        BaggingRegressor(bosket.CHAIDRegressor()).fit(np.eye(4), np.eye(4))


def test_weights_without_replacement_bring_a_warning():
    with pytest.warns(UserWarning, match="less effect"):
        BaggingClassifier(bootstrap=False, max_samples=2).fit(np.eye(3), [0, 1, 1], [1, 1, 9])


@pytest.mark.parametrize(
    "name",
    ["RandomForestClassifier", "RandomForestRegressor", "ExtraTreesClassifier", "BaggingRegressor"],
)
def test_a_clone_of_a_member_grows_it_again_from_its_bag(name):
    X, y = load_wine(return_X_y=True)
    model = getattr(bosket, name)(n_estimators=2, warm_start=True, random_state=0).fit(X, y)
    model.set_params(n_estimators=4).fit(X, y)
    bosket.save(model, file := io.BytesIO(), training_rows=True)
    assert len([*packs_of(model.estimators_, [])]) <= 2
    loaded = bosket.load(io.BytesIO(file.getvalue()))
    for member, drawn in zip(loaded, loaded.estimators_samples_, strict=True):
        again = clone(member).fit(X[drawn], y[drawn])
        assert_array_equal(again.tree_.feature, member.tree_.feature)
        assert_array_equal(again.tree_.threshold, member.tree_.threshold)
    assert clone(loaded[0].to_sklearn()).fit(X, y).score(X, y) == 1


def test_a_clone_of_a_boosted_tree_grows_it_again():
    X, y = load_wine(return_X_y=True)
    stump = bosket.DecisionTreeClassifier(max_depth=2, splitter="random")
    model = bosket.AdaBoostClassifier(stump, n_estimators=5, random_state=0).fit(X, y)
    assert len({each.random_state for each in model}) == 5
    assert_array_equal(clone(model[0]).fit(X, y).tree_.threshold, model[0].tree_.threshold)


def test_a_warm_start_without_new_trees_changes_nothing():
    X, y = load_wine(return_X_y=True)
    model = bosket.RandomForestClassifier(3, warm_start=True).fit(X, y)
    before = model.predict_proba(X)
    with pytest.warns(UserWarning, match="no new trees"):
        model.fit(X[:9], y[:9])
    assert_array_equal(model.predict_proba(X), before)


def test_a_forest_shows_its_unfitted_tree():
    tree = bosket.ExtraTreesRegressor(max_depth=3).estimator
    assert (type(tree), tree.splitter, tree.max_depth) == (
        bosket.DecisionTreeRegressor,
        "random",
        3,
    )


def test_the_methods_of_the_tree_structure():
    X, y = load_wine(return_X_y=True)
    X[::7, -1] = np.nan
    model = bosket.DecisionTreeClassifier(max_depth=3).fit(X, y)
    assert_array_equal(model.tree_.apply(X), model.apply(X))
    assert_array_equal(model.tree_.predict(X), model.predict_proba(X))
    assert_array_equal(model.tree_.decision_path(X).toarray(), model.decision_path(X).toarray())
    with pytest.raises(ValueError, match="2 features"):
        model.tree_.apply(X[:, :2])


def test_a_list_of_text_and_numbers_is_text():
    X, y = [[0], [1], [2]], ["ash", 1, 1]
    model = bosket.DecisionTreeClassifier().fit(X, y)
    assert (model.predict(X).tolist(), model.score(X, y)) == (["ash", "1", "1"], 1)


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.dok_matrix, sparse.triu])
@pytest.mark.parametrize("index", [metrics.silhouette_samples, metrics.dunn_score])
def test_indices_take_sparse_distances_that_lack_only_zeros(index, form):
    X, labels = (np.concatenate([each, each[:5]]) for each in blobs(30))
    distances = form(metrics.pairwise_distances(X))
    assert_allclose(index(distances, labels, metric="precomputed"), index(X, labels))


def test_the_silhouette_refuses_a_neighbour_graph():
    X, labels = blobs(30)
    graph = bosket.neighbor_graph(X, 20)
    with pytest.raises(ValueError, match="neighbour graph"):
        metrics.silhouette_score(graph.maximum(graph.T), labels, metric="precomputed")


def test_hdbscan_refuses_a_graph_without_core_points():
    graph = bosket.neighbor_graph(blobs(30)[0], 3)
    with pytest.raises(ValueError, match="min_samples=20"):
        bosket.HDBSCAN(min_samples=20, metric="precomputed").fit(graph)


@pytest.mark.parametrize(
    ("model", "category", "message"),
    [
        (bosket.OPTICS(max_eps=1e-6), UserWarning, "Raise max_eps"),
        (bosket.DBSCAN(metric="minkowski", p=3, metric_params={"p": 1}), SyntaxWarning, "p=3"),
        (bosket.MiniBatchKMeans(4, init_size=2), RuntimeWarning, "12 is used"),
    ],
)
def test_a_setting_that_cannot_act_brings_a_warning(model, category, message):
    with pytest.warns(category, match=message):
        model.fit(blobs(30)[0])


def test_a_threshold_needs_the_full_tree():
    model = bosket.AgglomerativeClustering(None, distance_threshold=1, compute_full_tree=False)
    with pytest.raises(ValueError, match="compute_full_tree"):
        model.fit(np.eye(3))


@pytest.mark.parametrize(
    ("model", "ending"),
    [
        (bosket.KMeans(3, max_iter=1), "Iteration 1, inertia .*: max_iter reached"),
        (bosket.KMeans(3, tol=0), "strict convergence"),
        (bosket.KMeans(3), "within tolerance"),
        (bosket.MiniBatchKMeans(3, batch_size=10), "lack of improvement in inertia"),
        (bosket.SpectralClustering(3, gamma=0.1), "(?s)using kmeans.*run 10"),
    ],
)
def test_verbose_says_why_a_run_ended(model, ending, capsys):
    model.set_params(verbose=1, random_state=0).fit(blobs(90)[0])
    assert re.search(ending, capsys.readouterr().out)


def test_birch_shows_its_tree_as_linked_nodes():
    X = blobs(300)[0]
    model = bosket.Birch(threshold=0.2, branching_factor=3).partial_fit(X[:290])
    assert sum(each.n_samples_ for each in model.root_.subclusters_) == 290
    model.partial_fit(X[290:])
    roots = model.root_.subclusters_
    assert_allclose(sum(each.linear_sum_ for each in roots), X.sum(axis=0))
    assert sum(each.squared_sum_ for each in roots) == pytest.approx((X**2).sum())
    for each in roots:
        assert each.n_samples_ == sum(part.n_samples_ for part in each.child_.subclusters_)
    leaf, found = model.dummy_leaf_, []
    while leaf := leaf.next_leaf_:
        found += leaf.subclusters_
    assert_array_equal([each.centroid_ for each in found], model.subcluster_centers_)
    assert_array_equal([each.radius for each in found], model.subcluster_radii_)
