"""The check of spectral clustering."""

from collections.abc import Iterator

import numpy as np

from bosket._check._method import Check, Evidence, Space
from bosket._check._report import Comparison, compare, holds
from bosket._data import as_dense
from bosket.spectral import SpectralClustering
from bosket.spectral._spectral import next_is_equal


class SpectralCheck(Check[SpectralClustering], of=[SpectralClustering]):
    compared = ("labels_", "eigenvalues_", "n_clusters_", "n_connected_components_")
    shared = "the eigengap, local scales, and the roundings 'discretize' and 'cluster_qr'"

    def affordable_rows(self, model: SpectralClustering, n_columns: int) -> int:
        return min(2000, super().affordable_rows(model, n_columns))

    def left_open(self, twin: SpectralClustering) -> tuple[str, ...]:
        """Any rotation within a repeated eigenvalue's space is as good as another."""
        values, used = twin.eigenvalues_, twin.embedding_.shape[1]
        return ("labels_", "predict(X)") if next_is_equal(values, used) and values[used] else ()

    def shows_nothing(self, twin: SpectralClustering) -> str | None:
        return "equal eigenvalues leave the clusters open" if self.left_open(twin) else None

    def facts(self, model: SpectralClustering, evidence: Evidence) -> Iterator[Comparison]:
        graph, vectors, labels = model.affinity_matrix_, model.embedding_, model.labels_
        if model.affinity in ("rbf", "nearest_neighbors"):
            space = Space.of(model._distance, model, evidence)
            picked = evidence.pick(len(space), len(space) * space.cost)
            between = space.between(picked)
            found = space.own(as_dense(graph[space.part.numbers(picked)]).T).T
            if model.affinity == "rbf":
                expected = np.exp(-model.gamma * between**2)
                yield compare(f"affinities of {len(picked)} rows", found, expected)
            else:
                nearest = between.argsort(axis=1, kind="stable")[:, : model.n_neighbors]
                is_linked = np.take_along_axis(found, nearest, axis=1).all(axis=1)
                yield holds(f"{len(picked)} rows are linked to their neighbours", is_linked)

        # The solver's own graph has further links if it was in too many parts.
        if model.laplacian != "symmetric" and model.n_connected_components_ <= model._needed:
            degrees = graph @ np.ones(len(labels)) - graph.diagonal()
            pulls = graph @ vectors - graph.diagonal()[:, None] * vectors
            masses = degrees if model.laplacian == "random_walk" else np.ones(len(labels))
            energies = (vectors * (degrees[:, None] * vectors - pulls)).sum(axis=0)
            norms, values = masses @ vectors**2, model.eigenvalues_[: vectors.shape[1]]
            slack = 1e-4 * model.eigenvalues_.max() * norms + 1e-9 * degrees @ vectors**2
            yield holds("Rayleigh quotients", abs(energies - values * norms) <= slack)

        placed = vectors.any(axis=1)
        if model.assign_labels == "kmeans" and vectors.shape[1] >= model.n_clusters_:
            yield compare("the number of clusters", len(set(labels) - {-1}), model.n_clusters_)
        if model.assign_labels == "kmeans" and placed.any():
            points, own = vectors[placed] / abs(vectors).max(), labels[placed]
            present, own = np.unique(own, return_inverse=True)
            means = np.array([points[own == at].mean(axis=0) for at in range(len(present))])
            squares = np.array([((points - mean) ** 2).sum(axis=1) for mean in means])
            gain = squares[own, np.arange(len(own))].sum() - squares.min(axis=0).sum()
            yield holds(
                "k-means has settled on embedding_",
                gain <= 0.01 * points.var(0).sum() * len(own) + 1e-9,
            )
