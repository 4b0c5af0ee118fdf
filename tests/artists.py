"""Finding each number that a matplotlib figure shows in its table. Ticks, axis labels and the title are exempt."""

import re
from decimal import Decimal
from itertools import combinations

import numpy as np
from matplotlib.collections import PolyCollection, QuadMesh
from matplotlib.contour import ContourSet

from icldyn.store.naming import unquoted

NUMBER = re.compile(r"(?<![\w.])[−-]?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]\d+)?%?")


def column(rows, name):
    return np.array([float(row[name] or "nan") for row in rows])


def missing(points, known):
    """The points that are none of the known ones."""
    points, known = (np.asarray(pairs, float).reshape(len(pairs), -1 if len(pairs) else 1) for pairs in (points, known))
    if not len(known):
        return points.tolist()
    return points[
        ~np.isclose(points[:, None], known[None], rtol=1e-7, atol=1e-9 * (points[:, None] == 0)).all(-1).any(-1)
    ].tolist()


def untabled_marks(axes, rows):
    x, y, width, value = (column(rows, name) for name in ("x", "y", "width", "value"))
    points, found = np.c_[x, y], [*axes.patches, *axes.images, *axes.artists, *axes.tables]
    for line in axes.lines:
        data = line.get_xydata()
        if line.get_transform() == axes.transData:
            found += missing(data, points)
        else:  # a rule across the axes
            found += missing(data[:, 0], x) if data[0, 0] == data[1, 0] else missing(data[:, 1], y)
    for marks in axes.collections:
        if isinstance(marks, ContourSet):
            found += missing(marks.levels, value)
        elif isinstance(marks, QuadMesh):
            corners, cells = marks.get_coordinates(), marks.get_array()
            centres = np.round((corners[1:, 1:] + corners[:-1, :-1]) / 2, 6)
            found += missing(np.c_[centres[~cells.mask], cells.compressed()], np.c_[np.round(points, 6), value])
        elif isinstance(marks, PolyCollection):
            corners = np.concatenate([path.vertices for path in marks.get_paths()])
            known = np.r_[points, np.c_[x - width / 2, y], np.c_[x + width / 2, y]]
            found += missing(corners[~np.isin(corners[:, 1], (0, 1e-300))], known)  # bars stand on the axis
        else:
            found.append(marks)
    return found


def untabled_words(texts, rows):
    """A number in a text is a row's value, to the digits shown, or part of a name in the table."""
    values = column(rows, "value")
    names = {row[name] for row in rows for name in ("panel", "series")} | {
        row["text"] for row in rows if not row["value"]
    }
    named, found = {word for name in names for word in NUMBER.findall(name)}, []
    for word in (word for text in texts for word in NUMBER.findall(text.get_text()) if word not in named):
        digits = word.replace("−", "-").replace(",", "").rstrip("%")
        gap = np.abs(values * (100 if word.endswith("%") else 1) - float(digits))
        if not (gap <= 0.5001 * 10.0 ** Decimal(digits).as_tuple().exponent).any():
            found.append(word)
    return found


def shared_legend_texts(figure):
    return [text for legend in figure.legends for text in legend.get_texts()]


def untabled(figure, rows):
    found = untabled_words([text for text in figure.texts if text is not figure._suptitle], rows)
    found += untabled_words(shared_legend_texts(figure), rows)
    for axes in figure.axes:
        if axes.get_label() != "<colorbar>":
            panel_rows, legend = [row for row in rows if row["panel"] == axes.get_label()], axes.get_legend()
            found += untabled_marks(axes, panel_rows)
            found += untabled_words([axes.title, *axes.texts, *(legend.get_texts() if legend else [])], panel_rows)
    return found


def undrawn(figure, rows):
    """The series with a line or dots in the table that the picture lacks."""
    drawn = {(axes.get_label(), *point) for axes in figure.axes for line in axes.lines for point in line.get_xydata()}
    marks = (unquoted(row) for row in rows if row["kind"] in ("line", "points"))
    return sorted({row["series"] for row in marks if (row["panel"], float(row["x"]), float(row["y"])) not in drawn})


def collisions(figure):
    """The words that are cut off, that overlap other words, or that lie on a panel which they are no part of."""
    figure.draw_without_rendering()
    boxes = [(text.get_text(), text.get_window_extent()) for text in (*figure.texts, *shared_legend_texts(figure))]
    for axes in figure.axes:
        texts = [axes.title, axes.xaxis.label, axes.yaxis.label, axes.xaxis.offsetText, axes.yaxis.offsetText]
        for axis in (axes.xaxis, axes.yaxis):
            low, high = sorted(axis.get_view_interval())
            ticks = (
                tick for tick in axis.get_major_ticks(len(axis.get_majorticklocs())) if low <= tick.get_loc() <= high
            )
            texts += [label for tick in ticks for label in (tick.label1, tick.label2)]
        texts += axes.get_legend().get_texts() if axes.get_legend() else []
        boxes += [(text.get_text(), text.get_window_extent()) for text in texts if text.get_visible()]
    boxes = [(words, box.padded(-0.5)) for words, box in boxes if words.strip()]
    found = [f"{words!r} is cut off" for words, box in boxes if figure.bbox.count_contains(box.corners()) < 4]
    found += [f"{a[0]!r} overlaps {b[0]!r}" for a, b in combinations(boxes, 2) if a[1].overlaps(b[1])]
    return found + [
        f"{words!r} is on a panel" for words, box in boxes for axes in figure.axes if box.overlaps(axes.bbox)
    ]
