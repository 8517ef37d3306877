"""Draws the results of the suite `run` as an SVG file, with one bar chart per workload."""

import math
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from results import Row
from timing import Measurement

GRID_COLUMN_COUNT = 4
MAPLINE_COLOR = "#c8501e"
PEER_COLOR = "#a9b2bc"


def draw_chart(rows: list[Row], svg_path: Path) -> None:
    # With a fixed salt and no date, the same results produce the same file.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "mapline", "font.size": 9})
    grid_row_count = math.ceil(len(rows) / GRID_COLUMN_COUNT)
    figure = Figure(figsize=(11, 0.4 + 1.1 * grid_row_count), layout="constrained")
    figure.suptitle("Seconds from input file to sorted output file; shorter is better", fontweight="bold")
    for panel_number, row in enumerate(rows, start=1):
        seconds_by_name = {name: value.seconds for name, value in row.items() if isinstance(value, Measurement)}
        seconds_by_name.pop("baseline", None)
        colors = [MAPLINE_COLOR if name == "mapline" else PEER_COLOR for name in seconds_by_name]
        panel = figure.add_subplot(grid_row_count, GRID_COLUMN_COUNT, panel_number)
        bars = panel.barh(list(seconds_by_name), list(seconds_by_name.values()), color=colors)
        panel.bar_label(bars, fmt="%.2f", padding=3)
        panel.set_title(str(row["workload"]), loc="left", fontsize=9, fontweight="bold")
        panel.set(xticks=[], xlim=(0, max(seconds_by_name.values()) * 1.3), frame_on=False)
        panel.invert_yaxis()
        panel.tick_params(length=0)
    figure.savefig(svg_path, metadata={"Date": None, "Creator": None})
