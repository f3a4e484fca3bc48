from dataclasses import KW_ONLY
from typing import Annotated

from bosket._distance import Measurable
from bosket._estimator import parameters
from bosket._parameters import NONE, integer
from bosket._random import draw_seed
from bosket._typing import Integers
from bosket.partition._engines import Population
from bosket.partition._medoids import MedoidsModel


@parameters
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

    _: KW_ONLY
    n_draws: Annotated[int, integer(1)] = 5
    sample_size: Annotated[int | None, NONE | integer(1)] = None

    def _find_medoids(self, population: Population, part: Measurable) -> Integers:
        size = min(self.sample_size or 400 + 4 * self.n_clusters, part.rows.shape[0])
        if size < self.n_clusters:
            raise ValueError(f"sample_size={size} should be >= n_clusters={self.n_clusters}.")
        return self._engine.clara(population, self.n_draws, size, draw_seed(self.random_state))
