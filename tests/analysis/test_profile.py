import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.compose import make_column_transformer
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bosket
from bosket.analysis._significance import holm


def answers(n=600, seed=0):
    random, group = np.random.default_rng(seed), np.arange(n) % 3
    often = np.minimum(random.integers(0, 3, n) + (random.random(n) < 0.4 * group), 2)
    table = pd.DataFrame(
        {
            "spend": random.gamma(4 + 0.4 * group, 1 + group / 4),
            "often": pd.Categorical.from_codes(often, ["never", "at times", "always"], True),
            "age": np.where(random.random(n) < 0.2, np.nan, random.normal(40, 10, n)),
        }
    )
    return table, group


def lines(profile, column, level):
    return profile.to_pandas().query("column == @column and level == @level")


def shares_of(counts, size):
    owns = np.concatenate([np.arange(size) < count for count in counts])
    return {"car": owns}, np.repeat(range(len(counts)), size)


def test_figures_are_weighted_among_those_who_answered():
    table, group = answers()
    weights = np.random.default_rng(1).uniform(0.2, 3, 600)
    profile = bosket.profile(table, group, sample_weight=weights, totals=["spend"])
    known, age = table["age"].notna(), lines(profile, "age", "mean")
    for line, own in zip(age.itertuples(), (known & (group == g) for g in range(3)), strict=True):
        assert line.value == pytest.approx(np.average(table["age"][own], weights=weights[own]))
        assert (line.base, line.weighted_base) == (own.sum(), pytest.approx(weights[own].sum()))
        kish = weights[own].sum() ** 2 / (weights[own] ** 2).sum()
        assert line.effective_base == pytest.approx(kish)
    shares = pd.crosstab(table["often"], group, weights, aggfunc="sum", normalize="columns")
    always = lines(profile, "often", "always")
    total = np.average(table["often"] == "always", weights=weights)
    assert_allclose(always["value"], shares.loc["always"])
    assert_allclose(always["index"], 100 * shares.loc["always"] / total)
    sums, revenue = (
        np.bincount(group, weights * table["spend"]),
        lines(profile, "spend", "share of total"),
    )
    assert_allclose(revenue["value"], sums / sums.sum())
    assert_allclose(revenue["index"], lines(profile, "spend", "mean")["index"])
    assert profile.to_polars().height == len(profile.table)


def test_letters_turn_at_scipys_p_values():
    table, group = answers(200)
    table, group = table[group < 2], group[group < 2]
    welch = stats.ttest_ind(*(table["spend"][group == g] for g in (0, 1)), equal_var=False).pvalue
    counts = pd.crosstab(table["often"] == "always", group)
    pearson = stats.chi2_contingency(counts, correction=False).pvalue
    for column, level, p in [("spend", "mean", welch), ("often", "always", pearson)]:
        for alpha, expected in [(p * 1.0001, ["", "A"]), (p / 1.0001, ["", ""])]:
            profile = bosket.profile(table, group, alpha=alpha)
            assert lines(profile, column, level)["letters"].tolist() == expected


def test_tests_use_the_effective_base_at_any_scale():
    X, group = shares_of([120, 96], 200)  # p = 0.016, but 0.062 on effective bases of 120
    assert bosket.profile(X, group, sample_weight=np.full(400, 900)).table["letters"][2] == "B"
    uneven = bosket.profile(X, group, sample_weight=np.tile([1, 10], 200))
    assert uneven.table["effective_base"][0] == pytest.approx(200 * 5.5**2 / 50.5)
    assert not any(uneven.table["letters"])


def test_holms_method_steps_down_and_skips_what_is_not_tested():
    p_values = np.array([[0.04, 0.016, 0.024], [0.03, 0.016, 0.026], [np.nan, 0.024, 0.049]])
    assert holm(p_values, 0.05).astype(int).tolist() == [[1, 1, 1], [0, 1, 0], [0, 1, 1]]


@pytest.mark.parametrize(("correction", "letters"), [("none", "BC"), ("row", "C"), ("table", "")])
def test_the_correction_names_the_family(correction, letters):
    X, group = shares_of([120, 99, 96], 200)  # p = 0.035 and 0.016
    assert bosket.profile(X, group, correction=correction).table["letters"][3] == letters


def test_chance_gives_letters_to_few_rows():
    random = np.random.default_rng(0)
    found = bosket.profile(random.normal(size=(600, 400)), np.arange(600) % 6).table["letters"]
    assert 0.01 < (found.reshape(400, 6) != "").any(axis=1).mean() < 0.07


def test_small_bases_and_constants_are_not_tested():
    X, group = shares_of([29, 0], 29)
    assert bosket.profile(X, group).banner["A: 0"][-1] == "100% *"
    weights = np.random.default_rng(0).random(400)
    same = bosket.profile({"x": [0.1] * 400}, np.arange(400) % 2, sample_weight=weights)
    assert same.table["letters"].tolist() == ["", ""]
    assert bosket.profile({"x": [0.1, 0.3] * 50}, [0, 1] * 50).table["letters"][1] == "A"


def test_levels_and_segments_keep_their_order_and_questions_are_shown():
    table, group = answers()
    table.attrs["questions"] = {"often": "How often do you shop?"}
    segments = pd.Categorical.from_codes(group, ["new", "loyal", "lost"])
    banner = bosket.profile(table, segments).banner
    assert banner.columns[3:] == ["A: new", "B: loyal", "C: lost"]
    assert banner["answer"][3:6].tolist() == ["never", "at times", "always"]
    assert banner["question"][3] == "often (How often do you shop?)"
    assert banner["C: lost"].tolist() == bosket.profile(table, group).banner["C: 2"].tolist()
    assert bosket.profile(table, group, names={2: "lost"}).banner.columns[-2:] == [
        "B: 1",
        "C: lost",
    ]
    with pytest.raises(ValueError, match="a name of its own"):
        bosket.profile(table, group, names=["a", "a", "b"])
    with pytest.raises(ValueError, match="names has 7"):
        bosket.profile(table, group, names={7: "a"})


def test_the_columns_that_made_the_clusters_are_marked():
    table, group = answers()
    scale = make_column_transformer((StandardScaler(), ["spend"]))

    def marked(labels, **options):
        found = bosket.profile(table, labels, **options).table
        return set(found["column"][found["circular"]])

    assert marked(bosket.KMeans(2).fit(table[["spend"]])) == {"spend"}
    assert marked(make_pipeline(scale, bosket.KMeans(2)).fit(table)) == {"spend"}
    assert marked(GaussianMixture(2, random_state=0).fit(table[["spend"]])) == {"spend"}
    assert marked(group, basis=["age"]) == {"age"}
    assert "circular for any column" in bosket.profile(table, group).verdict


def test_noise_counts_only_in_the_total_and_rare_levels_are_pooled():
    X = pl.DataFrame({"town": [*"aaabbc", *"dddddd"] * 10, "gain": [-1.0, 2] * 60})
    profile = bosket.profile(X, ([0] * 6 + [-1] * 6) * 10, max_levels=3)
    assert profile.table["level"].tolist() == ["a", "d", "(2 others)", "mean"]
    assert_allclose(profile.table["value"], [0.5, 0, 0.5, 0.5])
    assert_allclose(profile.table["total"], [0.25, 0.5, 0.25, 0.5])
    assert np.isnan(profile.table["index"][-1])


def test_times_and_unanswered_columns_are_profiled():
    days = pd.to_datetime(["2020-01-01", "2020-01-03"] * 40)
    X = pd.DataFrame({"joined": days, "late": [2.0, np.nan] * 40, "never": np.nan})
    banner = bosket.profile(X, [0, 1] * 40).banner
    assert banner["Total"][2] == "2020-01-02 00:00:00"
    assert banner["B: 1"][3:].tolist() == ["*", "0"]
