import re
from html import unescape

import numpy as np
import openpyxl
import pandas as pd
import pytest
from matplotlib import pyplot
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bosket
from samples import blobs

NAMES = ["<i>new", "=2+2", "<r>lost</r>"]


@pytest.fixture(scope="module")
def survey():
    X, group = blobs(150)
    table = pd.DataFrame(X, columns=["a", "b"])
    model = make_pipeline(StandardScaler(), bosket.KMeans(3, n_init=3, random_state=0)).fit(table)
    table["<b>town"] = np.array(["=1+1", "<script>x</script>", "mailto:me"])[group]
    table.attrs["questions"] = {"a": "How <old> are you?"}
    return table, model


def page_of(folder, *arguments, **options):
    bosket.report(*arguments, folder / "page.html", **options)
    assert not pyplot.get_fignums()
    return (folder / "page.html").read_text("utf-8")


def sections(page):
    return re.findall(r"<h2[^>]*>(.*?)</h2>", page)


@pytest.fixture(autouse=True)
def without_other_figures():
    pyplot.close("all")


def test_the_page_is_whole_and_keeps_text_as_text(survey, tmp_path):
    page = page_of(tmp_path, *survey, names=NAMES, title="<u>Ours")
    assert sections(page) == [
        "Sizes",
        "Profile",
        "Index",
        "Rules",
        "Choice of k",
        "Stability",
        "Pictures",
    ]
    assert not re.search(r"<(script|b|i|u|r|old)>|Not available", page)
    assert all(
        link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="(.*?)"', page)
    )
    for text in [
        "a (How <old> are you?) †",
        "A: <i>new",
        "k = 3 has",
        "3 of 3 clusters are stable",
    ]:
        assert text in unescape(page)


def test_the_workbook_has_numbers_as_numbers_and_text_as_text(survey, tmp_path):
    bosket.report(*survey, tmp_path / "book.xlsx", names=NAMES)
    book = openpyxl.load_workbook(tmp_path / "book.xlsx")
    cells = [cell for sheet in book for row in sheet for cell in row]
    assert {"=1+1", "mailto:me", *NAMES} <= {cell.value for cell in cells}
    assert not [cell for cell in cells if cell.data_type == "f" or cell.hyperlink]
    mean = next(row for row in book["Profile"].values if row[0] == "b †")
    expected = bosket.profile(*survey).to_pandas().query("column == 'b'")
    assert mean[3:9:2] == pytest.approx(tuple(expected["value"]))
    assert [each or "" for each in mean[4:9:2]] == expected["letters"].tolist()


def test_labels_selections_and_density_methods_get_what_can_be_said(survey, tmp_path):
    table, model = survey
    alone = page_of(tmp_path, table, np.zeros(150, int))
    assert sections(alone) == ["Sizes", "Profile", "Index", "Rules", "Pictures"]
    assert "Not available: explain needs two clusters" in alone
    choice = bosket.select_k(model, table[["a", "b"]], range(2, 5), n_references=0)
    assert choice.verdict in page_of(tmp_path, table, choice)
    page = page_of(tmp_path, table, bosket.DBSCAN(0.8).fit(table[["a", "b"]]))
    assert "Choice of k" not in page
    assert "that are in none" in page
    assert "Not available" not in page


def test_a_large_table_is_counted_whole_and_refitted_on_samples(tmp_path):
    X = blobs(45_000)[0]
    page = page_of(tmp_path, X, bosket.KMeans(3, n_init=3, random_state=0).fit(X))
    for text in ["45,000 rows fall into 3", "a sample of 10,000 rows", "of 10,000 held-out rows"]:
        assert text in page


def test_a_tree_gets_its_picture_gains_and_risk(tmp_path):
    X = pd.DataFrame({"town": ["a", "b"] * 200})
    y = np.where(np.arange(400) % 10 == 0, "buys", "leaves")
    page = page_of(tmp_path, X, bosket.CHAIDClassifier().fit(X, y), y=y, target="buys")
    assert sections(page) == ["Tree", "Gains", "Risk"]
    for text in ["Response: buys", ">20.0%<", ">200<", "tree misclassifies 10.0%"]:
        assert text in page
    amounts = np.arange(400) % 2 - 0.5
    assert "given no y" in page_of(tmp_path, X, bosket.CHAIDRegressor().fit(X, amounts))


def test_a_refusal_leaves_the_old_file(survey, tmp_path):
    (path := tmp_path / "page.html").write_text("old")
    with pytest.raises(ValueError, match="labels has 150 rows"):
        bosket.report(survey[0][:9], survey[1][-1].labels_, path)
    assert path.read_text() == "old"
    with pytest.raises(ValueError, match=r"\.html or \.xlsx"):
        bosket.report(*survey, tmp_path / "page.pdf")


def test_a_model_is_not_judged_in_other_units_than_its_own(survey, tmp_path):
    table = survey[0][["a", "b"]] * [1000, 1] + 500
    model = bosket.KMeans(3, random_state=0).fit(StandardScaler().fit_transform(table))
    assert page_of(tmp_path, table, model).count("fitted on other columns or units") == 3


def test_a_sorted_table_is_refitted_and_its_indexes_are_shown(survey, tmp_path):
    table, model = survey
    bosket.report(table.sort_values("a"), model, tmp_path / "book.xlsx")
    book = openpyxl.load_workbook(tmp_path / "book.xlsx")
    texts = " ".join(str(cell) for sheet in book for row in sheet.values for cell in row)
    assert "3 of 3 clusters are stable" in texts
    assert "No weights were given" in texts
    row = next(row for row in book["Index"].values if row[1] == "=1+1")
    assert sorted(row[2:5]) == pytest.approx([0, 0, 300])


@pytest.mark.parametrize("method", [bosket.CHAIDClassifier, bosket.C45Classifier])
def test_only_the_training_rows_are_cross_validated(method, tmp_path):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"x": random.normal(size=600), "z": random.integers(0, 3, 600)})
    y = pd.Series(np.digitize(X["x"] + random.normal(size=600), [-1, 1])).map(
        dict(enumerate("abc"))
    )
    X, weights = X.mask(random.random(X.shape) < 0.1), random.uniform(0.5, 2, 300)
    tree = method().fit(X[:300], y[:300], weights)
    assert "Cross-validated" in page_of(tmp_path, X[:300], tree, y=y[:300], sample_weight=weights)
    y[400] = None
    with pytest.warns(UserWarning, match="no target in y") as caught:
        page = page_of(tmp_path, X[300:], tree, y=y[300:])
    assert len(caught) == 1
    wrong = np.mean(tree.predict(X[300:].drop(400)) != y[300:].dropna())
    assert f"On these rows, the tree misclassifies {wrong:.1%}" in page


def test_a_tree_of_three_classes_is_drawn_with_its_node_numbers(tmp_path, monkeypatch):
    figures = []
    monkeypatch.setattr(pyplot, "close", figures.append)
    X, y = [["p"], ["q"], ["r"]] * 100, ["a", "b", "c"] * 100
    bosket.report(X, bosket.CHAIDClassifier().fit(X, y), tmp_path / "page.html")
    texts = " ".join(text.get_text() for text in figures[-1].axes[0].texts)
    assert "#3 · n 100 · 100.0% · index 300" in texts
    assert "χ²(4) = 600.0" in texts


def test_a_mixture_with_gaps_gets_every_section(tmp_path):
    X = blobs(150)[0].copy()
    X[::11, 0] = X[5::11, 1] = np.nan
    page = page_of(tmp_path, X, bosket.GaussianMixture(3, random_state=0).fit(X))
    assert "Not available" not in page
    assert "k = 3 has the lowest BIC" in page


def test_the_number_of_classes_is_not_sought_again(tmp_path, monkeypatch):
    X, counts, fit = blobs(90)[0], [], bosket.LatentClasses.fit
    model = bosket.LatentClasses(n_init=2, random_state=0).fit(X)

    def recorded(self, *arguments, **options):
        counts.append(self.n_classes)
        return fit(self, *arguments, **options)

    monkeypatch.setattr(bosket.LatentClasses, "fit", recorded)
    assert "3 of 3 clusters are stable" in page_of(tmp_path, X, model)
    assert counts == [3] * 20
