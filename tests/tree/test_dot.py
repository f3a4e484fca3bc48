import re

import numpy as np
import pandas as pd

import bosket


def test_a_long_label_is_broken_into_strings_that_graphviz_reads():
    levels = [f"SKU{at:06d}" for at in range(3000)]
    X, y = pd.DataFrame({"sku": pd.Categorical(np.repeat(levels, 2))}), np.arange(6000) // 2 % 2
    dot = bosket.DecisionTreeClassifier(max_depth=1).fit(X, y).to_dot()
    assert max(map(len, dot.split('"'))) < 200
    assert sorted(re.findall(r"SKU\d+", dot)) == levels
    assert dot.count('\\n" + "') == dot.count("+") > 100
