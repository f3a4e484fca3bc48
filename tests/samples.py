"""Data for the tests. The functions of `n` return n rows and each row's group."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st
from scipy import sparse

METRICS = [
    *({"metric": name} for name in ("euclidean", "sqeuclidean", "manhattan", "chebyshev")),
    *({"metric": name} for name in ("cosine", "hamming", "jaccard")),
    *({"metric": "minkowski", "p": p} for p in (0.5, 3, 7)),
]


def blobs(n):
    group = np.arange(n) % 3
    centers = np.array([[0.0, 0.0], [12.0, 24.0], [24.0, 12.0]])
    return np.random.default_rng(0).normal(centers[group]), group


def haze(n, columns=64):
    """Rows without structure, which no index can prune."""
    return np.random.default_rng(0).normal(size=(n, columns)), np.arange(n) % 3


def documents(n, length=5, words=400, skew=1.0, seed=0):
    """Sparse counts of words under Zipf's law, in three topics. Some rows are copies."""
    random = np.random.default_rng(seed)
    group, chances = np.arange(n) % 3, np.arange(1, words + 1.0) ** -skew
    rows = np.repeat(np.arange(n), 1 + random.poisson(length - 1, n))
    ranks = random.choice(words, len(rows), p=chances / chances.sum())
    columns = np.where(ranks < 3, ranks, 3 * ranks + group[rows])
    X = sparse.csr_array((np.ones(len(rows)), (rows, columns)), (n, 3 * words))
    kept = np.where(random.random(n) < 0.05, group, np.arange(n))
    return X[kept][:, np.unique(columns)], group


def widened(X, columns):
    """The same distances in more dimensions, which takes the neighbour layer to its sketches."""
    return np.pad(X, ((0, 0), (0, columns - X.shape[1])))


@st.composite
def awkward_tables(draw, rows=(1, 300), columns=(1, 2, 3, 5, 9, 20)):
    """A table with ties, duplicates, outliers, an offset and a unit, and that unit."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.integers(*rows)), draw(st.sampled_from(columns))
    X = {
        "lattice": lambda: random.integers(0, 5, shape).astype(float),
        "decimals": lambda: random.integers(0, 30, shape) / 10,
        "clumps": lambda: random.normal(random.integers(0, 3, (shape[0], 1)) * 4, 0.7, shape),
        "piles": lambda: random.normal(0, 2, (5, shape[1]))[random.integers(0, 5, shape[0])],
        "heavy tails": lambda: random.standard_cauchy(shape),
    }[draw(st.sampled_from(["lattice", "decimals", "clumps", "piles", "heavy tails"]))]()
    X += draw(st.sampled_from([0, 0, -7.3, 1.75e9]))
    X[random.integers(0, len(X), draw(st.integers(0, 2)))] *= draw(st.sampled_from([1e7, 1e30]))
    unit = draw(st.sampled_from([1.0, 1.0, 0.1, 1e-100, 1e100]))
    return X * unit, unit


@st.composite
def weights_for(draw, n):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    weights = draw(
        st.sampled_from(
            [None, random.integers(0, 4, n).astype(float), random.integers(0, 20, n) / 10]
        )
    )
    return None if weights is None or not weights.any() else weights


def survey(n, seed=0, gaps=0.1):
    """A frame of numeric, nominal, ordinal and boolean columns with gaps, and a noisy score."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": random.integers(18, 70, n).astype(float),
            "income": random.lognormal(3, 0.5, n),
            "town": random.choice(["Ayr", "Bath", "Cork", "Derry", "Ely"], n),
            "trade": random.choice([f"t{at:02}" for at in range(12)], n),
            "rank": pd.Categorical.from_codes(
                random.integers(0, 3, n), ["low", "mid", "high"], True
            ),
            "owner": pd.array(random.random(n) < 0.4, "boolean"),
        }
    )
    score = (
        (frame["age"] > 40) * 1.5
        + np.log(frame["income"])
        + frame["town"].isin(["Ayr", "Derry"])
        + (frame["trade"] < "t04") * 0.8
        + frame["rank"].cat.codes * 0.6
        + frame["owner"].astype(float) * 0.5
        + random.normal(0, 0.5, n)
    )
    return frame.mask(random.random(frame.shape) < gaps), score.to_numpy()


def grades(score, count=3):
    """Classes of about equal size, cut from a score."""
    return np.searchsorted(np.quantile(score, np.arange(1, count) / count), score)


@st.composite
def mixed_problems(draw, rows=(2, 150)):
    """A mixed frame with ties, gaps, an offset and a unit, and a score."""
    n, seed = draw(st.integers(*rows)), draw(st.integers(0, 2**32))
    frame, score = survey(n, seed, gaps=draw(st.sampled_from([0, 0, 0.1, 0.5])))
    frame["income"] += draw(st.sampled_from([0, -20, 1.75e9]))
    frame["income"] *= draw(st.sampled_from([1, 1e-200, 1e200]))
    frame["twin"] = -frame["age"]
    names = draw(st.lists(st.sampled_from(list(frame)), min_size=1, unique=True))
    return frame[names], draw(st.sampled_from([score, score.round()]))


def options(**choices):
    """Parameters, each left at its default or drawn from its list."""
    return st.fixed_dictionaries({}, optional={k: st.sampled_from(v) for k, v in choices.items()})
