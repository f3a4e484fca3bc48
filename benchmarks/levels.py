#!/usr/bin/env python3
"""A forest's AUC on nominal columns as they are, and as integer codes, over the same splits."""

import warnings

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedShuffleSplit

import datasets
from bosket import RandomForestClassifier
from workloads.trees import as_codes

SPLITS, MOST_ROWS = 20, 10_000
# The package, the table, its target, and the columns that give that away.
TABLES = [
    ("modeldata", "lending_club", "Class", []),
    ("modeldata", "credit_data", "Status", []),
    ("modeldata", "attrition", "Attrition", []),
    ("modeldata", "mlc_churn", "churn", []),
    ("modeldata", "wa_churn", "churn", []),
    ("modeldata", "stackoverflow", "Remote", []),
    ("modeldata", "ad_data", "Class", []),
    ("ISLR", "Wage", "health_ins", []),
    ("carData", "Arrests", "released", []),
    ("carData", "CES11", "abortion", ["id"]),
    ("carData", "Chile", "sex", []),
    ("AER", "CPS1988", "parttime", []),
]

warnings.simplefilter("ignore")
print("| Table | Most levels | AUC on codes | Gain from levels | Its standard error |")
for package, name, target, dropped in TABLES:
    table = datasets.from_r(package, name).dropna()[:MOST_ROWS]
    X, y = table.drop(columns=[target, *dropped]), table[target].cat.codes.to_numpy()
    scores, codes = [], as_codes(X)
    for train, test in StratifiedShuffleSplit(SPLITS, test_size=0.3, random_state=0).split(X, y):
        for fitted, held in [
            (X.iloc[train], X.iloc[test]),
            (codes[train], codes[test]),
        ]:
            forest = RandomForestClassifier(random_state=len(scores) // 2).fit(fitted, y[train])
            scores.append(roc_auc_score(y[test], forest.predict_proba(held)[:, 1]))
    gains = np.subtract(scores[::2], scores[1::2])
    levels = X.select_dtypes("category").nunique().max()
    error, auc = gains.std(ddof=1) / SPLITS**0.5, np.mean(scores[1::2])
    print(f"| {name} | {levels} | {auc:.3f} | {gains.mean():+.4f} | {error:.4f} |")
