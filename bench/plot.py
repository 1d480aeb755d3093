#!/usr/bin/env python3
"""Draws the throughput section of `run.py --json`: plot.py RESULTS IMAGE. Needs matplotlib."""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

PANELS = {
    "per_second": ("Decisions a second", "{:,.0f}"),
    "p99_ms": ("99th percentile, ms", "{:.1f}"),
    "peak_mib": ("Peak memory, MiB", "{:.0f}"),
}


def main(results_path: str, image_path: str) -> None:
    results = json.loads(Path(results_path).read_text())["throughput"]
    colours = ["#9aa3ad" if name.startswith("OPA") else "#1769aa" for name in results]
    figure = Figure(figsize=(10, 3), layout="constrained")
    panels = figure.subplots(1, len(PANELS), sharey=True, width_ratios=[2, 1, 1])
    for axes, (key, (title, form)) in zip(panels, PANELS.items(), strict=True):
        bars = axes.barh(
            list(results), [figures[key] for figures in results.values()], color=colours
        )
        axes.bar_label(bars, fmt=form, padding=3)
        axes.set_title(title, loc="left")
        axes.set_xticks([])
        axes.margins(x=0.2)
        axes.tick_params(left=False)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    panels[0].invert_yaxis()
    figure.savefig(image_path, dpi=120)


if __name__ == "__main__":
    main(*sys.argv[1:])
