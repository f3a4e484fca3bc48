from case import Case
from samples import haze

FEW_ROWS = {"min_samples_split": 20, "min_samples_leaf": 5}
EVERY_SPLIT = {
    "max_depth": None,
    "min_samples_split": 2,
    "min_samples_leaf": 1,
    "alpha_split": 1,
    "exhaustive": True,
    "n_bins": 100,
}


def wide_haze():
    return haze(100_000, 200)


CASES = {
    "ID3Classifier": Case(slow_data=wide_haze),
    "C45Classifier": Case(slow_data=lambda: haze(300_000, 200)),
    "CHAIDClassifier": Case(FEW_ROWS, slow_params=EVERY_SPLIT),
    "CHAIDRegressor": Case(FEW_ROWS, slow_params=EVERY_SPLIT),
}
