"""A fit with awkward names, and ways to read what a figure holds."""

from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.text import Text
from oracle import simulate

import conjreg as cr

X, y = simulate(25, 4)
FRAME = pd.DataFrame(X, columns=["$a$", r"$\oops{$", "_c", "d" * 60])
POST = cr.fit(FRAME, pd.Series(y, name="$y^$"))


def line(ax, label):
    return next(each for each in ax.lines if each.get_label() == label).get_data()


def texts(labels):
    return [label.get_text() for label in labels]


def overprinted(figure, monkeypatch):
    """The pairs of texts that overlap, among all that are drawn."""
    boxes, draw = {}, Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            boxes[text] = Text.get_window_extent(text).padded(-0.5)

    figure.draw_without_rendering()
    monkeypatch.setattr(Text, "draw", record)
    figure.draw_without_rendering()
    assert len(boxes) > 5
    return [(a, b) for a, b in combinations(boxes, 2) if boxes[a].overlaps(boxes[b])]


def with_long_names(rows, columns):
    X, y = simulate(rows, columns)
    index = [f"patient number {i} of the study" for i in range(rows)]
    X = pd.DataFrame(X * np.geomspace(1, 1e3, columns), index).add_prefix("a long measurement ")
    return X, pd.Series(1e7 * y, index, name="the response, under a long name")
