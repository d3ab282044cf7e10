"""A fitted tree as indented text."""

from collections import deque

from fastcs.export.conditions import branches
from fastcs.export.wording import count_of_rows, describe
from fastcs.kernels.common.model import LEAF
from fastcs.learners.annotated_tree import AnnotatedTree

# A deeper branch carries on as a subtree at the margin, so the text is linear in the tree's size.
LEVELS_PER_SUBTREE = 12
_INDENT = "|   "


def tree_text(model: AnnotatedTree) -> str:
    tree, schema = model.tree, model.schema
    if tree.column[0] == LEAF:
        return _printable(f"every row: {_outcome(model, 0)}")
    lines, subtrees, n_subtrees = [], deque([(0, 0)]), 0
    while subtrees:
        number, top = subtrees.popleft()
        if number:
            lines += ["", f"Subtree {number}"]
        stack = [(top, branch, 0) for branch in reversed(branches(tree, schema, top))]
        while stack:
            parent, (node, condition, *_), level = stack.pop()
            line = _INDENT * level + describe(condition, schema.columns[tree.column[parent]])
            if tree.column[node] == LEAF:
                line += f": {_outcome(model, node)}"
            elif level + 1 == LEVELS_PER_SUBTREE:
                n_subtrees += 1
                subtrees.append((n_subtrees, node))
                line += f" [see subtree {n_subtrees}]"
            else:
                stack += [(node, way, level + 1) for way in reversed(branches(tree, schema, node))]
            lines.append(line)
    return "\n".join(map(_printable, lines))


def _outcome(model: AnnotatedTree, node: int) -> str:
    decision, rows = model.decision[node], model.class_rows[node]
    label = model.classes[decision]
    if not rows.any():
        return f"{label} (no rows)"
    return f"{label} ({count_of_rows(rows.sum())}, {rows[decision] / rows.sum():.0%} right)"


def _printable(line: str) -> str:
    """With line breaks and terminal codes spelt out as Python's escapes."""
    if line.isprintable():
        return line
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in line)
