from importlib import import_module as use

import datasets
import sentences
from workload import workload


def communities(X, truth):
    return lambda labels: use("sklearn.metrics").adjusted_mutual_info_score(truth, labels), {
        "bosket": lambda: use("bosket").Leiden(metric="cosine", random_state=0).fit_predict(X),
        "evoc": lambda: use("evoc").EVoC().fit_predict(X),
    }


@workload("evoc", goal=2, judge="evoc", better="higher", slack=0.05)
def leiden_wordnet():
    return communities(*sentences.embedded_glosses())


@workload("evoc", goal=2, judge="evoc", better="higher", slack=0.05)
def leiden_784d():
    return communities(datasets.fashion(), datasets.fashion_labels())
