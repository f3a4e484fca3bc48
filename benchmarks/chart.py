#!/usr/bin/env python3
"""Draws docs/images/ratios.png from the first table of docs/performance.md."""

import re
from pathlib import Path

from matplotlib import pyplot

DOCS = Path(__file__).parents[1] / "docs"
ROW = r"^\| `[\w-]+` \| (.*?) \|.*\| ([\d,.]+)x \|$"

rows = re.findall(ROW, (DOCS / "performance.md").read_text(encoding="utf-8"), re.MULTILINE)
ratios, names = zip(*sorted((float(x.replace(",", "")), name) for name, x in rows), strict=True)
figure, ax = pyplot.subplots(figsize=(9, 0.16 * len(rows) + 0.8), layout="constrained")
ax.barh(names, [ratio - 1 for ratio in ratios], left=1)
ax.set(xscale="log", xlim=(0.9, None), xlabel="times faster than the fastest other library")
ax.margins(y=0.01)
ax.xaxis.set_major_formatter("{x:,g}")
figure.savefig(DOCS / "images" / "ratios.png", dpi=90)
