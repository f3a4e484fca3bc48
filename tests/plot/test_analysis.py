import numpy as np
import pandas as pd
import pytest

import bosket
from samples import blobs


def test_the_silhouette_plot_marks_the_mean_and_drops_noise(ax):
    X, group = blobs(120)
    assert bosket.plot.silhouette(X, group - 1, ax=ax) is ax
    assert len(ax.collections) == 2
    expected = bosket.metrics.silhouette_score(X, group - 1, noise="drop")
    assert ax.lines[0].get_xdata()[0] == pytest.approx(expected)


@pytest.mark.parametrize("score", [None, "gap", "sse"])
def test_scores_mark_the_chosen_k(ax, score):
    selection = bosket.select_k(
        bosket.KMeans(random_state=0), blobs(90)[0], range(2, 6), n_references=3
    )
    assert bosket.plot.scores(selection, score, ax=ax) is ax
    assert ax.lines[0].get_ydata().tolist() == selection.table[score or "silhouette"].tolist()
    assert ax.lines[-1].get_xdata()[0] == 3


def test_the_eps_scan_marks_the_suggestion(ax):
    scan = bosket.scan_eps(blobs(300)[0])
    assert bosket.plot.eps_scan(scan, ax=ax) is ax
    assert ax.lines[-1].get_xdata()[0] == scan.eps


def test_profiles_put_the_most_telling_column_first(ax):
    group = np.arange(90) % 2
    table = pd.DataFrame({"shoe": np.arange(90) // 2, "$^$": np.array(["$a^", "b"])[group]})
    assert bosket.plot.profiles(bosket.describe(table, group), ax=ax) is ax
    assert [text.get_text() for text in ax.get_yticklabels()] == [r"\$^\$", "shoe"]
    assert [text.get_text() for text in ax.texts] == [r"\$a^", "b"]
