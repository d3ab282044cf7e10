"""A fitted tree as a figure that reads from left to right, with one line for each leaf."""

from dataclasses import dataclass, field

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from fastcs.core.errors import check_number
from fastcs.core.limits import MAX_PLOT_DEPTH, MAX_PLOT_LINES
from fastcs.export.conditions import branches
from fastcs.export.wording import clauses, count_of_rows
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.kernels.common.model import LEAF, Tree
from fastcs.learners.annotated_tree import AnnotatedTree
from fastcs.report.figures.style import COLOURS, INK, MUTED, StyledFigure, as_text, look, styled

_MOST_BRANCHES = 12  # of one split; the lightest of any more share a box
_LETTERS = 30  # in a line of a box
# In inches, which are also the units of the axes.
_BOX_WIDTH, _BOX_HEIGHT, _BAR_HEIGHT, _PADDING = 2.05, 0.53, 0.06, 0.06
_LEVEL_STEP, _LINE_STEP, _MARGIN, _HEADING, _LEAST_WIDTH = 2.35, 0.62, 0.15, 0.45, 6.5
_LEGEND_ENTRY_WIDTH, _LEGEND_LINE_STEP = 1.6, 0.2


@dataclass
class _Box:
    node: int | None  # None for the box that stands for several light branches
    level: int
    heading: tuple[str, str]
    children: list["_Box"] = field(default_factory=list)
    n_lines: int = 1
    first_line: int = 0

    @property
    def left(self) -> float:
        return self.level * _LEVEL_STEP

    @property
    def middle(self) -> float:
        return (self.first_line + self.n_lines / 2) * _LINE_STEP


@styled()
def plot_tree(model: AnnotatedTree, max_depth: int) -> Figure:
    check_number("max_depth", max_depth, 0, MAX_PLOT_DEPTH, whole=True)
    n_leaves = _count_leaves(model.tree)
    boxes = _choose_boxes(model, n_leaves, max_depth)
    _stack(boxes)
    figure, axes = _figure_for(boxes, model)
    _draw_links(axes, boxes)
    for box in boxes:
        _draw_box(axes, box, model, n_leaves)
    axes.text(0, -_HEADING / 2 - _PADDING, _title(model.tree, boxes, n_leaves), va="center")
    return figure


def _count_leaves(tree: Tree) -> Ints:
    """The leaves with training rows at or below each node."""
    counts = ((tree.column == LEAF) & (tree.size > 0)).astype(np.int32)
    for node in np.flatnonzero(tree.column != LEAF)[::-1]:
        counts[node] = counts[tree.child_start[node] : tree.child_start[node + 1]].sum()
    return counts


def _choose_boxes(model: AnnotatedTree, n_leaves: Ints, max_depth: int) -> list[_Box]:
    """Parents first, in as many whole levels as fit."""
    level = [_Box(0, 0, ("all rows", ""))]
    boxes, n_lines = list(level), 1
    for _ in range(max_depth):
        families = [(box, _children(model, box, n_leaves)) for box in level]
        n_lines += sum(len(children) - 1 for _, children in families if children)
        if n_lines > MAX_PLOT_LINES:
            break
        for box, children in families:
            box.children = children
        level = [child for box in level for child in box.children]
        boxes += level
    return boxes


def _children(model: AnnotatedTree, box: _Box, n_leaves: Ints) -> list[_Box]:
    tree = model.tree
    if box.node is None or tree.column[box.node] == LEAF:
        return []
    column = model.schema.columns[tree.column[box.node]]
    ways, light = branches(tree, model.schema, box.node), []
    if len(ways) > _MOST_BRANCHES:
        ways.sort(key=lambda way: -way.share)
        ways, light = ways[: _MOST_BRANCHES - 1], ways[_MOST_BRANCHES - 1 :]
    children = [
        _Box(way.node, box.level + 1, (column.name, " and ".join(clauses(way.condition, column))))
        for way in ways
    ]
    if light:
        hidden = _leaves(sum(int(n_leaves[way.node]) for way in light))
        children.append(_Box(None, box.level + 1, (f"{len(light):,} lighter branches", hidden)))
    return children


def _stack(boxes: list[_Box]) -> None:
    for box in reversed(boxes):
        box.n_lines = sum(child.n_lines for child in box.children) or 1
    for box in boxes:
        line = box.first_line
        for child in box.children:
            child.first_line, line = line, line + child.n_lines


def _figure_for(boxes: list[_Box], model: AnnotatedTree) -> tuple[Figure, Axes]:
    """A figure of the tree's size and the axes that fill it, with the classes' colours beneath."""
    width = max(boxes[-1].left + _BOX_WIDTH + 0.8 + 2 * _MARGIN, _LEAST_WIDTH)
    names = list(model.classes) if len(model.classes) <= len(COLOURS) else []  # colours repeat
    per_line = int(width // _LEGEND_ENTRY_WIDTH)
    bottom = boxes[0].n_lines * _LINE_STEP + -(-len(names) // per_line) * _LEGEND_LINE_STEP + 0.2
    figure = StyledFigure((width, _HEADING + _MARGIN + bottom))
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set(xlim=(-_MARGIN, width - _MARGIN), ylim=(bottom, -_HEADING - _MARGIN))
    axes.set_axis_off()
    if len(names):
        patches = [Patch(color=look(code).colour) for code in range(len(names))]
        labels = [as_text(name, 16) for name in names]
        axes.legend(patches, labels, loc="lower left", ncols=per_line, handlelength=1)
    return figure, axes


def _draw_links(axes: Axes, boxes: list[_Box]) -> None:
    links = []
    for box in boxes:
        start, bend = box.left + _BOX_WIDTH, box.left + (_BOX_WIDTH + _LEVEL_STEP) / 2
        links += [
            [(start, box.middle), (bend, box.middle), (bend, end.middle), (end.left, end.middle)]
            for end in box.children
        ]
    axes.add_collection(LineCollection(links, colors=MUTED, linewidths=0.7), autolim=False)


def _draw_bar(axes: Axes, box: _Box, rows: Floats) -> None:
    """Along a box's lower edge, the share of each class in its training rows."""
    widths = _BOX_WIDTH * rows[rows > 0] / (rows.sum() or 1)
    spans = list(zip(box.left + widths.cumsum() - widths, widths, strict=True))
    colours = [look(code).colour for code in np.flatnonzero(rows).tolist()]
    edge = box.middle + _BOX_HEIGHT / 2, -_BAR_HEIGHT
    axes.broken_barh(spans, edge, facecolors=colours, linewidths=0, zorder=2)


def _draw_box(axes: Axes, box: _Box, model: AnnotatedTree, n_leaves: Ints) -> None:
    top, node = box.middle - _BOX_HEIGHT / 2, box.node
    frame = Rectangle((box.left, top), _BOX_WIDTH, _BOX_HEIGHT, fc="white", ec=MUTED, lw=0.6)
    axes.add_artist(frame)

    def write(line: int, text: str, colour: str = INK, weight: str = "normal") -> None:
        place = box.left + _PADDING, top + 0.135 + 0.145 * line
        axes.text(*place, text, size=7.5, color=colour, weight=weight).set_clip_path(frame)

    write(0, as_text(box.heading[0], _LETTERS))
    write(1, as_text(box.heading[1], _LETTERS))
    if node is None:
        frame.set_linestyle("--")
        return
    _draw_bar(axes, box, model.class_rows[node])
    rows = count_of_rows(model.class_rows[node].sum())
    if model.tree.column[node] == LEAF:
        decision = int(model.decision[node])
        frame.set_facecolor(to_rgba(look(decision).colour, 0.16))
        label = as_text(model.classes[decision], max(_LETTERS - 6 - len(rows), 8))
        write(2, f"→ {label} ({rows})", weight="bold")
        return
    write(2, rows, MUTED)
    if not box.children:
        frame.set_linestyle("--")
        hidden = f"… {_leaves(n_leaves[node])}"
        axes.text(box.left + _BOX_WIDTH + 0.04, box.middle, hidden, size=7, c=MUTED, va="center")


def _title(tree: Tree, boxes: list[_Box], n_leaves: Ints) -> str:
    ends = [box.node for box in boxes if box.node is not None and not box.children]
    n_shown = sum(int(n_leaves[node]) for node in ends if tree.column[node] == LEAF)
    key = "Bars show the classes of the training rows; → is a leaf's decision."
    if n_shown == n_leaves[0]:
        return f"The whole tree: {_leaves(n_shown)}.\n{key}"
    is_cut = any(tree.column[node] != LEAF for node in ends)
    reason = f"Cut off at depth {boxes[-1].level}" if is_cut else "Light branches are left out"
    return f"{reason}: {n_shown:,} of {_leaves(n_leaves[0])} shown. to_text() prints all.\n{key}"


def _leaves(count: int) -> str:
    return f"{count:,} {'leaf' if count == 1 else 'leaves'}"
