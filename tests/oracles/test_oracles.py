"""bosket and its twins against the stored answers of R, Weka and ELKI. See README.md."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bosket

HERE = Path(__file__).parent
CASES = [
    case
    for name in ["r", "weka", "elki"]
    for case in json.loads((HERE / "answers" / f"{name}.json").read_text(encoding="utf-8"))
]


@pytest.fixture(params=[bosket, bosket.reference], ids=["core", "twin"])
def lib(request):
    return request.param


@pytest.fixture
def metrics(lib):
    return bosket.metrics if lib is bosket else lib


def cases(method):
    found = [case for case in CASES if case["method"] == method]
    assert found
    return pytest.mark.parametrize("case", found, ids=[case["name"] for case in found])


def table(case):
    return pd.read_csv(HERE / "tables" / f"{case['table']}.csv")


def points(case):
    return table(case).to_numpy()


def assert_close(found, expected):
    """The answers have 12 digits, and None for infinity."""
    expected = np.nan_to_num(np.array(expected, float), nan=np.inf)
    assert_allclose(found, expected, rtol=1e-10, atol=1e-12)


def groups(labels):
    """The rows of each cluster, whatever its number. Noise is in none."""
    labels = np.asarray(labels)
    return sorted(np.flatnonzero(labels == each).tolist() for each in set(labels) - {-1})


def groups_of(answer, key="rows"):
    return sorted(cluster[key] for cluster in answer["clusters"] if not cluster["noise"])


def join_heights(merges, heights):
    """The height at which each pair of rows first shares a cluster, from merges in SciPy's form."""
    n = len(merges) + 1
    members, joined = [[row] for row in range(n)], np.zeros((n, n))
    for (left, right), height in zip(np.array(merges, int), heights, strict=True):
        joined[np.ix_(members[left], members[right])] = height
        members.append(members[left] + members[right])
    return joined + joined.T


def pointer_join_heights(answer):
    """The same from ELKI's form, where a row's cluster joins its parent's at the row's height."""
    n = len(answer["parents"])
    labels, joined = np.arange(n), np.zeros((n, n))
    rows = [row for row in range(n) if answer["parents"][row] != row]
    for row in sorted(rows, key=answer["heights"].__getitem__):
        left, right = labels == labels[row], labels == labels[answer["parents"][row]]
        joined[np.ix_(left, right)] = answer["heights"][row]
        labels[right] = labels[row]
    return joined + joined.T


def assert_same_hierarchy(linkage_matrix, answer):
    found = join_heights(linkage_matrix[:, :2], linkage_matrix[:, 2])
    assert_close(found, join_heights(answer["merges"], answer["heights"]))


# R's cluster.


@cases("pam")
def test_pam_and_silhouettes(lib, metrics, case):
    params, answer = case["params"], case["answer"]
    is_mixed = params["metric"] == "gower"
    X = table(case)[["girth", "lean", "soil", "wet"]] if is_mixed else points(case)
    built = lib.KMedoids(**params, method="pam", max_iter=0).fit(X)
    assert sorted(built.medoid_indices_) == sorted(answer["built"])
    assert_close(built.inertia_, answer["built_cost"])

    model = lib.KMedoids(**params, method="pam").fit(X)
    assert sorted(model.medoid_indices_) == sorted(answer["medoids"])
    assert_close(model.inertia_, answer["cost"])
    assert groups(model.labels_) == groups(answer["labels"])

    labelled = {"X": X, "labels": answer["labels"], "metric": params["metric"]}
    assert_close(metrics.silhouette_samples(**labelled), answer["silhouettes"])
    assert_close(metrics.silhouette_score(**labelled), np.mean(answer["silhouettes"]))


@cases("diana")
def test_diana(lib, case):
    model, answer = lib.DivisiveClustering(**case["params"]).fit(points(case)), case["answer"]
    assert_same_hierarchy(model.linkage_matrix_, answer)
    assert_close(model.divisive_coefficient_, answer["coefficient"])


@cases("agnes")
def test_agnes(lib, case):
    model, answer = lib.AgglomerativeClustering(**case["params"]).fit(points(case)), case["answer"]
    assert_same_hierarchy(model.linkage_matrix_, answer)


@cases("daisy")
def test_daisy(metrics, case):
    grades = pd.CategoricalDtype(["low", "fair", "good", "top"], ordered=True)
    X = table(case).astype({"grade": grades, "hollow": "boolean", "burnt": "boolean"})
    found = metrics.pairwise_distances(X, metric=bosket.Gower(**case["params"]))
    for half in [found, found.T]:
        assert_close(half[np.triu_indices(len(X), 1)], case["answer"]["distances"])


# R's mclust.


def in_shape(matrices, kind):
    """From a full matrix for each Gaussian to the shape of `covariances_`."""
    diagonals = np.diagonal(matrices, axis1=1, axis2=2)
    shapes = {"full": matrices, "tied": matrices[0], "diag": diagonals}
    return diagonals[:, 0] if kind == "spherical" else shapes.get(kind, matrices)


@cases("mclust")
def test_em_and_bic(lib, case):
    X, params, answer = points(case), case["params"], case["answer"]
    (n, d), k, kind = X.shape, params["n_components"], params["covariance_type"]
    start, end = answer["start"], answer["end"]
    model = lib.GaussianMixture(
        **params,
        weights_init=start["weights"][:k],
        means_init=start["means"],
        precisions_init=in_shape(np.linalg.inv(np.reshape(start["covariances"], (k, d, d))), kind),
        reg_covar=0,
        tol=1e-14,
        max_iter=10_000,
    ).fit(X)
    assert_close(model.lower_bounds_[0] * n, answer["start_log_likelihood"])
    assert_close(model.score(X) * n, answer["log_likelihood"])
    assert_close(model.bic(X), answer["bic"])
    assert_array_equal(model.predict(X), answer["labels"])

    # At the top the likelihood is flat: its 14 digits fix about half as many of the parameters'.
    weights = [*model.weights_, model.noise_weight_] if params["noise"] else model.weights_
    assert_allclose(weights, end["weights"], atol=1e-6)
    assert_allclose(model.means_, end["means"], atol=1e-5)
    covariances = in_shape(np.reshape(end["covariances"], (k, d, d)), kind)
    assert_allclose(model.covariances_, covariances, rtol=1e-5, atol=1e-5)


@cases("mclust-vve")
def test_em_goes_on_where_mclusts_vve_stops(lib, case):
    """mclust's last mixture is no maximum: one that keeps the constraint is likelier."""
    X, end = points(case), case["answer"]["end"]
    model = lib.GaussianMixture(
        **case["params"],
        weights_init=end["weights"],
        means_init=end["means"],
        precisions_init=np.linalg.inv(np.reshape(end["covariances"], (3, X.shape[1], -1))),
        reg_covar=0,
    ).fit(X)
    assert_close(model.lower_bounds_[0] * len(X), case["answer"]["log_likelihood"])
    assert (model.lower_bounds_[1] - model.lower_bounds_[0]) * len(X) > 1
    first, second, _ = model.covariances_
    assert_allclose(first @ second, second @ first, atol=1e-9)
    penalty = model.bic(X) + 2 * len(X) * model.score(X)
    assert_close(penalty, case["answer"]["bic"] + 2 * case["answer"]["log_likelihood"])


# Weka.


def grow(estimator, case):
    """The fitted tree, and the last rows of the table, which it has not seen."""
    rows, n_new = table(case), len(case["answer"]["probabilities"])
    X, train = rows.drop(columns=["kind", "whole", "fraction"]), rows[:-n_new]
    weights = train[case["weights"]] if case["weights"] else None
    return estimator(**case["params"]).fit(X[:-n_new], train["kind"], weights), X[-n_new:]


def paired_nodes(node, expected):
    """Each node with Weka's, while checking that both make the same tests."""
    assert node.get("column") == expected.get("column")
    yield node, expected
    children = node.get("children", [])
    if children:
        assert children[0].get("at_most") == expected.get("threshold")
    for pair in zip(children, expected.get("children", []), strict=True):
        yield from paired_nodes(*pair)


@cases("j48")
def test_j48(lib, case):
    model, new = grow(lib.C45Classifier, case)
    for node, expected in paired_nodes(model.to_dict(), case["answer"]["tree"]):
        assert_close(node["counts"], expected["counts"])
    assert_close(model.predict_proba(new), case["answer"]["probabilities"])


@cases("j48-tenths")
def test_j48_where_a_midpoint_rounds_below_a_training_value(lib, case):
    test_j48(lib, case)


@cases("id3")
def test_id3(lib, case):
    model, new = grow(lib.ID3Classifier, case)
    for node, expected in paired_nodes(model.to_dict(), case["answer"]["tree"]):
        if "shares" in expected:
            assert_close(np.divide(node["counts"], node["size"] or 1), expected["shares"])
    expected = np.array(case["answer"]["probabilities"])
    answered = expected.any(axis=1)  # Weka gives no class in an empty leaf
    assert_close(model.predict_proba(new)[answered], expected[answered])


# ELKI.


@cases("dbscan")
def test_dbscan(lib, case):
    X, params, answer = points(case), case["params"], case["answer"]
    model = lib.DBSCAN(**params).fit(X)
    assert groups(model.labels_) == groups_of(answer)
    is_core = np.isin(np.arange(len(X)), model.core_sample_indices_)
    assert groups(np.where(is_core, model.labels_, -1)) == groups_of(answer, "cores")

    ordered = lib.OPTICS(**params, max_eps=params["eps"], cluster_method="dbscan").fit(X)
    assert_array_equal(np.isfinite(ordered.core_distances_), is_core)
    assert groups(np.where(is_core, ordered.labels_, -1)) == groups_of(answer, "cores")


@cases("optics")
def test_optics(lib, case):
    model, answer = lib.OPTICS(**case["params"]).fit(points(case)), case["answer"]
    assert_array_equal(model.ordering_, answer["order"])
    assert_close(model.reachability_[model.ordering_], answer["reachability"])
    assert_array_equal(model.predecessor_[model.ordering_], answer["predecessors"])


@cases("xi")
def test_optics_xi(lib, case):
    """ELKI departs from the paper in two ways, and no other difference passes; see README.md."""
    model, answer = lib.OPTICS(**case["params"]).fit(points(case)), case["answer"]
    found = set(map(tuple, model.cluster_hierarchy_.tolist()))
    plot, keep = np.append(model.reachability_[model.ordering_], np.inf), 1 - case["params"]["xi"]

    # Its steep areas take in the place after their last steep one, if there is such a place.
    late = {last for _, last in answer["up"]} - {len(model.ordering_) - 1}
    expected = {(start, end - (end in late)) for start, end in answer["spans"]}
    assert expected <= found

    # It wants a valley's inside to be below the last steep place, and the paper below the next.
    for start, end in found - expected:
        (foot,) = [last for first, last in answer["down"] if first <= start < last]
        ((rise, top),) = [(first, last) for first, last in answer["up"] if first <= end < last]
        inside = plot[foot : rise + 1].max()
        assert plot[top - 1] * keep < inside <= min(plot[top], plot[start]) * keep


@cases("hierarchy")
def test_core_distances_and_glosh(lib, case):
    X, answer = points(case), case["answer"]
    assert_close(lib.OPTICS(**case["params"]).fit(X).core_distances_, answer["core_distances"])

    # ELKI has no GLOSH, but its hierarchy fixes it. A row drops out below the height at which it
    # has `size` rows with it, and is compared with the last of those rows to drop out.
    joined = pointer_join_heights(answer)
    for size in [5, 12]:
        exits = np.sort(joined, axis=1)[:, size - 1]
        last = np.where(joined <= exits[:, None], exits, np.inf).min(axis=1)
        model = lib.HDBSCAN(size, **case["params"]).fit(X)
        assert_allclose(model.outlier_scores_, 1 - last / exits, rtol=0, atol=1e-10)


@cases("hdbscan")
def test_hdbscan(lib, case):
    model = lib.HDBSCAN(**case["params"]).fit(points(case))
    assert groups(model.labels_) == groups_of(case["answer"])


@cases("linkage")
def test_linkage(lib, case):
    X, method, answer = points(case), case["params"]["method"], case["answer"]
    found = lib.linkage(X, method)
    if method in ("ward", "centroid", "median"):
        found[:, 2] **= 2

    # ELKI lifts a merge that is lower than one of its parts to that part's height.
    heights = [0] * len(X)
    for left, right, height, _ in found:
        heights.append(max(height, heights[int(left)], heights[int(right)]))
    assert_close(join_heights(found[:, :2], heights[len(X) :]), pointer_join_heights(answer))


@cases("kmeans")
def test_kmeans(lib, case):
    model = lib.KMeans(**case["params"]).fit(points(case))
    assert groups(model.labels_) == groups_of(case["answer"])
    for cluster in case["answer"]["clusters"]:
        assert_close(model.cluster_centers_[model.labels_[cluster["rows"][0]]], cluster["centre"])


@cases("clique")
def test_clique(lib, case):
    model = lib.CLIQUE(**case["params"]).fit(points(case))
    found = [(sum(1 << dim for dim in each.dims), each.rows.tolist()) for each in model.clusters_]
    expected = [(each["mask"], each["rows"]) for each in case["answer"]["clusters"]]
    assert sorted(found) == sorted(expected)


@cases("hisc")
def test_hisc_preferences(lib, case):
    preferences = lib.HiSC(**case["params"]).fit(points(case)).preferences_
    assert_array_equal(preferences @ 2 ** np.arange(preferences.shape[1]), case["answer"]["masks"])
