import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special
from sklearn.utils import check_random_state
from threadpoolctl import threadpool_limits

from bosket._data import Schema, open_table, plain_labels, read_like, without_written_in
from bosket._memory import require_memory
from bosket._parameters import integer
from bosket._result import Result
from bosket._table import Table
from bosket._typing import Data, Floats, Integers, RandomStateLike, Reals
from bosket.analysis._answers import question_texts, read_answers
from bosket.analysis._cells import percent
from bosket.analysis._discriminant import Design, Functions, Moments, logits, stepwise
from bosket.analysis._segments import Names, read_segments
from bosket.tree._decisions import first_largest
from bosket.tree._risk import classification_table, dealt
from bosket.tree._sql import DialectName
from bosket.tree._sql._scores import highest_score

_MOST_LEVELS = 60
_FITTED_ROWS = 20_000
_WORTH_ASKING = 0.005  # the accuracy that further questions must add
_TIED = 1e-9


@dataclass(frozen=True, repr=False, eq=False)
class TypingTool(Result):
    """The result of `typing_tool`.

    Attributes
    ----------
    questions : tuple
        The names of the features to ask.
    clusters : ndarray of shape (n_clusters,)
        The labels or names of the clusters.
    accuracy : float
        The cross-validated fraction of respondents who get their own cluster.
    classification : Table
        The cross-validated confusion matrix.
    table : Table
        The accuracy after each question that was tried, with its wording if X has any.
    """

    questions: tuple[Any, ...]
    clusters: NDArray[Any]
    accuracy: float
    classification: Table
    _functions: Functions  # of the columns of `_asked`
    _asked: Schema
    _width: int  # of the training table

    def predict(self, X: Data) -> NDArray[Any]:
        """Assign each respondent to a cluster.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The answers, which may have missing values. A data frame needs only the `questions`.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            One of `clusters` for each respondent.
        """
        return np.asarray(self.clusters[first_largest(self._scores(X), _TIED)])

    def predict_proba(self, X: Data) -> Floats:
        """Compute each respondent's probability of each cluster.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The answers, which may have missing values. A data frame needs only the `questions`.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_clusters)
            In the order of `clusters`.
        """
        return np.asarray(special.softmax(self._scores(X), axis=1))

    def to_sql(self, *, dialect: DialectName | None = None) -> str:
        """Write an SQL expression that equals `predict`.

        Parameters
        ----------
        dialect : str, default=None
            The SQL dialect: "sqlite", "duckdb", "postgres", "mysql", "tsql", "bigquery",
            "snowflake", "spark" or "clickhouse". With None, each of these either reads the
            expression alike or rejects it, and names and categories must be plain ASCII.

        Returns
        -------
        sql : str
            The expression, for use in a SELECT list.
        """
        _, points, start = self._functions
        return highest_score(
            self._asked, points, start, plain_labels(self.clusters), _TIED, dialect
        )

    def to_excel(
        self, path: str | os.PathLike[str], X: Data | None = None, *, n_rows: int = 200
    ) -> None:
        """Write a workbook whose formulas assign respondents. It needs `bosket[report]`.

        Parameters
        ----------
        path : str or path-like
            The file to write.
        X : {array-like, data frame} of shape (n_samples, n_features), default=None
            Answers with which to fill the first rows.
        n_rows : int, default=200
            The number of empty rows to add, for typing or pasting into.
        """
        from bosket.analysis._report._typing_workbook import write

        integer(1).check("n_rows", n_rows)
        rows = np.empty((0, len(self._asked))) if X is None else self._rows(X)
        rows = np.vstack([rows, np.full((n_rows, rows.shape[1]), np.nan)])
        accuracy = self.verdict, self.table, self.classification
        write(
            path, self._functions, self._asked, plain_labels(self.clusters), rows, _TIED, *accuracy
        )

    def _rows(self, X: Data) -> Reals:
        source = open_table(X)
        if not self._asked.labelled and source.shape[1] == self._width:
            source = open_table({at: np.asarray(X, object)[:, at] for at in self.questions})
        return read_like(source, self._asked, must_know=lambda _: True)

    def _scores(self, X: Data) -> Floats:
        return self._functions.scores(self._rows(X), self._asked)

    def _tables(self) -> list[Table]:
        return [self.table, self.classification]


def typing_tool(
    X: Data,
    labels: Any,
    *,
    max_questions: int = 10,
    sample_weight: Data | None = None,
    names: Names = None,
    categorical_features: Data | None = None,
    cv: int = 5,
    random_state: RandomStateLike = 0,
) -> TypingTool:
    """Find a few questions that assign a new respondent to a cluster.

    Stepwise discriminant analysis chooses them, and a multinomial logit gives each answer points
    for each cluster. Each fold of the cross-validation chooses its own questions, so the selection
    does not inflate the accuracy.

    Parameters
    ----------
    X : {array-like, data frame} of shape (n_samples, n_features)
        The answers to the questions that may be asked. Identifiers, times and features with more
        than 60 categories are left out.
    labels : array-like of shape (n_samples,), or a fitted clusterer or pipeline
        The cluster of each sample, or the model that gives it. Negative labels are noise. Noise is
        left out.
    max_questions : int, default=10
        The largest number of questions to try. The tool has the fewest that come within half a
        percentage point of the best accuracy.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. None gives every sample a weight of 1.
    names : list or dict, default=None
        Names for the clusters, in the order of their labels or keyed by label.
    categorical_features : list of str, int or bool, default=None
        Further features to treat as nominal, such as integer codes, given by name, by index or as a
        mask. Strings, booleans and categorical dtypes are always categorical.
    cv : int, default=5
        The number of cross-validation folds.
    random_state : int or RandomState, default=0
        Seeds the assignment to folds, and the subsampling of large data.

    Returns
    -------
    tool : TypingTool
        It has the `questions` and their `accuracy`, predicts, and exports to SQL and Excel.

    See Also
    --------
    explain : Finds rules that tell the clusters apart.
    profile : Cross-tabulates the clusters, with significance tests.

    Examples
    --------
    >>> answers = {"pet": ["cat", "dog"] * 30, "age": [20, 30, 40] * 20}
    >>> tool = typing_tool(answers, ["indoors", "outdoors"] * 30)
    >>> tool.questions, tool.predict({"pet": ["dog"]}).tolist()
    (('pet',), ['outdoors'])
    """
    integer(1).check("max_questions", max_questions)
    integer(2).check("cv", cv)
    rows, whole = read_answers(X, labels, sample_weight, categorical_features)
    clusters = read_segments(X, labels, sample_weight, names)
    rows, whole = without_written_in(rows, whole, clusters.weights)
    counted = np.flatnonzero(clusters.codes >= 0)
    if len(clusters) < 2 or len(counted) < 2 * cv:
        raise ValueError(
            f"typing_tool needs two clusters or more, and at least {2 * cv} rows in clusters."
        )
    n_levels = whole.level_counts()
    askable = np.flatnonzero(whole.holds_numbers | ((n_levels > 0) & (n_levels <= _MOST_LEVELS)))
    if not len(askable):
        raise ValueError(
            f"X has no column of numbers, or of at most {_MOST_LEVELS} categories, to ask."
        )
    rows, schema = _by_column(rows, counted, askable), whole.take(askable)
    codes, weights = clusters.codes[counted], clusters.weights[counted]
    weights = weights / weights.mean()
    design, most = Design.of(rows, schema, weights), min(max_questions, len(schema))
    purpose = f"Comparing {design.width:,} answers"
    require_memory(8.0 * (cv + 4) * design.width**2, purpose, "Pass fewer features.")

    # On such small products, the thread pools of NumPy and SciPy get in each other's way.
    with threadpool_limits(1, "blas"):
        random = check_random_state(random_state)
        steps, confusions = _fit_and_validate(design, rows, codes, weights, most, cv, random)

    sizes = np.bincount(codes, weights)
    hits = confusions.diagonal(axis1=1, axis2=2)
    accuracies = hits.sum(axis=1) / weights.sum()
    last = int(np.argmax(accuracies >= accuracies.max() - _WORTH_ASKING))
    tried, texts = [schema[at] for at in steps[-1].questions], question_texts(X)
    table = {
        "questions": np.arange(1, most + 1),
        "column": [column["title"] for column in tried],
        "accuracy": accuracies,
        "worst_cluster": (hits / sizes).min(axis=1),
        "asked": np.arange(most) <= last,
    }
    if any(wordings := [texts.get(column["name"], "") for column in tried]):
        table["question"] = wordings
    verdict = (
        f"{last + 1} question{'s' * (last > 0)} put{'s' * (last == 0)} {percent(accuracies[last])} "
        f"of new respondents in their own cluster, by {cv}-fold cross-validation; naming the "
        f"largest cluster would get {percent(sizes.max() / sizes.sum())}."
    )
    if weak := clusters.names[hits[last] < sizes / 2].tolist():
        verdict += f" Most of cluster {', '.join(map(str, weak))} is missed."
    if unasked := [whole[at]["title"] for at in np.setdiff1d(whole.usable, askable)]:
        verdict += (
            f" Left out for holding times, or no or too many categories: {', '.join(unasked)}."
        )
    asked = schema.take(np.array(steps[last].questions))
    return TypingTool(
        verdict,
        Table(table),
        tuple(asked.names),
        clusters.names,
        float(accuracies[last]),
        classification_table(plain_labels(clusters.names), confusions[last]),
        steps[last]._replace(questions=[*range(last + 1)]),
        asked,
        len(whole),
    )


def _fit_and_validate(
    design: Design,
    rows: Reals,
    codes: Integers,
    weights: Floats,
    most: int,
    cv: int,
    random: np.random.RandomState,
) -> tuple[list[Functions], Floats]:
    """For each number of questions: the functions of all rows, and the folds' confusion matrix."""
    count = int(codes.max()) + 1
    folds = [*map(np.flatnonzero, dealt(codes, np.ones(len(codes)), cv, random))]
    held = [_by_column(rows, own) for own in folds]
    parts = [
        Moments.of(design, tested, codes[own], weights[own], count)
        for own, tested in zip(folds, held, strict=True)
    ]
    total = Moments(*(sum(each[1:], each[0]) for each in zip(*parts, strict=True)))
    sample, sample_weights = _balanced_sample(codes, weights, random)

    def fits(moments: Moments, left_out: Integers) -> list[Functions]:
        kept = ~np.isin(sample, left_out)
        training = _by_column(rows, sample[kept]), codes[sample[kept]], sample_weights[kept]
        return [*logits(design, stepwise(design, moments, most), *training, count)]

    confusions = np.zeros((most, count, count))
    for own, tested, part in zip(folds, held, parts, strict=True):
        others = Moments(*(a - b for a, b in zip(total, part, strict=True)))
        for confusion, trial in zip(confusions, fits(others, own), strict=True):
            guesses = first_largest(trial.scores(tested, design.schema), _TIED)
            np.add.at(confusion, (codes[own], guesses), weights[own])
    return fits(total, np.empty(0, np.intp)), confusions


def _by_column(rows: Reals, chosen: Integers, columns: Integers | None = None) -> Reals:
    """Part of a table, with each column contiguous."""
    part = rows.T.take(chosen, axis=1) if columns is None else rows.take(chosen, axis=0).T[columns]
    return np.ascontiguousarray(part).T


def _balanced_sample(
    codes: Integers, weights: Floats, random: np.random.RandomState
) -> tuple[Integers, Floats]:
    """Rows for the logit, with small clusters whole, and weights that restore their sizes."""
    count = codes.max() + 1
    most = len(codes) if len(codes) <= _FITTED_ROWS else _FITTED_ROWS // count + 1
    drawn = [random.permutation(np.flatnonzero(codes == code))[:most] for code in range(count)]
    rows = np.sort(np.concatenate(drawn))
    factors = np.bincount(codes, weights) / np.bincount(codes[rows], weights[rows])
    return rows, weights[rows] * factors[codes[rows]]
