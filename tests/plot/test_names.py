import pytest

import bosket
from bosket import plot
from bosket.plot._text import fitted
from samples import blobs


@pytest.mark.parametrize(
    ("picture", "model", "keyword"),
    [
        (plot.mixture, bosket.GaussianMixture(3, random_state=0), "names"),
        (plot.dendrogram, bosket.AgglomerativeClustering(3), "cluster_names"),
        (plot.reachability, bosket.OPTICS(min_samples=20), "names"),
        (plot.grid, bosket.WaveCluster(), "names"),
        (plot.subspaces, bosket.PROCLUS(3, 2, random_state=0), "names"),
    ],
)
def test_pictures_of_a_model_take_the_clusters_names(picture, model, keyword):
    ax = picture(model.fit(blobs(300)[0]), **{keyword: {1: "Loyal"}})
    texts = ax.get_legend().get_texts() if ax.get_legend() else ax.get_yticklabels()
    assert [text.get_text().split(":")[0] for text in texts[:2]] == ["0", "Loyal"]


def test_shortening_drops_the_boilerplate():
    topics = ["price", "delivery", "staff"]
    text = (
        "Q{} (Thinking about the last twelve months, how would you rate {} at our shops in town?)"
    )
    labels = fitted([text.format(*each) for each in enumerate(topics)], 2.5)
    assert all(topic in label for topic, label in zip(topics, labels, strict=True))
