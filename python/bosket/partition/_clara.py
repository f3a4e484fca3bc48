from collections.abc import Mapping
from typing import Any, ClassVar

from bosket._distance import Measurable, MetricLike
from bosket._parameters import NONE, Rule, integer
from bosket._random import draw_seed
from bosket._typing import Integers, RandomStateLike
from bosket.partition._engines import Population
from bosket.partition._medoids import MedoidsModel


class CLARA(MedoidsModel):
    """k-medoids for very many rows: PAM on samples (Kaufman and Rousseeuw 1990).

    Each sample holds the best medoids so far, and its medoids are judged on all rows. Time and
    memory are linear in the rows. A cluster too small to show in a sample is missed.

    Parameters
    ----------
    n_clusters, metric, metric_params, working_memory, random_state, n_jobs
        As for `KMedoids`.
    n_draws : int, default=5
        The number of samples.
    sample_size : int, default=None
        The rows in each, drawn without replacement and the heavier the likelier. None is
        400 + 4 * n_clusters. A sample of all rows gives the result of PAM.

    Attributes
    ----------
    medoid_indices_, cluster_centers_, labels_, inertia_, n_features_in_, feature_names_in_
        As for `KMedoids`. They refer to all rows.

    Examples
    --------
    >>> rows = [[group * 100 + at % 3] for group in (0, 1) for at in range(3000)]
    >>> sorted(CLARA(2, random_state=0).fit(rows).cluster_centers_.tolist())
    [[1.0], [101.0]]
    """

    _rules: ClassVar[Mapping[str, Rule]] = {
        **MedoidsModel._rules,
        "n_draws": integer(1),
        "sample_size": NONE | integer(1),
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: MetricLike = "euclidean",
        metric_params: dict[str, Any] | None = None,
        n_draws: int = 5,
        sample_size: int | None = None,
        working_memory: float = 1024,
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.metric_params = metric_params
        self.n_draws = n_draws
        self.sample_size = sample_size
        self.working_memory = working_memory
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _find_medoids(self, population: Population, part: Measurable) -> Integers:
        size = min(self.sample_size or 400 + 4 * self.n_clusters, part.rows.shape[0])
        if size < self.n_clusters:
            raise ValueError(f"sample_size={size} should be >= n_clusters={self.n_clusters}.")
        return self._engine.clara(population, self.n_draws, size, draw_seed(self.random_state))
