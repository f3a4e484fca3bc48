"""Writes tables/ from fixed seeds, and answers/ from R, Weka and ELKI. See README.md.

It does not import bosket. A case's `params` are bosket's names for the program's `options`.
"""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).resolve().parent
JARS = Path("/usr/share/java")
GRADES = ["low", "fair", "good", "top"]
FOREST = {
    "soil": ["clay", "loam", "peat", "sand"],
    "slope": ["east", "north", "south"],
    "wet": ["no", "yes"],
    "shade": ["deep", "half", "none"],
    "grazed": ["no", "yes"],
    "kind": ["alder", "birch", "cedar"],
}
N_NEW = 25  # the last rows of each forest table, which no tree is trained on


# The tables.


def numeric(rows):
    return pd.DataFrame(rows).add_prefix("x").round(6)


def blobs(seed, sizes, n_columns, n_scattered=0):
    """Tilted Gaussians of unequal spread that overlap a little, and uniform rows around them."""
    rng = np.random.RandomState(seed)
    parts = [rng.uniform(-12, 12, (n_scattered, n_columns))]
    for size in sizes:
        tilt = rng.uniform(0.5, 1.3) * np.eye(n_columns) + rng.normal(0, 0.3, (n_columns,) * 2)
        parts.append(rng.normal(size=(size, n_columns)) @ tilt + rng.uniform(-6, 6, n_columns))
    return numeric(rng.permutation(np.vstack(parts)))


def flats(seed):
    """A line, a plane and a blob along the axes of a unit cube, among uniform rows."""
    rng = np.random.RandomState(seed)
    rows = rng.uniform(0, 1, (181, 4))
    rows[:60, :3] = rng.normal([0.3, 0.7, 0.5], 0.01, (60, 3))
    rows[60:110, 2:] = rng.normal([0.1, 0.9], 0.01, (50, 2))
    rows[110:160, ::3] = rng.normal([0.8, 0.3], 0.06, (50, 2))
    return numeric(rng.permutation(rows))


def with_gaps(rng, table, columns, share):
    return table.assign(**{c: table[c].mask(rng.rand(len(table)) < share) for c in columns})


def mixed(seed, share):
    """A column of each of Gower's kinds. `girth` has no gaps, so that every pair has a distance."""
    rng, n = np.random.RandomState(seed), 24
    table = pd.DataFrame(
        {
            "girth": rng.gamma(3, 20, n).round(4),
            "lean": rng.normal(0, 5, n).round(4),
            "soil": rng.choice(FOREST["soil"], n),
            "grade": rng.choice(GRADES, n),
            "wet": rng.choice(FOREST["wet"], n),
            "hollow": pd.array(rng.binomial(1, 0.3, n), "Int64"),
            "burnt": pd.array(rng.binomial(1, 0.4, n), "Int64"),
        }
    )
    return with_gaps(rng, table, table.columns[1:], share)


def forest(seed, n, nominal, numbers, share=0.0, steps=8):
    """Three classes that follow the columns loosely, so that there is something to prune.

    Numbers are multiples of 1 / steps, 1 / steps**2 and so on. Eighths have exact midpoints.
    """
    rng, n = np.random.RandomState(seed), n + N_NEW
    table, scores = pd.DataFrame(), rng.gumbel(size=(n, 3))
    for name in list(FOREST)[:nominal]:
        codes = rng.randint(len(FOREST[name]), size=n)
        table[name] = np.array(FOREST[name])[codes]
        scores += rng.normal(size=(4, 3))[codes]
    for at in range(numbers):
        table[f"x{at}"] = values = (rng.normal(size=n) * steps ** (at + 1)).round() / steps ** (
            at + 1
        )
        scores += np.outer(np.sin(2 * values), rng.normal(0, 1.5, 3))
    table = with_gaps(rng, table, table.columns, share)
    table["kind"] = np.array(FOREST["kind"])[(scores - scores.mean(axis=0)).argmax(axis=1)]
    return table.assign(whole=rng.randint(1, 5, n), fraction=rng.uniform(0.3, 2, n).round(2))


TABLES = {
    "small": blobs(1, [14, 12, 10], 3, 4),
    "plane": blobs(2, [45, 35, 25, 15], 2, 20),
    "space": blobs(3, [60, 50, 40], 3, 20),
    "flats": flats(4),
    "mixed": mixed(5, 0),
    "mixed_gaps": mixed(6, 0.15),
    # With these seeds, subtree raising changes J48's tree.
    "forest_nominal": forest(18, 150, 5, 0),
    "forest_numeric": forest(10, 150, 0, 3),
    "forest_mixed": forest(8, 200, 3, 2),
    "forest_gaps": forest(12, 150, 3, 2, 0.12),
    "forest_tenths": forest(8, 200, 3, 2, steps=10),
}


# The programs. Each driver reads one question a line and prints one line of JSON for each.


def run(command, lines, folder):
    done = subprocess.run(
        command, input="\n".join(lines) + "\n", cwd=folder, text=True, stdout=subprocess.PIPE
    )
    done.check_returncode()
    return [json.loads(line) for line in done.stdout.splitlines()]


def java(jar, driver):
    return ["java", "-cp", JARS / jar, HERE / "drivers" / driver]


def case(method, name, table, params, options, **more):
    identity = {"method": method, "name": f"{table}-{name}", "table": table}
    return identity | {"params": params, "options": options} | more


def r_cases():
    for table, metric, k in [
        ("small", "euclidean", 3),
        ("small", "manhattan", 5),
        ("plane", "euclidean", 6),
        ("space", "manhattan", 4),
        ("mixed_gaps", "gower", 3),
    ]:
        call = f'medoids(read("{table}"), {k}, metric = "{metric}")'
        if metric == "gower":
            call = f'medoids(daisy(read("{table}")[c(1:3, 5)]), {k})'
        yield case("pam", f"{metric}-{k}", table, {"n_clusters": k, "metric": metric}, call)
    for table, metric in [("small", "euclidean"), ("small", "manhattan"), ("plane", "euclidean")]:
        call = f'hierarchy(diana(read("{table}"), metric = "{metric}"))'
        yield case("diana", metric, table, {"metric": metric}, call)
    for method in ["single", "complete", "average", "weighted", "ward"]:
        for metric in ["euclidean"] if method == "ward" else ["euclidean", "manhattan"]:
            call = f'hierarchy(agnes(read("small"), metric = "{metric}", method = "{method}"))'
            params = {"linkage": method, "metric": metric}
            yield case("agnes", f"{method}-{metric}", "small", params, call)
    for method in ["centroid", "median"]:
        call = f'centres(read("small"), "{method}")'
        yield case("agnes", f"{method}-hclust", "small", {"linkage": method}, call)
    weights = [2, 0.5, 1, 3, 0.25, 1.5, 1]
    for table in ["mixed", "mixed_gaps"]:
        rows = f'transform(read("{table}"), grade = ordered(grade, {vector(GRADES)}))'
        for name, params, options in [
            ("plain", {}, "type = list(symm = 6:7)"),
            ("asymmetric", {"asymmetric": ["hollow", "burnt"]}, "type = list(asymm = 6:7)"),
            (
                "weighted",
                {"asymmetric": ["hollow"], "weights": weights},
                f"type = list(asymm = 6, symm = 7), weights = {vector(weights)}",
            ),
        ]:
            call = f'list(distances = c(daisy({rows}, "gower", {options})))'
            yield case("daisy", name, table, params, call)
    for kind, model in {"full": "VVV", "tied": "EEE", "diag": "VVI", "spherical": "VII"}.items():
        for table, k in [("plane", 4), ("space", 3)]:
            for noise in [False, True]:
                call = f'mixture(read("{table}"), "{model}", {k}, noise = {str(noise).upper()})'
                params = {"n_components": k, "covariance_type": kind, "noise": noise}
                yield case("mclust", kind + "-noise" * noise, table, params, call)
    for model in ["EII", "EEI", "VEI", "EVI", "VEE", "EVE", "VVE", "EEV", "VEV", "EVV"]:
        call = f'mixture(read("space"), "{model}", 3, noise = FALSE)'
        params = {"n_components": 3, "covariance_type": model, "noise": False}
        yield case("mclust-vve" if model == "VVE" else "mclust", model, "space", params, call)


def vector(values):
    return f"c({json.dumps(values)[1:-1]})"


def ask_r(_scratch):
    cases = list(r_cases())
    lines = ["versions()", *(each["options"] for each in cases)]
    versions, *answers = run(["Rscript", HERE / "drivers" / "ask.R"], lines, HERE / "tables")
    for each, answer in zip(cases, answers, strict=True):
        program = versions["mclust" if each["method"].startswith("mclust") else "cluster"]
        yield each | {"program": program, "answer": answer}


def weka_cases():
    settings = {
        "pruned": ({}, "-C 0.25 -M 2"),
        "unpruned": ({"prune": False}, "-U -M 2"),
        "no-raising": ({"subtree_raising": False}, "-S -C 0.25 -M 2"),
        "strict": ({"confidence": 0.05, "min_samples_leaf": 5}, "-C 0.05 -M 5"),
    }
    for table in ["forest_nominal", "forest_numeric", "forest_mixed", "forest_gaps"]:
        for name, (params, options) in settings.items():
            yield case("j48", name, table, params, f"J48 {options}", weights=None)
    for table in ["forest_nominal", "forest_mixed", "forest_gaps"]:
        for weights in ["whole", "fraction"]:
            params = {"weight_type": "frequency"}
            yield case("j48", weights, table, params, "J48 -C 0.25 -M 2", weights=weights)
    yield case("j48-tenths", "pruned", "forest_tenths", {}, "J48 -C 0.25 -M 2", weights=None)
    yield case("id3", "plain", "forest_nominal", {}, "Id3", weights=None)


def arff(table, weights):
    """Whole weights become repeated rows, as two of J48's rules count rows and not weights."""
    if weights == "whole":
        return arff(table.loc[table.index.repeat(table["whole"])], None)
    columns = table.drop(columns=["whole", "fraction"])
    lines = ["@relation forest"]
    for name in columns:
        kind = "{" + ",".join(FOREST[name]) + "}" if name in FOREST else "numeric"
        lines.append(f"@attribute {name} {kind}")
    rows = columns.to_csv(header=False, index=False, na_rep="?").splitlines()
    if weights:
        rows = [f"{row},{{{weight}}}" for row, weight in zip(rows, table[weights], strict=True)]
    return "\n".join([*lines, "@data", *rows, ""])


def ask_weka(scratch):
    cases, lines = list(weka_cases()), []
    for at, each in enumerate(cases):
        table = TABLES[each["table"]]
        (scratch / f"train{at}.arff").write_text(arff(table[:-N_NEW], each["weights"]))
        (scratch / f"new{at}.arff").write_text(arff(table[-N_NEW:], None))
        lines.append(f"train{at}.arff new{at}.arff {each['options']}")
    program, *answers = run(java("weka.jar", "AskWeka.java"), lines, scratch)
    for each, answer in zip(cases, answers, strict=True):
        yield each | {"program": program, "answer": answer}


def elki_cases():
    def clustering(method, name, table, params, options):
        return case(method, name, table, params, f"algorithm.clustering.{options}")

    manhattan = " -algorithm.distancefunction minkowski.ManhattanDistanceFunction"
    for table, eps, least, metric in [
        ("plane", 0.7, 4, "euclidean"),
        ("plane", 1.1, 8, "manhattan"),
        ("space", 1.2, 5, "euclidean"),
    ]:
        other = manhattan * (metric == "manhattan")
        params = {"min_samples": least, "metric": metric}
        options = f"-dbscan.epsilon {eps} -dbscan.minpts {least} -gdbscan.core-model{other}"
        options = f"gdbscan.GeneralizedDBSCAN {options}"
        yield clustering("dbscan", metric, table, params | {"eps": eps}, options)
        options = f"-optics.minpts {least}{other}"
        yield clustering("optics", metric, table, params, f"optics.OPTICSHeap {options}")
        for xi in [0.03, 0.1]:
            for correct in [False, True]:
                steep = (
                    f"optics.OPTICSXi -opticsxi.algorithm OPTICSHeap {options} -opticsxi.xi {xi}"
                )
                steep += " -opticsxi.keepsteep" + " -opticsxi.nocorrect" * (not correct)
                more = {"xi": xi, "predecessor_correction": correct}
                name = f"{metric}-{xi}" + "-corrected" * correct
                yield clustering("xi", name, table, params | more, steep)
        options = f"HDBSCANLinearMemory -hdbscan.minPts {least}{other}"
        yield clustering("hierarchy", metric, table, params, f"hierarchical.{options}")
        for size in [5, 12]:
            chosen = f"HDBSCANHierarchyExtraction -hdbscan.minclsize {size} -algorithm {options}"
            chosen, more = f"hierarchical.extraction.{chosen}", {"min_cluster_size": size}
            yield clustering("hdbscan", f"{metric}-{size}", table, params | more, chosen)
    for method, name in {
        "single": "Single",
        "complete": "Complete",
        "average": "GroupAverage",
        "weighted": "WeightedAverage",
        "ward": "Ward",
        "centroid": "Centroid",
        "median": "Median",
    }.items():
        squared = "Squared" * (method in ("ward", "centroid", "median"))
        options = f"hierarchical.AGNES -hierarchical.linkage {name}LinkageMethod"
        options += f" -algorithm.distancefunction minkowski.{squared}EuclideanDistanceFunction"
        yield clustering("linkage", method, "small", {"method": method}, options)
    for table, k in [("plane", 4), ("plane", 9), ("space", 5)]:
        centres = TABLES[table][:k].to_numpy().tolist()
        means = ":".join(",".join(map(str, centre)) for centre in centres)
        options = f"kmeans.KMeansLloyd -kmeans.k {k} -kmeans.maxiter 0"
        options += f" -kmeans.initialization PredefinedInitialMeans -kmeans.means {means}"
        yield clustering("kmeans", k, table, {"n_clusters": k, "init": centres, "tol": 0}, options)
    for table, intervals, share in [("flats", 5, 0.15), ("flats", 8, 0.1), ("space", 6, 0.08)]:
        params = {"n_intervals": intervals, "density_threshold": share}
        options = f"subspace.CLIQUE -clique.xsi {intervals} -clique.tau {share}"
        yield clustering("clique", intervals, table, params, options)
    for alpha, k in [(0.001, 8), (0.01, 15)]:
        options = "index.preprocessed.preference.HiSCPreferenceVectorIndex$Factory"
        options += f" -hisc.alpha {alpha} -hisc.k {k}"
        yield case("hisc", k, "flats", {"alpha": alpha, "n_neighbors": k}, options)


def ask_elki(scratch):
    """OPTICS in ELKI takes the last of equally reachable rows, and in bosket the first.

    Both start at row 0, so ELKI gets the other rows in reverse. That order is its own inverse.
    """
    cases, lines = list(elki_cases()), []
    for at, each in enumerate(cases):
        table = TABLES[each["table"]]
        if each["method"] in ("optics", "xi"):
            table = table.iloc[-np.arange(len(table))]
        table.to_csv(scratch / f"{at}.csv", index=False)
        lines.append(f"{at}.csv {each['options']}")
    answers = run(java("elki.jar", "AskElki.java"), lines, scratch)
    query = ["dpkg-query", "--show", "--showformat=${source:Upstream-Version}", "elki"]
    program = "ELKI " + subprocess.check_output(query, text=True)
    for each, answer in zip(cases, answers, strict=True):
        if each["method"] == "optics":
            n = len(answer["order"])
            for key in ["order", "predecessors"]:
                answer[key] = [-row % n if row >= 0 else -1 for row in answer[key]]
        elif each["method"] == "xi":
            answer["spans"] = sorted(cluster["span"] for cluster in answer.pop("clusters"))
        elif each["method"] == "hdbscan":
            # The root's own rows are the noise. ELKI lists them as a cluster, named C_<height>.
            max(answer["clusters"], key=lambda cluster: float(cluster["name"][2:]))["noise"] = True
        for cluster in answer.get("clusters", []):
            cluster.pop("name", None)
            cluster.update(
                {key: sorted(cluster[key]) for key in cluster.keys() & {"rows", "cores"}}
            )
        if "clusters" in answer:
            answer["clusters"].sort(key=lambda cluster: (cluster.get("mask"), cluster["rows"]))
        yield each | {"program": program, "answer": answer}


def rounded(value, digits):
    """With that many significant digits, and None for infinity, which JSON lacks."""
    if isinstance(value, dict):
        return {key: rounded(each, digits) for key, each in value.items()}
    if isinstance(value, list):
        return [rounded(each, digits) for each in value]
    if isinstance(value, float):
        return float(f"{value:.{digits}g}") if np.isfinite(value) else None
    return value


def main():
    for folder in ["tables", "answers"]:
        (HERE / folder).mkdir(exist_ok=True)
    for name, table in TABLES.items():
        table.to_csv(HERE / "tables" / f"{name}.csv", index=False)
    for name, ask in {"r": ask_r, "weka": ask_weka, "elki": ask_elki}.items():
        with tempfile.TemporaryDirectory() as scratch:
            cases = [rounded(each, 12) for each in ask(Path(scratch))]
        lines = [json.dumps(each, separators=(",", ":"), allow_nan=False) for each in cases]
        (HERE / "answers" / f"{name}.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    main()
